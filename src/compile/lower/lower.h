/*
 * Lowering: the checked tree to IR, for one BPF program.
 *
 * An expression gives one struct ir_value. A scalar is extended to 64 bits as its type says. A
 * string is an address in D's memory or the frame, or else its offset in D's memory with 0 for
 * NULL. Anything else is the address of its bytes.
 *
 * Statements talk to each other only through locals, so any run of them can be moved into a BPF
 * function of its own. That is how loops and large scripts stay within the verifier's limits.
 */
#pragma once

#include "compile/clause_usage.h"
#include "compile/passes.h"

enum {
	WORD = sizeof(uint64_t)
};

/* The ways to leave a run of statements. An outlined function returns one. */
enum completion {
	COMPLETION_NEXT,
	COMPLETION_FAULT,
	COMPLETION_STOP,    /* exit() was called: no further clause runs */
	COMPLETION_SUSPEND, /* the firing waits for a page */
	COMPLETION_BREAK,
	COMPLETION_CONTINUE,
	COMPLETION_END, /* of the clause, which sends nothing more */
	COMPLETION_COUNT,
};

struct lowered_function {
	struct ir_function *ir;
	struct ir_value context;
	unsigned depth;
	label exits[COMPLETION_COUNT]; /* 0 where the caller deals with it */
	unsigned returned;             /* a bit for each completion left to the caller */
	label resume_test;             /* the next in its chain: see suspend.c */
	bool has_resume_point;
};

/* The probe whose clauses are being lowered. */
struct probe_origin {
	const struct probe *probe; /* NULL if it is one of several, told apart at run time */
	struct ir_value arguments; /* a local array of them, or none to read them at the site */
	size_t argument_count;
	struct ir_value in_scope; /* a local that says so, or none to go by the current thread */
};

/* The record that a clause builds in a local, and sends at its end. */
struct pending_record {
	struct ir_value buffer;
	uint32_t size, filled;
	bool sparse;                 /* some action may not run */
	struct ir_value state;       /* if sparse, a local: see record.c */
	struct ir_value ticket;      /* a local, if the clause speculates */
	struct ir_value provisional; /* a local struct provisional_records, if a loop records */
};

struct clause_lowering {
	const struct clause *clause;
	struct position position;
	uint32_t statement;
	bool may_fault;
	struct ir_value timestamp, exit; /* locals, where the clause needs them */
	struct pending_record record;
};

/* A value that an enclosing expression has named. */
struct let_binding {
	const struct expr *let; /* NULL for an assignment's old value */
	struct ir_value value;
	const struct let_binding *outer;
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
	struct ir_value row;              /* a local with the offset of this firing's */
};

struct lowering {
	struct bpf_image *image;
	struct compiled_prog *prog;
	struct arena *arena;
	struct clause_usage usage; /* of all that the program runs */
	struct error *error;       /* the first; lowering goes on, but its code is thrown away */

	bool compact; /* one function, with small locals on the stack */
	size_t function_weight;
	ir_function_list functions;
	struct lowered_function *function;
	struct ir_function *ir; /* function->ir */

	struct locals used, most_used;
	bool needs_frame;

	/* Locals that last for the whole firing. */
	struct probe_table table;
	struct ir_value *variables; /* this->, by index */
	struct ir_value *cuts; /* by aggregation: 1 + the generation that this firing ended, or 0 */
	struct ir_value fault; /* struct fault_payload */
	struct ir_value saved_arguments, error_arguments, scratch, tokens;
	struct ir_value tail_call; /* struct tail_call, in a return program */
	bool keeps_scratch;        /* for the whole firing, and not only for a clause */

	struct probe_origin origin;
	struct clause_lowering *clause;
	const struct let_binding *bindings;
	bool in_error_probe, error_probe_exits;
	const struct ir_function *error_probe;

	uint32_t resume_points; /* so far */
	bool can_suspend;       /* the last of them is at this statement */
};

/* local.c: temporary memory, and moving bytes */

/* Lasts until `lowering->used` is put back. May be on the stack, where it has no offset. */
struct ir_value local(struct lowering *lowering, uint64_t size);
struct ir_value frame_local(struct lowering *lowering, uint64_t size);

