/*
 * The checker reads the syntax tree and builds the checked tree.
 *
 * No function here fails to give a result. After a fault it gives a stand-in, the integer 0 or the
 * type int, so that its caller needs no test; only the first fault is reported.
 *
 * Names are looked up among an inline's parameters, then in the script, among the built-ins, in
 * the library and last in the kernel. Library code does not see the script's names.
 */
#pragma once

#include "lang/library.h"

enum d_symbol_kind {
	SYMBOL_VARIABLE,
	SYMBOL_ENUMERATOR,
	SYMBOL_INLINE,
	SYMBOL_TYPE,
	SYMBOL_EXTERN, /* gives a kernel variable its type */
	SYMBOL_AGGREGATION,
};

struct d_symbol {
	enum d_symbol_kind kind;
	const struct type *type;
	bool in_library;

	struct variable *variable;
	bool holds_scratch, holds_other;   /* which pointers have been assigned to it */
	const struct item *scratch_clause; /* the last that gave it a pointer into scratch memory */
	bool may_widen;                    /* its type is only that of a constant, as after x = 0 */
	bool is_guessed; /* its type is only that of a stand-in: see check_unmatched.c */

	int64_t value;

	const struct item *item;             /* an inline's definition */
	const struct derivation *parameters; /* NULL if it has none */
	type_list parameter_types;
	const struct expr *constant; /* its value, once that has proved to be one */

	struct aggregation *aggregation;
	stmt_list updates;
};

struct translator {
	const struct item *item;
	const struct type *input, *output;
	bool in_library;
};

/* An xlate that is not carried out until a member, or the whole, is wanted. */
struct translation {
	const struct translator *translator;
	struct expr *input;
	bool is_pointer;
	bool in_scratch; /* used as a pointer, to a copy in scratch memory */
};

/* Some bytes of a Go value that a probe reads by name. */
struct go_part {
	const char *value;
	uint64_t offset;
};

/* What the checker knows about an expression beyond what compile/ needs. */
struct expr_notes {
	struct source_loc loc;
	unsigned height;
	bool is_value;    /* an inline or a cast: no lvalue, whatever its kind */
	bool writable;    /* it lies in a variable or in scratch memory, or may point there */
	bool scratch;     /* it comes from alloca() or copyin() */
	bool maybe_other; /* it is a variable that has been assigned some other pointer */
	bool from_inline; /* a constant, but not one that is written here */
	bool is_test;     /* a constant that rests on __has_type() or its kin */
	bool is_stand_in; /* for a value whose type depends on a probe that is not there yet */

	/* DTrace records the sum of two chars as a char, though its value as an operand is C's. */
	const struct type *recorded_as;
	const char *whole_string; /* a string constant before it was cut to strsize */

	const struct go_part *go_part; /* of a Go struct whose members have yet to be read */

	/* These have no value, and the type void. */
	bool is_action;
	bool is_aggregation, is_aggregating_function;
	const struct translation *translation;
};

struct name_binding {
	const char *name;
	struct expr *value; /* a constant, or the EXPR_LET that holds it */
	const struct name_binding *next;
};

/* Where names are looked up. */
struct environment {
	bool in_library;
	const struct name_binding *bindings;
};

struct clause_state {
	const struct probe *probe; /* NULL if it has none */
	uint32_t arguments_read;   /* a bit for each index of args[] */
	bool names_arguments;
	const probe_list *all_probes;
	const struct item *item;
	VEC(const char *) names_read; /* see check_named.c */
	unsigned loops, conditionals; /* that enclose this point; a predicate is a conditional */
	bool first_pass, postponed;   /* see check_parts() */
	bool speculated, committed, recorded;

	/* See check_unmatched.c. */
	bool guesses;
	bool is_incomplete; /* an assignment was left out */
	unsigned untyped_reads;
	const char *guess_read; /* the last guessed variable */
};

/* A clause that has no probe yet, and whose assignments need the types of its args[]. */
struct unmatched_clause {
	const struct item *item;
	struct clause *clause;
	bool is_guessed, is_incomplete; /* the second, even after guessing */
};

struct checker {
	struct parse_session *session;
	struct arena *arena;
	struct type_store *types;
	const struct options *options;
	struct library *library;
	const struct vocabulary *vocabulary; /* the script's */

	const struct ast_node *assigned; /* the left side of the latest =, which is not read */

	struct program *program;
	VEC(struct unmatched_clause) unmatched;
	bool started; /* the program has been compiled, so what it has cannot change */

