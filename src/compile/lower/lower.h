/*
 * Lowering: the checked tree to IR, for one BPF program.
 *
 * An expression gives one struct value. A scalar is extended to 64 bits as its type says. A string
 * is an address in D's memory or the frame, or else its offset in D's memory with 0 for NULL.
 * Anything else is the address of its bytes.
 *
 * Statements talk to each other only through locals, so any run of them can be moved into a BPF
 * function of its own. That is how loops and large scripts stay within the verifier's limits.
 */
#pragma once

#include "compile/passes.h"
#include "compile/survey.h"

enum {
	WORD = sizeof(uint64_t)
};

/* The ways to leave a run of statements. A function that was moved out returns one. */
enum outcome {
	OUTCOME_NEXT,
	OUTCOME_FAULT,
	OUTCOME_STOP, /* exit() was called: no further clause runs */
	OUTCOME_BREAK,
	OUTCOME_CONTINUE,
	OUTCOME_COUNT,
};

struct function {
	struct ir_function *ir;
	struct value context;
	unsigned depth;
	label exits[OUTCOME_COUNT]; /* 0 where the caller deals with it */
	unsigned returned;          /* a bit for each outcome left to the caller */
};

/* The probe whose clauses are being lowered. */
struct origin {
	const struct probe *probe; /* NULL if it is one of several, told apart at run time */
	struct value arguments;    /* a local array of them, or none to read them at the site */
	size_t argument_count;
};

/* The record that a clause builds in a local, and sends at its end. */
struct draft {
	struct value buffer;
	uint32_t size, filled;
	bool sparse;         /* some action may not run */
	struct value state;  /* if sparse, a local: see record.c */
	struct value ticket; /* a local, if the clause speculates */
};

struct clause_state {
	const struct clause *clause;
	struct position position;
	uint32_t statement;
	bool may_fault;
	struct value timestamp, exit; /* locals, where the clause needs them */
	struct draft draft;
};

/* A value that an enclosing expression has named. */
struct binding {
	const struct expr *let; /* NULL for an assignment's old value */
	struct value value;
	const struct binding *outer;
};

/* How much of the stack and of the frame is in use. */
struct locals {
	uint32_t stack, frame;
};

/* The table that tells a program's probes apart: one row for each cookie or system call. */
struct probe_table {
	uint32_t map, rows, row_size;
	uint32_t names[4], name_sizes[4]; /* the columns of probeprov and its kin, if used */
	uint32_t *flags;                  /* for each clause, its column, or 0 if it always runs */
	struct value row;                 /* a local with the offset of this firing's */
};

struct lowering {
	struct image *image;
	struct executable *executable;
	struct arena *arena;
	struct survey survey; /* of all that the program runs */
	struct error *error;  /* the first; lowering goes on, but its code is thrown away */

	bool compact; /* one function, with small locals on the stack */
	size_t function_weight;
	VEC(struct ir_function *) functions;
	struct function *function;
	struct ir_function *ir; /* function->ir */

	struct locals used, most_used;
	bool needs_frame;

	/* Locals that last for the whole firing. */
	struct probe_table table;
	struct value *variables; /* this->, by index */
	struct value *cuts; /* by aggregation: 1 + the generation that this firing ended, or 0 */
	struct value fault; /* struct fault_payload */
	struct value saved_arguments, error_arguments, scratch, tokens;
	bool keeps_scratch; /* for the whole firing, and not only for a clause */

	struct origin origin;
	struct clause_state *clause;
	const struct binding *bindings;
	bool in_error_probe, error_probe_exits;
	const struct ir_function *error_probe;
};

/* local.c: temporary memory, and moving bytes */

/* Lasts until `lowering->used` is put back. May be on the stack, where it has no offset. */
struct value local(struct lowering *lowering, uint64_t size);
struct value frame_local(struct lowering *lowering, uint64_t size);

struct value memory_at(uint64_t offset);
struct value zeros(struct lowering *lowering, uint64_t size);

/* Between an address in D's memory or the frame, and its offset. Each passes the other through. */
struct value offset_of(struct lowering *lowering, struct value pointer);
struct value pointer_to(struct lowering *lowering, struct value offset, uint64_t size);