struct ir_value memory_at(uint64_t offset);
struct ir_value zeros(struct lowering *lowering, uint64_t size);

/* Between an address in D's memory or the frame, and its offset. Each passes the other through. */
struct ir_value offset_of(struct lowering *lowering, struct ir_value pointer);
struct ir_value pointer_to(struct lowering *lowering, struct ir_value offset, uint64_t size);

void copy_bytes(struct lowering *lowering, struct ir_value to, struct ir_value from, uint64_t size);
void zero_bytes(struct lowering *lowering, struct ir_value to, uint64_t size);

/* The same number, but unknown to the verifier, so that paths that differ can merge. */
struct ir_value hide_from_verifier(struct lowering *lowering, struct ir_value value);

/* flow.c: functions, faults and ways out */

PRINTF_LIKE(2, 3) void lowering_fail(struct lowering *lowering, const char *format, ...);

struct ir_value context(struct lowering *lowering);
void leave(struct lowering *lowering, enum completion completion);

void fault(struct lowering *lowering, struct ir_value kind, struct ir_value value);
void fault_if(struct lowering *lowering, uint8_t code, struct ir_value left, struct ir_value right,
	      enum fault_kind kind, struct ir_value value);

/* Notes that the last fault is that of a read in kernel space. */
void mark_kernel_read(struct lowering *lowering);

/* For a routine that returns a place or a fault_kind. */
void fault_unless_place(struct lowering *lowering, struct ir_value place, struct ir_value value);

/* Until end_function(), code goes into `function`. Each returns or takes the one to go back to. */
struct lowered_function *begin_function(struct lowering *lowering,
					struct lowered_function *function, const char *name);
void end_function(struct lowering *lowering, struct lowered_function *caller);
bool has_room_for_calls(const struct lowering *lowering, unsigned depth);

/* Returns the completion. */
struct ir_value call_function(struct lowering *lowering, const struct ir_function *callee);

/* Leaves as the callee asked, for each of its completions but COMPLETION_NEXT. */
void follow_completion(struct lowering *lowering, const struct lowered_function *callee,
		       struct ir_value completion);

/* Calls the function until it leaves by a break, but at most `limit` + 1 times. */
void call_until_break(struct lowering *lowering, struct lowered_function *turn, uint64_t limit);

/* Lowers items 0 to count - 1 in order, in functions of their own if too heavy for one. */
struct sequence {
	size_t count;
	const void *items;
	void (*visit)(struct visitor *visitor, const void *items, size_t index);
	void (*lower)(struct lowering *lowering, const void *items, size_t index);

	/* May be NULL. Saves the call of a function whose items would all do nothing. */
	void (*guard)(struct lowering *lowering, size_t first, size_t end, label skip);
};
void lower_sequence(struct lowering *lowering, const struct sequence *sequence);

/* dispatch.c: which probe fired */

/* Goes to `unwanted` unless one of the program's probes fired. Returns its row's offset. */
struct ir_value select_probe(struct lowering *lowering, label unwanted);
void build_probe_table(struct lowering *lowering);
void skip_unless_enabled(struct lowering *lowering, size_t clause_index, label skip);
void skip_unless_any_enabled(struct lowering *lowering, size_t first, size_t end, label skip);
struct ir_value probe_id(struct lowering *lowering);

/* That of the site's own probe, even in a clause of a probe that `fire` has run. */
struct ir_value site_probe_id(struct lowering *lowering);

/* Writes all `size` bytes. */
void probe_name_into(struct lowering *lowering, enum builtin part, struct ir_value to,
		     uint32_t size);

/* argument.c */

bool location_is_in_context(const struct location *location);

/* The site's own argument, even in a clause of a probe that `fire` has run. */
struct ir_value site_argument(struct lowering *lowering, uint64_t index);
struct ir_value lower_argument(struct lowering *lowering, uint64_t index);
struct ir_value current_task(struct lowering *lowering);
struct ir_value thread_pointer(struct lowering *lowering, bool is_compat);
struct ir_value user_registers(struct lowering *lowering);

/* 1 if an instruction with this condition would act on the probe's registers, else 0. */
struct ir_value lower_condition(struct lowering *lowering, const struct condition *condition);