	/* By key: "x", "self->x", "this->x", "@x", "`x" or "struct x". */
	struct map script_symbols, library_symbols;
	struct map library_items; /* those that have been declared */
	VEC(struct translator *) translators;
	VEC(struct declared_provider *) providers;
	struct map type_notes;
	struct map typedefs;   /* the built-in ones that have been made */
	struct map signatures; /* see arguments_signature() */

	struct environment environment;
	struct clause_state clause;
	const struct declared_source *source; /* that the clause belongs to, if any */
	unsigned depth, expansions;           /* depth of nested expressions, and of inlines */
	size_t nodes;

	const char *destructive; /* the first action that needs -w */
	struct source_loc destructive_loc;
};

/* checker.c: faults, and nodes that fold their constants */

void checker_free(struct checker *checker);
bool failed(const struct checker *checker);
bool failed_with(const struct checker *checker, const char *tag);
void forget_failure(struct checker *checker);
PRINTF_LIKE(4, 5)
struct expr *fail(struct checker *checker, struct source_loc loc, const char *tag,
		  const char *format, ...);

struct expr_notes *notes_of(const struct expr *expr);
struct position position_of(struct source_loc loc);
const char *spell(struct checker *checker, const struct type *type);
const char *spell_type_of(struct checker *checker, const struct expr *expr);

const struct type *int_type(void);
const struct type *string_type(struct checker *checker);
const struct type *kernel_pointer(struct checker *checker, const struct type *target);

struct expr *new_expr(struct checker *checker, struct source_loc loc, enum expr_kind kind,
		      const struct type *type);
void add_operand(struct checker *checker, struct expr *expr, struct expr *operand);
struct expr *new_unary(struct checker *checker, enum expr_kind kind, const struct type *type,
		       struct expr *operand);
struct expr *new_integer(struct checker *checker, struct source_loc loc, const struct type *type,
			 int64_t value);
struct expr *new_string(struct checker *checker, struct source_loc loc, const char *string);
struct expr *new_builtin(struct checker *checker, struct source_loc loc, enum builtin builtin,
			 const struct type *type);
struct expr *new_binary(struct checker *checker, struct source_loc loc, enum binary_op op,
			struct expr *left, struct expr *right);
struct expr *copy_constant(struct checker *checker, struct source_loc loc,
			   const struct expr *constant);

bool is_constant(const struct expr *expr); /* of an integer type */
bool is_null(const struct expr *expr);
bool is_lvalue(const struct expr *expr);
bool is_dynamic(const struct expr *expr); /* an aggregation or a translation */

/* Dynamic, an action or an aggregating function: it cannot be evaluated, even for its effect. */
bool is_misplaced(const struct expr *expr);

/* convert.c */

struct expr *convert(struct checker *checker, struct expr *expr, const struct type *type);
struct expr *promote(struct checker *checker, struct expr *expr);
const struct type *common_type(const struct type *a, const struct type *b);
bool is_character_array(const struct type *type);
bool is_string_like(const struct type *type);
bool pointers_agree(const struct type *a, const struct type *b);
struct expr *take_address(struct checker *checker, struct expr *lvalue);

/* An array or a function becomes a pointer; with `strings_too`, so does a string. */
struct expr *decay(struct checker *checker, struct expr *expr, bool strings_too);

/* Converts as an assignment does. NULL if the types do not agree. */
struct expr *coerce(struct checker *checker, struct expr *expr, const struct type *type);

/* Warns if the value is a constant that does not fit so many bits of an integer type. */
void warn_if_cut(struct checker *checker, const struct expr *value, const struct type *type,
		 unsigned bits);

/* The expression with the type that a record, a key or a new variable gets from it. */
struct expr *as_recorded(struct checker *checker, struct expr *expr);
struct expr *check_cast(struct checker *checker, const struct ast_node *node);
struct expr *check_stringof(struct checker *checker, const struct ast_node *node);

/* check_expression.c */

struct expr *check_expression(struct checker *checker, const struct ast_node *node);

/* Like check_expression(), but leaves a translation unevaluated. */
struct expr *check_operand(struct checker *checker, const struct ast_node *node);

/* The same, and it also leaves a Go value as it lies, so that a member of it can be taken. */
struct expr *check_container(struct checker *checker, const struct ast_node *node);
struct expr *check_condition(struct checker *checker, const struct ast_node *node, const char *tag,
			     const char *what);

/* check_operator.c */

struct expr *check_unary(struct checker *checker, const struct ast_node *node);
struct expr *check_binary(struct checker *checker, const struct ast_node *node);
struct expr *check_conditional(struct checker *checker, const struct ast_node *node);