void copy_bytes(struct lowering *lowering, struct value to, struct value from, uint64_t size);
void zero_bytes(struct lowering *lowering, struct value to, uint64_t size);

/* The same number, but unknown to the verifier, so that paths that differ can merge. */
struct value forget(struct lowering *lowering, struct value value);

/* flow.c: functions, faults and ways out */

PRINTF_LIKE(2, 3) void lowering_fail(struct lowering *lowering, const char *format, ...);

struct value context(struct lowering *lowering);
void leave(struct lowering *lowering, enum outcome outcome);

void fault(struct lowering *lowering, struct value kind, struct value value);
void fault_if(struct lowering *lowering, uint8_t code, struct value left, struct value right,
	      enum fault_kind kind, struct value value);

/* For a routine that returns a place or a fault_kind. */
void fault_unless_place(struct lowering *lowering, struct value place, struct value value);

/* Until end_function(), code goes into `function`. Each returns or takes the one to go back to. */
struct function *begin_function(struct lowering *lowering, struct function *function,
				const char *name);
void end_function(struct lowering *lowering, struct function *caller);
bool has_room_for_calls(const struct lowering *lowering, unsigned depth);

/* Returns the outcome. */
struct value call_function(struct lowering *lowering, const struct ir_function *callee);

/* Leaves as the callee asked, for each of its outcomes but OUTCOME_NEXT. */
void follow_outcome(struct lowering *lowering, const struct function *callee, struct value outcome);

/* Lowers items 0 to count - 1 in order, in functions of their own if too heavy for one. */
struct sequence {
	size_t count;
	const void *items;
	void (*visit)(struct visitor *visitor, const void *items, size_t index);
	void (*lower)(struct lowering *lowering, const void *items, size_t index);
};
void lower_sequence(struct lowering *lowering, const struct sequence *sequence);

/* dispatch.c: which probe fired */

/* Goes to `unwanted` unless one of the program's probes fired. Returns its row's offset. */
struct value select_probe(struct lowering *lowering, label unwanted);
void build_probe_table(struct lowering *lowering);
void skip_unless_enabled(struct lowering *lowering, size_t clause_index, label skip);
struct value probe_id(struct lowering *lowering);

/* Writes all `size` bytes. */
void probe_name_into(struct lowering *lowering, enum builtin part, struct value to, uint32_t size);

/* argument.c */

bool location_is_in_context(const struct location *location);

/* The site's own argument, even in a clause of a probe that `fire` has run. */
struct value site_argument(struct lowering *lowering, uint64_t index);
struct value lower_argument(struct lowering *lowering, uint64_t index);
struct value current_task(struct lowering *lowering);
struct value user_registers(struct lowering *lowering);

/* 1 if an instruction with this condition would act on the probe's registers, else 0. */
struct value lower_condition(struct lowering *lowering, const struct condition *condition);

/* An enum order, of two unsigned numbers. */
struct value lower_order(struct lowering *lowering, struct value left, struct value right);

/* Not 0 during a 32-bit system call. */
struct value in_compat_syscall(struct lowering *lowering);

/* recipe.c */

struct value lower_named(struct lowering *lowering, const char *name);

/* clause.c */

/* `guarded` if they are the executable's own, and the probe table says which of them run. */
void lower_clauses(struct lowering *lowering, const clause_list *clauses, bool guarded);
void empty_scratch(struct lowering *lowering);
void lower_error_probe(struct lowering *lowering);

/* statement.c */

void lower_statements(struct lowering *lowering, const stmt_list *statements);

/* record.c */

void begin_record(struct lowering *lowering);
void lower_action(struct lowering *lowering, const struct stmt *stmt);

/* Sends what the clause has recorded since the last time. */
void send_record(struct lowering *lowering, bool is_last);

/* aggregate.c */

void lower_aggregate(struct lowering *lowering, const struct stmt *stmt);

/* Ends the aggregation's generation, unless this firing just did, and returns its number. */
struct value cut_generation(struct lowering *lowering, const struct aggregation *aggregation);

/* expr.c */

struct value lower_value(struct lowering *lowering, const struct expr *expr);
struct value lower_operand(struct lowering *lowering, const struct expr *expr, size_t index);

