/* Where Go's calling convention puts each parameter and result of a function that has DWARF. */
#pragma once

#include "flow/go_call.h"
#include "flow/scope.h"

/* The bytes of a value that one register holds. */
struct go_piece {
	struct byte_range range;
	int reg; /* NOT_A_REGISTER for a floating-point one */
};

enum go_place {
	GO_PLACE_UNKNOWN,
	GO_PLACE_REGISTERS,
	GO_PLACE_STACK,
};

struct go_parameter {
	struct local_variable local;
	enum go_place place;
	VEC(struct go_piece) pieces;
	uint64_t stack_offset; /* from the stack pointer at the entry */
};

typedef VEC(struct go_parameter) go_parameter_list;

struct go_signature {
	go_parameter_list parameters, results; /* a receiver is the first parameter */
	bool is_complete; /* the DWARF omits no parameter, so each one's position is known */
};

/* NULL if no DWARF describes the function, or if its convention is in doubt. */
struct go_signature *go_signature_read(struct arena *arena, const struct code_function *function);

/* Gives the value of some of its bytes at an entry or a return, as local_locate_part() does. */
const char *go_parameter_locate(const struct go_parameter *parameter, const struct insn_ref *insn,
				struct byte_range part, struct location_expr *expr,
				bool *is_address);
