/* A function as BPF instructions, before it is linked: generated, or taken from src/bpf/. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "compile/ir.h"

/* The one instruction that takes two slots: a load of 64 bits, or of a map. */
enum {
	LOAD_WIDE = BPF_LD | BPF_DW
};

enum {
	MAX_CALL_DEPTH = 8 /* functions that are active at once, the entry among them */
};

/* Instruction number `at` is a call of `symbol`, or takes its value. */
struct reference {
	uint32_t at;
	const char *symbol;
};

/* What the verifier is told of a parameter: one of these, or the size of what it points at. */
enum {
	PARAMETER_SCALAR = 0,
	PARAMETER_CONTEXT = -1,
};

struct object_function {
	const char *name;
	VEC(struct bpf_insn) code;
	VEC(struct reference) references;

	bool may_fall_into_loops; /* see object_close_loops_by_jumps() */
	bool verified_alone;      /* else at each call, and then its parameters do not matter */
	int32_t parameters[IR_MAX_INPUTS];
	uint32_t parameter_count;
};

/* The registers must have been allocated. Fails if a jump is too long for BPF. */
MUST_USE struct error *emit_function(const struct ir_function *ir, struct arena *arena,
				     struct object_function *function);

/* For a function that clang made, so that older verifiers accept its loops. */
void object_close_loops_by_jumps(struct arena *arena, struct object_function *function);

/* Adds every function of src/bpf/ to the map, by name. */
MUST_USE struct error *runtime_load(struct arena *arena, struct map *functions);
