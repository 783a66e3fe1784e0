/* What DWARF says of a function's code: its variables, its lines, and what was inlined into it. */
#pragma once

#include "flow/code_module.h"
#include "flow/location_expr.h"

struct insn_ref {
	const struct code_function *function;
	const struct cfg_node *node;
	const char *inlined; /* the inlined function that it was chosen as a part of, or NULL */
};

typedef VEC(struct insn_ref) insn_ref_list;

/* A parameter or a local variable, as it stands at one instruction. */
struct local_variable {
	const char *name;
	unsigned frame; /* its inline frame, as in code_module_source_at() */
	bool is_parameter;
	Dwarf_Die die;
};

typedef VEC(struct local_variable) local_list;

/* Appends those in scope, innermost first, and without those that others hide. */
void locals_at(struct arena *arena, const struct insn_ref *insn, local_list *locals);

/* NULL if there is none. */
const struct local_variable *local_named(const local_list *locals, const char *name);

/* A variable that the instruction's source file defines outside its functions. */
bool global_at(const struct insn_ref *insn, const char *name, struct local_variable *global);

/* The local's type, without typedefs and qualifiers. False if it has none. */
bool local_type(const struct local_variable *local, Dwarf_Die *type);

/* Of what one read gives: 0 for a structure or an array. */
unsigned local_scalar_size(const struct local_variable *local);

/* The value of an enumerator that the variable's source file defines. */
bool enumerator_near(const struct local_variable *local, const char *name, int64_t *value);

/*
 * Gives the value's location expression or, if *is_address, its address's. Otherwise returns why
 * there is none, to follow "it is".
 */
const char *local_locate(const struct local_variable *local, const struct insn_ref *insn,
			 struct location_expr *expr, bool *is_address);

/* Some bytes of a variable. */
struct byte_range {
	uint64_t offset, size;
};

/* The same for a member of a structure, which the compiler may have spread over registers. */
const char *local_locate_part(const struct local_variable *local, const struct insn_ref *insn,
			      struct byte_range part, struct location_expr *expr, bool *is_address);

/* For an optimised-out variable: whether the registers at function entry give its value. */
bool local_locate_at_entry(const struct local_variable *local, const struct insn_ref *insn,
			   struct location_expr *expr);

/* The size of the function's result; 0 if it has none, and -1 if there is no DWARF for it. */
int function_result_size(const struct code_function *function);

/* The same for one of the instruction's frames, counted as by code_module_source_at(). */
int frame_result_size(const struct insn_ref *insn, size_t frame);

/* One place where a function was inlined. */
struct inlined_copy {
	struct insn_ref entry;
	insn_ref_list insns;
};

typedef VEC(struct inlined_copy) inlined_list;

/* Reads all of the module's DWARF. The list grows in the module's arena. */
MUST_USE struct error *code_module_find_inlined(struct code_module *module, const char *name,
						inlined_list *copies);

/* The same for the copies, in its own source file, of a function that also has a symbol. */
void function_find_inlined(const struct code_function *function, inlined_list *copies);

/*
 * Appends, in the module's arena, where the function starts to run a source line: once for each
 * copy of it that the compiler made. `file` is the end of a path.
 */
void function_find_line(const struct code_function *function, const char *file, unsigned line,
			insn_ref_list *insns);

/* For this folder: the scopes that hold an instruction, from its function inwards. */
enum {
	MAX_SCOPES = 128
};

struct dwarf_scopes {
	Dwarf_Die dies[MAX_SCOPES];
	size_t count;
	uint64_t address; /* in the debug file */
};

bool scopes_at(const struct insn_ref *insn, struct dwarf_scopes *scopes);
