/*
 * The intermediate form: a list of instructions over any number of 64-bit registers.
 *
 * Most registers are set once. A variable, which joins the values of two branches or counts a
 * loop, is set by several moves. The ir_ calls append to a function, folding what they can.
 */
#pragma once

#include <linux/bpf.h>

#include "base/vec.h"

enum ir_value_kind {
	VALUE_NONE,
	VALUE_CONSTANT, /* number */
	VALUE_REGISTER, /* register `id`; a pointer may have `number` added */
	VALUE_MAP,      /* map `id` itself */
	/* Addresses that cost no register. */
	VALUE_STACK,    /* the BPF stack + number */
	VALUE_FRAME,    /* the scratch frame + number */
	VALUE_MAP_DATA, /* the one value of array map `id` + number */
};

struct ir_value {
	enum ir_value_kind kind;
	uint32_t id;
	int64_t number;
};

enum ir_op {
	IR_NOTHING,
	IR_MOVE,          /* result = in[0] */
	IR_ALU,           /* result = in[0] `code` in[1] */
	IR_EXTEND,        /* result = the low `size` bytes of in[0], with sign if `code` */
	IR_TO_BIG_ENDIAN, /* result = the low `size` bytes of in[0], so ordered */
	IR_INDEX,         /* result = in[0] + in[1], or in[0] if in[1] is above in[2] */
	IR_MEMORY,        /* result = in[0] + (in[1] & the mask of D's memory), aligned if `code` */
	IR_LOAD,          /* result = `size` bytes at in[0] */
	IR_CONTEXT,       /* result = the function's argument number `code`, before all else */
	IR_STORE,         /* `size` bytes at in[0] = in[1] */
	IR_ATOMIC_ADD,    /* `size` bytes at in[0] += in[1]; any result is the old value */
	IR_SET_FRAME,     /* the scratch frame is at in[0] */
	IR_CALL,          /* result = callee(in...), or helper number `target` */
	IR_LABEL,         /* number `target` */
	IR_JUMP,          /* to `target` */
	IR_BRANCH,        /* to `target` if in[0] `code` in[1] */
	IR_RETURN,        /* in[0] */
};

enum {
	IR_MAX_INPUTS = 5
};

struct ir_insn {
	enum ir_op op;
	uint8_t code; /* BPF_ADD, BPF_JEQ and so on */
	uint8_t size;
	uint32_t result; /* 0 if there is none */
	uint32_t target;
	const char *callee;
	struct ir_value in[IR_MAX_INPUTS];
};

struct ir_register {
	/* The verifier must keep tracking this register, so it may spill only to the stack. */
	bool tracked;
	/* Its value is known to fit in this many bits; 0 if nothing is known. */
	uint8_t bits;
	bool is_signed;

	/* Set by register allocation: a VALUE_REGISTER of BPF's, or the address of a spill slot. */
	struct ir_value home;
};

typedef uint32_t label;

struct ir_function {
	struct arena *arena;
	const char *name;
	VEC(struct ir_insn) code;
	VEC(struct ir_register) registers; /* number 0 is never used */
	label label_count;                 /* nor is label 0 */
	bool takes_frame, takes_context;   /* as arguments, in that order */
};

typedef VEC(struct ir_function *) ir_function_list;

static inline struct ir_value constant(int64_t number)
{
	return (struct ir_value){ .kind = VALUE_CONSTANT, .number = number };
}

static inline bool ir_is_constant(struct ir_value value)
{
	return value.kind == VALUE_CONSTANT;
}

/* For pointers only. */
static inline struct ir_value displaced(struct ir_value pointer, int64_t bytes)
{
	pointer.number += bytes;
	return pointer;
}

struct ir_function *ir_function_create(struct arena *arena, const char *name);

struct ir_value ir_variable(struct ir_function *ir);
void ir_move(struct ir_function *ir, struct ir_value variable, struct ir_value value);

/* Marks a register as one that the verifier must follow: a pointer, or a loop's counter. */
struct ir_value ir_tracked(struct ir_function *ir, struct ir_value value);

/* Division is unsigned, and a shift takes its count modulo 64, as in BPF. */
struct ir_value ir_alu(struct ir_function *ir, uint8_t code, struct ir_value left,
		       struct ir_value right);
struct ir_value ir_extend(struct ir_function *ir, struct ir_value value, unsigned size,
			  bool is_signed);
struct ir_value ir_to_big_endian(struct ir_function *ir, struct ir_value value, unsigned size);

/* Pointer arithmetic that the verifier accepts whatever it has forgotten about the offset. */
struct ir_value ir_index(struct ir_function *ir, struct ir_value base, struct ir_value offset,
			 uint32_t limit);
struct ir_value ir_memory(struct ir_function *ir, struct ir_value memory, struct ir_value offset,
			  bool aligned);

struct ir_value ir_load(struct ir_function *ir, struct ir_value pointer, unsigned size);
void ir_store(struct ir_function *ir, struct ir_value pointer, unsigned size,
	      struct ir_value value);
struct ir_value ir_atomic_add(struct ir_function *ir, struct ir_value pointer, unsigned size,
			      struct ir_value addend);

struct ir_value ir_argument(struct ir_function *ir, unsigned number);
void ir_set_frame(struct ir_function *ir, struct ir_value pointer);

/* Starts a function that takes its frame's offset in `memory`. Returns its second argument. */
struct ir_value ir_begin_with_frame(struct ir_function *ir, struct ir_value memory);

/* ir_call(ir, "routine", a, b) and ir_helper(ir, BPF_FUNC_name, a, b) */
#define ir_call(ir, callee, ...) \
	ir_call_with(ir, callee, 0, (struct ir_value[IR_MAX_INPUTS]){ __VA_ARGS__ })
#define ir_helper(ir, helper, ...) \
	ir_call_with(ir, NULL, helper, (struct ir_value[IR_MAX_INPUTS]){ __VA_ARGS__ })
struct ir_value ir_call_with(struct ir_function *ir, const char *callee, enum bpf_func_id helper,
			     const struct ir_value arguments[IR_MAX_INPUTS]);

label ir_label(struct ir_function *ir);
void ir_place(struct ir_function *ir, label place);
void ir_jump(struct ir_function *ir, label target);
void ir_branch(struct ir_function *ir, uint8_t code, struct ir_value left, struct ir_value right,
	       label target);
void ir_return(struct ir_function *ir, struct ir_value value);

/* The jump code that holds exactly when `code` does not. */
uint8_t opposite_condition(uint8_t code);

/* Removes what cannot run or has no effect, and straightens jumps. */
void ir_optimize(struct ir_function *ir);

struct split_plan {
	struct ir_value memory;
	uint32_t piece_length; /* in instructions; a piece runs on to the next place for a cut */
	uint32_t frame_used;   /* advanced for the values that pass between pieces */
};

/* Moves most of an optimised function that has a frame into new ones, and appends those. */
void ir_split(struct ir_function *ir, struct split_plan *plan, ir_function_list *functions);

/* Space for spill slots. Register allocation advances both `used` marks. */
struct spill_room {
	uint32_t stack_used;  /* bytes below the top of the stack */
	uint32_t stack_limit; /* past this, what is not tracked goes to the frame */
	uint32_t frame_used;
};

/* The machine registers with a fixed job. */
enum {
	REG_TEMPORARY = BPF_REG_4,
	REG_OTHER_TEMPORARY = BPF_REG_5,
	REG_FRAME = BPF_REG_9, /* in a function that sets one */
};

/* Gives each register a home. */
void ir_allocate(struct ir_function *ir, struct spill_room *room);