/* Goes to `target` if the condition's truth is `when`. */
void lower_branch(struct lowering *lowering, const struct expr *condition, bool when, label target);

/* Cuts a number down to what a scalar type holds. */
struct value as_type(struct lowering *lowering, struct value value, const struct type *type);

/* field.c: values into records and keys */

/* A local for a key or a record of these fields. */
struct value local_for_fields(struct lowering *lowering, const struct field *fields, size_t count,
			      uint32_t size);

/* For a key, equal values give equal bytes. */
void lower_fields(struct lowering *lowering, const struct field *fields, const expr_list *values,
		  struct value to, bool is_key);

/* place.c: lvalues */

struct place {
	enum {
		PLACE_DIRECT,  /* `base` is an address that costs no register */
		PLACE_DYNAMIC, /* in `variable`, whose key is at `base` */
		PLACE_FOREIGN, /* `base` is an address in `space` that may be bad */
	} kind;
	const struct type *type;
	struct value base, offset;
	uint64_t extent; /* the size of the whole object, unless foreign */
	const struct variable *variable;
	enum address_space space;
	uint32_t bit_offset, bit_size; /* of a bit-field, from its first byte */
};

struct place lower_place(struct lowering *lowering, const struct expr *expr);
struct value address_of(struct lowering *lowering, const struct place *place);
struct value load_place(struct lowering *lowering, const struct place *place);
void copy_from_place(struct lowering *lowering, const struct place *place, struct value to,
		     uint64_t size);

/* Faults unless the bytes can be read. */
void read_foreign(struct lowering *lowering, struct value to, uint64_t size, struct value address,
		  enum address_space space);

void read_foreign_string(struct lowering *lowering, struct value to, uint64_t size,
			 struct value address, enum address_space space);

/* Lets the program wait for a page of user memory, where its probes allow that. */
void allow_sleep(struct lowering *lowering);

/* Faults if the bytes run off what alloca() gave. */
void check_scratch(struct lowering *lowering, struct value address, struct value size);

/* The offset of bytes that D may write. Faults if there are none at the address. */
struct value writable_place(struct lowering *lowering, struct value address, struct value size);

/* The kernel's address for an offset in D's memory. */
struct value kernel_address(struct lowering *lowering, struct value offset);

/* assign.c */

struct value lower_assignment(struct lowering *lowering, const struct expr *expr);
struct value lower_struct(struct lowering *lowering, const struct expr *expr);

/* bitfield.c */

struct value load_bits(struct lowering *lowering, struct value bytes, const struct place *place);
void store_bits(struct lowering *lowering, struct value bytes, const struct place *place,
		struct value value);

/* Cuts a number down to what the field holds. */
struct value as_bitfield(struct lowering *lowering, struct value value, const struct place *place);

/* The bytes that a place touches. */
uint64_t size_of_place(const struct place *place);

/* Which bits of the place's byte number `index` are the field's. */
uint8_t bitfield_mask(const struct place *place, uint32_t index);

/* variable.c */

struct place variable_place(struct lowering *lowering, const struct expr *expr);

/* These two give a pointer to the place's bytes, or go to `absent`. */
struct value find_dynamic(struct lowering *lowering, const struct place *place, label absent);
struct value create_dynamic(struct lowering *lowering, const struct place *place, label absent);
void delete_dynamic(struct lowering *lowering, const struct place *place);

/* string.c */

/* A string that is not NULL, or a fault. */
struct value lower_real_string(struct lowering *lowering, const struct expr *expr);

/* Cuts it to fit. If `padded`, writes all `size` bytes. */
void string_into(struct lowering *lowering, const struct expr *string, struct value to,
		 uint32_t size, bool padded);

/* Whether the string is written straight to where it is wanted, and so is never NULL. */
bool is_written_in_place(const struct expr *string);

/* Less than, equal to or greater than zero. If `equality`, only whether it is zero counts. */
struct value compare_strings(struct lowering *lowering, const struct expr *left,
			     const struct expr *right, bool equality);

/* builtin.c */

struct value lower_builtin(struct lowering *lowering, const struct expr *call);