/* An enum order, of two unsigned numbers. */
struct ir_value lower_order(struct lowering *lowering, struct ir_value left, struct ir_value right);

/* Not 0 during a 32-bit system call. */
struct ir_value in_compat_syscall(struct lowering *lowering);

/* location_expr.c */

struct ir_value lower_named(struct lowering *lowering, const char *name);

/* clause.c */

/* `guarded` if they are the BPF program's own, and the probe table says which of them run. */
void lower_clauses(struct lowering *lowering, const clause_list *clauses, bool guarded);
void empty_scratch(struct lowering *lowering);
void lower_error_probe(struct lowering *lowering);

/* statement.c */

void lower_statements(struct lowering *lowering, const stmt_list *statements);

/* suspend.c */

bool firings_may_wait(const struct compiled_prog *prog);

/* Faults or suspends if `status` is negative. */
void check_user_read(struct lowering *lowering, struct ir_value status, struct ir_value address,
		     struct ir_value size);

/* Before a statement's own expressions. No register may be live here, nor at the call below. */
void mark_resume_point(struct lowering *lowering, const struct stmt *stmt);
void resume_through_call(struct lowering *lowering, const struct lowered_function *callee);
void begin_resume_chain(struct lowering *lowering);
void end_resume_chain(struct lowering *lowering);

void save_suspended_firing(struct lowering *lowering);

/* Takes over the frame of this thread's suspended firing, or goes to `none`. */
void resume_firing(struct lowering *lowering, label none);

/* Now, or when the firing was suspended. */
struct ir_value firing_time(struct lowering *lowering);

/* record.c */

void begin_record(struct lowering *lowering);
void lower_action(struct lowering *lowering, const struct stmt *stmt);

/* Sends what the clause has recorded since the last time. */
void send_record(struct lowering *lowering, bool is_last);

/* Says what becomes of the clause's provisional records: ITEM_CONFIRM or ITEM_RETRACT. */
void send_verdict(struct lowering *lowering, uint32_t item);

/* aggregate.c */

void lower_aggregate(struct lowering *lowering, const struct stmt *stmt);

/* Ends the aggregation's generation, unless this firing just did, and returns its number. */
struct ir_value cut_generation(struct lowering *lowering, const struct aggregation *aggregation);

/* expr.c */

struct ir_value lower_value(struct lowering *lowering, const struct expr *expr);

/* Goes to `target` if the condition's truth is `when`. */
void lower_branch(struct lowering *lowering, const struct expr *condition, bool when, label target);

/* Cuts a number down to what a scalar type holds. */
struct ir_value as_type(struct lowering *lowering, struct ir_value value, const struct type *type);

/* operand.c */

/* These two give a value that `later`, or the operands after this one, cannot change. */
struct ir_value lower_before(struct lowering *lowering, const struct expr *expr,
			     const struct expr *later);
struct ir_value lower_operand(struct lowering *lowering, const struct expr *expr, size_t index);

/* Whether evaluating `writer` may change the lvalue's variable, or a value lowered before it. */
bool may_change_lvalue(const struct expr *writer, const struct expr *lvalue);
bool may_change_value(const struct expr *writer, const struct expr *value);

/* field.c: values into records and keys */

/* A local for a key or a record of these fields. */
struct ir_value local_for_fields(struct lowering *lowering, const struct field *fields,
				 size_t count, uint32_t size);

/* For a key, equal values give equal bytes. */
void lower_fields(struct lowering *lowering, const struct field *fields, const expr_list *values,
		  struct ir_value to, bool is_key);

/* lvalue.c: lvalues */

struct lvalue {
	enum {
		LVALUE_DIRECT,  /* `base` is an address that costs no register */
		LVALUE_DYNAMIC, /* in `variable`, whose key is at `base` */
		LVALUE_FOREIGN, /* `base` is an address in `space` that may be bad */
	} kind;
	const struct type *type;
	struct ir_value base, offset;
	uint64_t extent; /* the size of the whole object, unless foreign */
	const struct variable *variable;
	enum address_space space;
	uint32_t bit_offset, bit_size; /* of a bit-field, from its first byte */
};