/* Applies the operator of a binary node, a compound assignment or an increment. */
struct expr *apply_arithmetic(struct checker *checker, const struct ast_node *node,
			      struct expr *left, struct expr *right);
bool has_sized_target(struct checker *checker, const struct type *type);
struct expr *offset_pointer(struct checker *checker, struct source_loc loc, enum binary_op op,
			    struct expr *pointer, struct expr *index);
struct expr *refuse_operands(struct checker *checker, const struct ast_node *node, const char *tag,
			     const struct expr *left, const struct expr *right);

/* check_access.c */

struct expr *dereference(struct checker *checker, struct source_loc loc, struct expr *pointer);
struct expr *check_dereference(struct checker *checker, const struct ast_node *node);
struct expr *check_address(struct checker *checker, const struct ast_node *node);
struct expr *check_member(struct checker *checker, const struct ast_node *node);
struct expr *check_container_of(struct checker *checker, const struct ast_node *node);
struct expr *check_subscript(struct checker *checker, const struct ast_node *node);

struct expr *subscript(struct checker *checker, struct expr *base, const struct ast_node *node);

/* Reports a missing member under `tag`. */
bool find_member(struct checker *checker, struct source_loc loc, const char *tag,
		 const struct type *record, const char *name, struct member *member);

/* check_variable.c */

/* `keys` is the subscript that follows the name, or NULL. */
struct expr *check_name(struct checker *checker, const struct ast_node *name,
			const struct ast_node *keys);
bool takes_keys(struct checker *checker, const struct ast_node *name);
struct expr *check_assignment(struct checker *checker, const struct ast_node *node);
struct expr *check_increment(struct checker *checker, const struct ast_node *node);

/* A key, with the type that it gives an array or an aggregation on first use. */
struct expr *check_key(struct checker *checker, const struct ast_node *node);

/* Converts each argument or key to its type. */
void match_types(struct checker *checker, struct source_loc loc, const char *name,
		 expr_list *values, const type_list *types);

/* check_named.c */

/* Each gives NULL unless the probe is on an instruction and knows the name, or it is local.NAME. */
struct expr *check_named(struct checker *checker, const struct ast_node *name,
			 const struct ast_node *keys);
struct expr *check_local(struct checker *checker, const struct ast_node *member);

/* NULL if no probe of the clause knows the name. */
struct expr *read_named(struct checker *checker, struct source_loc loc, const char *name);
const struct type *named_type(struct checker *checker, struct source_loc loc,
			      const struct probe *probe, const char *name);
const char *naming_hint(struct checker *checker, const char *name);

/* check_go.c */

/* A struct stays pending, since a probe may be able to read only some of its members. */
struct expr *go_read_part(struct checker *checker, struct source_loc loc, struct go_part part,
			  const struct type *type);
struct expr *go_read_member(struct checker *checker, const struct expr *pending,
			    const struct member *member);

/* Completes a pending struct, and makes a Go string a D string. Anything else stays as it is. */
struct expr *go_whole_value(struct checker *checker, struct expr *expr);

/* A goroutine-> variable is an associative array, whose last keys say which goroutine it is. */
bool has_goroutine(struct checker *checker, struct source_loc loc);
void add_goroutine_key_types(struct checker *checker, type_list *keys);
void add_goroutine_keys(struct checker *checker, struct source_loc loc, expr_list *keys);
type_list written_keys(const struct variable *variable);

/* names.c */

const char *variable_key(struct checker *checker, enum variable_scope scope, const char *name);
struct d_symbol *find_own_symbol(struct checker *checker,
				 const char *key); /* in the current scope */
struct d_symbol *find_symbol(struct checker *checker, const char *key);
struct d_symbol *add_symbol(struct checker *checker, const char *key, struct d_symbol symbol);
struct d_symbol *add_variable(struct checker *checker, enum variable_scope scope, const char *name,
			      const struct type *type, type_list keys);
void declare_library_item(struct checker *checker, const struct item *item);
bool is_builtin_name(const char *name);
bool checker_knows_type(void *checker, const char *name);

/* "; did you mean ...?" among the names with the same prefix as `key`, or "". */
const char *near_symbol(struct checker *checker, const char *key, bool types);

/* builtin_variable.c */

struct builtin_variable;
const struct builtin_variable *find_builtin_variable(const char *name);
bool builtin_takes_keys(const struct builtin_variable *variable);

/* DTrace does not have the name, so a script may have a variable of its own under it. */
bool builtin_yields(const struct builtin_variable *variable);
struct expr *check_builtin_variable(struct checker *checker,
				    const struct builtin_variable *variable,
				    const struct ast_node *name, const struct ast_node *keys);
int64_t constant_index(struct checker *checker, const struct ast_node *name,
		       const struct ast_node *keys);
struct expr *check_typed_argument(struct checker *checker, struct source_loc loc, int64_t index);
void offer_builtin_variables(struct suggestion *suggestion);

/* builtin_function.c */

/* How a function is called. The tables of subroutines, actions and aggregations start with this. */
struct signature {
	const char *name;
	unsigned least, most;
};

enum value_type {
	VALUE_VOID,
	VALUE_CHAR,
	VALUE_INT,
	VALUE_UINT16,
	VALUE_UINT32,
	VALUE_INT64,
	VALUE_UINT64,
	VALUE_STRING,
	VALUE_ADDRESS, /* an integer or a pointer, as a uint64_t */
	VALUE_POINTER,
	VALUE_SCRATCH, /* a pointer from alloca() or copyin() */
};

const struct type *value_type(struct checker *checker, enum value_type type);
bool check_argument_count(struct checker *checker, const struct ast_node *call,
			  const struct signature *signature);
struct expr *check_argument(struct checker *checker, const struct ast_node *call, size_t index,
			    enum value_type type);
struct expr *check_call(struct checker *checker, const struct ast_node *call);
const struct signature *find_function(const char *name);
void offer_functions(struct suggestion *suggestion);
void note_destructive(struct checker *checker, const struct ast_node *call);

/* builtin_name.c. DTrace does not have these functions, so a script's own names come first. */

/* NULL if the call is to none of them. */
struct expr *check_naming_call(struct checker *checker, const struct ast_node *call);
void offer_naming_functions(struct suggestion *suggestion);

/* check_action.c and check_aggregation.c */

const struct signature *find_action(const char *name);
void offer_actions(struct suggestion *suggestion);
struct stmt *check_action(struct checker *checker, const struct ast_node *call);
struct stmt *new_action(struct checker *checker, struct source_loc loc, enum action_kind kind);
void add_field(struct checker *checker, struct stmt *stmt, struct expr *value);

/* The name of the variable, member, array or function that gives a value, or that it is assigned
 * to. */
const char *title_of_value(const struct ast_node *node);
void check_printf(struct checker *checker, const struct ast_node *call, struct stmt *stmt);
void check_printa(struct checker *checker, const struct ast_node *call, struct stmt *stmt);

const struct signature *find_aggregating_function(const char *name);
void offer_aggregating_functions(struct suggestion *suggestion);
bool is_aggregation_syntax(const struct ast_node *node);
struct stmt *check_aggregation(struct checker *checker, const struct ast_node *assignment);

/* NULL after a fault. `tag` is for a node that is no aggregation at all. */
struct aggregation *check_aggregation_name(struct checker *checker, const struct ast_node *node,
					   const char *tag);

/* check_statement.c and check_clause.c */

struct stmt *new_stmt(struct checker *checker, struct source_loc loc, enum stmt_kind kind);

/* Whether an unknown name may yet be assigned, so that the kernel is not to be asked about it. */
bool is_tentative(const struct checker *checker);

/* Leaves a read of such a name to the second pass. */
void postpone_unassigned(struct checker *checker);
void check_statement(struct checker *checker, const struct ast_node *node, stmt_list *list);

const char *spell_probe(struct checker *checker, const struct probe *probe);
type_list argument_types(struct checker *checker, struct source_loc loc, const struct probe *probe);

/* The N of the argN that holds args[index]. */
size_t argument_word(struct checker *checker, struct source_loc loc, const struct probe *probe,
		     size_t index);

/* In the kernel or in a traced program. *type is NULL if it is absent. */
MUST_USE struct error *find_foreign_type(struct checker *checker, const char *module,
					 const char *name, const struct type **type);

/* The enum there that has this enumerator, or NULL. */
const struct type *find_foreign_enum(struct checker *checker, const char *module,
				     const char *enumerator);

/* For one probe, or none. */
struct clause *check_clause_for(struct checker *checker, struct clause_state state,
				uint32_t number);

/* Appends a checked clause to `program` for each group of probes whose arguments agree. */
void check_clause(struct checker *checker, const struct item *item, uint32_t number,
		  const probe_list *probes, struct program *program);

/* check_unmatched.c */

/* Forgets a failure that may come of having no probe. */
void excuse_missing_probe(struct checker *checker);
bool assigns(const struct ast_node *node);

/* What to use for `checked`, which began when the clause had made `reads` untyped reads. */
struct expr *guess_if_untyped(struct checker *checker, const struct ast_node *node, unsigned reads,
			      struct expr *checked);