struct lvalue lower_lvalue(struct lowering *lowering, const struct expr *expr);
struct ir_value address_of(struct lowering *lowering, const struct lvalue *lvalue);
struct ir_value load_lvalue(struct lowering *lowering, const struct lvalue *lvalue);
void copy_from_lvalue(struct lowering *lowering, const struct lvalue *lvalue, struct ir_value to,
		      uint64_t size);

/* For s[i], with s copied before i is evaluated. */
struct lvalue element_of_copy(struct lowering *lowering, const struct expr *expr);

/* Faults unless the bytes can be read. */
void read_foreign(struct lowering *lowering, struct ir_value to, uint64_t size,
		  struct ir_value address, enum address_space space);

void read_foreign_string(struct lowering *lowering, struct ir_value to, uint64_t size,
			 struct ir_value address, enum address_space space);

/* Lets the program wait for a page of user memory, where its probes allow that. */
void allow_sleep(struct lowering *lowering);

/* Faults if the bytes run off what alloca() gave. */
void check_scratch(struct lowering *lowering, struct ir_value address, struct ir_value size);

/* The offset of bytes that D may write. Faults if there are none at the address. */
struct ir_value writable_place(struct lowering *lowering, struct ir_value address,
			       struct ir_value size);

/* The kernel's address for an offset in D's memory. */
struct ir_value kernel_address(struct lowering *lowering, struct ir_value offset);

/* assign.c */

struct ir_value lower_assignment(struct lowering *lowering, const struct expr *expr);
struct ir_value lower_struct(struct lowering *lowering, const struct expr *expr);

/* bitfield.c */

struct ir_value load_bits(struct lowering *lowering, struct ir_value bytes,
			  const struct lvalue *lvalue);
void store_bits(struct lowering *lowering, struct ir_value bytes, const struct lvalue *lvalue,
		struct ir_value value);

/* Cuts a number down to what the field holds. */
struct ir_value as_bitfield(struct lowering *lowering, struct ir_value value,
			    const struct lvalue *lvalue);

uint64_t size_of_lvalue(const struct lvalue *lvalue);

/* Which bits of the lvalue's byte number `index` are the field's. */
uint8_t bitfield_mask(const struct lvalue *lvalue, uint32_t index);

/* variable.c */

struct lvalue variable_lvalue(struct lowering *lowering, const struct expr *expr);

/* These two give a pointer to the lvalue's bytes, or go to `absent`. */
struct ir_value find_dynamic(struct lowering *lowering, const struct lvalue *lvalue, label absent);
struct ir_value create_dynamic(struct lowering *lowering, const struct lvalue *lvalue,
			       label absent);
void delete_dynamic(struct lowering *lowering, const struct lvalue *lvalue);

/* string.c */

/* A string that is not NULL, or a fault. */
struct ir_value lower_string_operand(struct lowering *lowering, const struct expr *call,
				     size_t index);

/* The kernel's address for a string, or 0 for NULL. */
struct ir_value string_address(struct lowering *lowering, struct ir_value string);

/* Cuts it to fit. If `padded`, writes all `size` bytes. */
void string_into(struct lowering *lowering, const struct expr *string, struct ir_value to,
		 uint32_t size, bool padded);

/* Whether the string is written straight to where it is wanted, and so is never NULL. */
bool is_written_in_place(const struct expr *string);

/* Less than, equal to or greater than zero. If `equality`, only whether it is zero counts. */
struct ir_value compare_strings(struct lowering *lowering, const struct expr *left,
				const struct expr *right, bool equality);

/* builtin.c */

struct ir_value lower_builtin(struct lowering *lowering, const struct expr *call);

/* dispatch.c: the cookie that the firing's site was given. */
struct ir_value site_cookie(struct lowering *lowering);

/* uprobe.c: tail calls, and repeated instructions */

/* All that the program at a tail call does. */
void lower_tail_call(struct lowering *lowering);

/* In a return program: calls `fire` for each return that is pending. */
void lower_pending_returns(struct lowering *lowering, void (*fire)(struct lowering *lowering));

void skip_if_repeated(struct lowering *lowering, label skip);

/* Carries out a uprobe's instruction, if that spares a single step. It changes the registers. */
void lower_emulation(struct lowering *lowering);