struct expr *new_stand_in(struct checker *checker, struct source_loc loc, const struct type *type);

/* Declares what the unmatched clauses assign. */
void guess_unmatched(struct checker *checker);

/* Before and after a clause is checked for probes that have come late. */
void refuse_incomplete(struct checker *checker, const struct item *item);
void explain_late_failure(struct checker *checker, const struct item *item);

/* check_type.c and declare.c */

const struct type *builtin_typedef(struct checker *checker, const char *name);
void offer_builtin_typedefs(struct suggestion *suggestion);
const struct type *check_type(struct checker *checker, const struct declarator *declarator);

/* The same, leaving out the derivations next to the name: an array's keys, say. */
const struct type *check_type_beyond(struct checker *checker, const struct declarator *declarator,
				     size_t skipped);
type_list check_parameters(struct checker *checker, const struct derivation *derivation);
enum type_kind kind_of_tag(enum base_kind base);
const struct type *define_tagged(struct checker *checker, struct specifiers *specifiers);

/* Also has the library define the type, if that is all that it lacks. */
bool is_complete(struct checker *checker, const struct type *type);
bool require_complete(struct checker *checker, struct source_loc loc, const char *tag,
		      const struct type *type);

/* Refuses a type that holds others too deeply, or is too large. */
void note_containment(struct checker *checker, struct source_loc loc, const struct type *outer,
		      const struct type *inner);
void note_why_incomplete(struct checker *checker, const struct type *type, const char *reason);

void declare(struct checker *checker, const struct item *item);

/* Whether a script may give the name a meaning. Reports it if not. */
bool may_declare(struct checker *checker, struct source_loc loc, const char *key);

/* expand.c: inlines and translators */

/* A value is bound, read any number of times in a body, and then the body is enclosed. */
struct name_binding *bind_value(struct checker *checker, const char *name, struct expr *value,
				const struct name_binding *next);
struct expr *read_binding(struct checker *checker, struct source_loc loc,
			  const struct name_binding *binding);
struct expr *enclose(struct checker *checker, const struct name_binding *binding,
		     struct expr *body);

void declare_inline(struct checker *checker, const struct item *item);
void declare_translator(struct checker *checker, const struct item *item);
struct expr *expand_inline(struct checker *checker, struct d_symbol *symbol, struct source_loc loc,
			   const node_list *arguments);
struct expr *check_xlate(struct checker *checker, const struct ast_node *node);

/* `type` is a struct or a pointer to one. */
struct expr *translate(struct checker *checker, struct source_loc loc, struct expr *input,
		       const struct type *type);
struct expr *new_translation(struct checker *checker, struct source_loc loc,
			     struct translation translation);
struct expr *translate_member(struct checker *checker, const struct translation *translation,
			      const struct ast_node *access);
struct expr *translate_whole(struct checker *checker, const struct expr *translated);
struct expr *translate_into_scratch(struct checker *checker, const struct expr *translated);

/* kernel_names.c */

struct expr *check_kernel_symbol(struct checker *checker, const struct ast_node *name);
struct expr *check_function_address(struct checker *checker, const struct ast_node *node);

/* The kernel's or a traced program's; NULL if there is none. With no module, all are searched. */
struct expr *check_foreign_enumerator(struct checker *checker, struct source_loc loc,
				      const char *module, const char *name);

/* user_names.c */

/* NULL if there is none. *has_module says whether a traced program has such a file. */
struct expr *check_user_variable(struct checker *checker, struct source_loc loc, const char *module,
				 const char *name, bool *has_module);
struct expr *refuse_user_variable(struct checker *checker, struct source_loc loc,
				  const char *module, const char *name, bool has_module);

/* named_arguments.c */

/* NULL unless the node is args->NAME or args.NAME. */
struct expr *check_named_argument(struct checker *checker, const struct ast_node *member);

/* A struct with a member for each of args[]. NULL unless the node is `args` alone. */
struct expr *check_all_arguments(struct checker *checker, const struct ast_node *node);

/* The same pointer for probes whose arguments agree in names, types and places. */
const void *arguments_signature(struct checker *checker, struct source_loc loc,
				const struct probe *probe);

/* cpu_topology.c */

struct expr *cpu_package(struct checker *checker, struct expr *cpu);
struct expr *cpu_node(struct checker *checker, struct expr *cpu);

/* description.c */

/* Returns false after a fault. */
bool description_pattern(struct checker *checker, const struct description *description,
			 struct probe_name *pattern);

/* Appends the matches. No match is a fault only if `required`. */
void match_description(struct checker *checker, const struct description *description,
		       bool required, probe_list *matches);
