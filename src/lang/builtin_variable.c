/* The built-in variables. Those that D itself can express are in lib/, and only reserved here. */
#include <inttypes.h>
#include <unistd.h>

#include "arch/arch.h"
#include "lang/provider.h"

typedef struct expr *variable_checker(struct checker *checker,
				      const struct builtin_variable *variable,
				      const struct ast_node *name, const struct ast_node *keys);

struct builtin_variable {
	const char *name;
	variable_checker *check;
	int64_t number;   /* an enum builtin, or an argument's */
	const char *type; /* a built-in typedef; NULL for a string */
	bool takes_keys;
	bool yields;
};

static struct expr *plain(struct checker *checker, const struct builtin_variable *variable,
			  const struct ast_node *name, UNUSED const struct ast_node *keys)
{
	return new_builtin(checker, name->loc, variable->number,
			   variable->type ? builtin_typedef(checker, variable->type)
					  : string_type(checker));
}

static struct expr *null(struct checker *checker, UNUSED const struct builtin_variable *variable,
			 const struct ast_node *name, UNUSED const struct ast_node *keys)
{
	return new_integer(checker, name->loc, int_type(), 0);
}

static struct expr *page_size(struct checker *checker,
			      UNUSED const struct builtin_variable *variable,
			      const struct ast_node *name, UNUSED const struct ast_node *keys)
{
	return new_integer(checker, name->loc, int_type(), sysconf(_SC_PAGESIZE));
}

static struct expr *in_pid_namespace(struct checker *checker,
				     UNUSED const struct builtin_variable *variable,
				     const struct ast_node *name,
				     UNUSED const struct ast_node *keys)
{
	return new_integer(checker, name->loc, int_type(),
			   !!checker->session->catalog->pid_namespace);
}

enum option_test {
	PRINTS_TEXT,
	PRINTS_WIDE,
	PRINTS_STACKS,
	HAS_SCOPE,
};

static struct expr *option_test(struct checker *checker, const struct builtin_variable *variable,
				const struct ast_node *name, UNUSED const struct ast_node *keys)
{
	const struct options *options = checker->options;
	const bool holds[] = { [PRINTS_TEXT] = options->oformat == OUTPUT_TEXT,
			       [PRINTS_WIDE] = options->wide,
			       [PRINTS_STACKS] = options->oformat >= OUTPUT_FOLDED,
			       [HAS_SCOPE] = options->scope };
	struct expr *test = new_integer(checker, name->loc, int_type(), holds[variable->number]);

	notes_of(test)->is_test = true;
	return test;
}

static struct expr *scope_test(struct checker *checker, const struct builtin_variable *variable,
			       const struct ast_node *name, UNUSED const struct ast_node *keys)
{
	return checker->options->scope
		       ? new_builtin(checker, name->loc, variable->number, int_type())
		       : new_integer(checker, name->loc, int_type(), 1);
}

static struct expr *in_goroutine(struct checker *checker,
				 UNUSED const struct builtin_variable *variable,
				 const struct ast_node *name, UNUSED const struct ast_node *keys)
{
	struct expr *test =
		new_integer(checker, name->loc, int_type(), has_goroutine(checker, name->loc));

	notes_of(test)->is_test = true;
	return test;
}

static struct expr *current_thread(struct checker *checker,
				   UNUSED const struct builtin_variable *variable,
				   const struct ast_node *name, UNUSED const struct ast_node *keys)
{
	struct specifiers task = { name->loc, .base = BASE_STRUCT, .name = "vmlinux`task_struct" };
	const struct type *type = check_type(checker, &(struct declarator){ &task });

	return new_builtin(checker, name->loc, BUILTIN_CURTHREAD, kernel_pointer(checker, type));
}

static struct expr *new_argument(struct checker *checker, struct source_loc loc, int64_t index)
{
	struct expr *expr =
		new_expr(checker, loc, EXPR_ARGUMENT, builtin_typedef(checker, "int64_t"));

	expr->integer = index;
	return expr;
}

static struct expr *raw_argument(struct checker *checker, const struct builtin_variable *variable,
				 const struct ast_node *name, UNUSED const struct ast_node *keys)
{
	return new_argument(checker, name->loc, variable->number);
}

int64_t constant_index(struct checker *checker, const struct ast_node *name,
		       const struct ast_node *keys)
{
	if (keys->list.count != 1)
		fail(checker, keys->loc, "D_PROTO_LEN", "%s takes one index", name->name);

	const struct expr *index = check_expression(checker, keys->list.items[0]);

	if (is_constant(index))
		return index->integer;
	fail(checker, keys->list.items[0]->loc, "D_PROTO_ARG",
	     "the index of %s must be an integer constant", name->name);
	return 0;
}

struct expr *check_typed_argument(struct checker *checker, struct source_loc loc, int64_t index)
{
	const struct probe *probe = checker->clause.probe;
	bool is_possible = (uint64_t)index < MAX_PROBE_ARGUMENTS;

	checker->clause.arguments_read |= is_possible ? 1U << index : 0;
	checker->clause.untyped_reads += !probe && is_possible;
	if (!probe)
		return fail(checker, loc, is_possible ? "D_ARGS_NONE" : "D_ARGS_IDX",
			    "args[] has no type here, where there is no probe");

	type_list types = argument_types(checker, loc, probe);
	size_t word = is_possible ? argument_word(checker, loc, probe, index) : 0;

	if (!is_possible || (size_t)index >= types.count)
		return fail(checker, loc, "D_ARGS_IDX",
			    "there is no args[%" PRId64 "]: %s has %zu typed argument%s", index,
			    spell_probe(checker, probe), types.count, types.count == 1 ? "" : "s");
	if (declared_probe_of(probe))
		return declared_argument(checker, loc, declared_probe_of(probe), index);
	if (word == ARGUMENT_BY_NAME)
		return read_named(checker, loc,
				  arena_printf(checker->arena, "args[%" PRId64 "]", index))
			       ?: fail(checker, loc, "D_ARGS_TYPE", "args[] cannot be read here");
	if (!type_is_scalar(types.items[index]))
		return fail(checker, loc, "D_ARGS_TYPE",
			    "args[%" PRId64
			    "] of %s is %s, which cannot be read by value; arg%" PRId64
			    " has its first word",
			    index, spell_probe(checker, probe), spell(checker, types.items[index]),
			    index);
	return convert(checker, new_argument(checker, loc, word), types.items[index]);
}

static struct expr *typed_argument(struct checker *checker,
				   UNUSED const struct builtin_variable *variable,
				   const struct ast_node *name, const struct ast_node *keys)
{
	return check_typed_argument(checker, name->loc, constant_index(checker, name, keys));
}

static struct d_symbol *library_inline(struct checker *checker, const char *name)
{
	const struct item *item = library_find(checker->library, name);

	if (!item || item->kind != ITEM_INLINE)
		return NULL;
	declare_library_item(checker, item);
	return map_get_string(&checker->library_symbols, name);
}

/* The library has what lies beyond struct pt_regs, such as x86's segment registers. */
static struct expr *user_register(struct checker *checker,
				  UNUSED const struct builtin_variable *variable,
				  const struct ast_node *name, const struct ast_node *keys)
{
	int64_t index = constant_index(checker, name, keys);

	if ((uint64_t)index < arch_host()->registers_size / sizeof(uint64_t)) {
		struct expr *expr = new_expr(checker, name->loc, EXPR_USER_REGISTER,
					     builtin_typedef(checker, "uint64_t"));

		expr->integer = index * sizeof(uint64_t);
		return expr;
	}

	struct d_symbol *other =
		library_inline(checker, arena_printf(checker->arena, "__ureg_%" PRIu64, index));

	if (other)
		return expand_inline(checker, other, name->loc, NULL);
	return fail(checker, name->loc, "D_UNKNOWN", "%s has no register number %" PRId64,
		    arch_host()->name, index);
}

static struct expr *from_library(struct checker *checker,
				 UNUSED const struct builtin_variable *variable,
				 const struct ast_node *name, const struct ast_node *keys)
{
	struct d_symbol *symbol = library_inline(checker, name->name);

	if (symbol)
		return expand_inline(checker, symbol, name->loc, keys ? &keys->list : NULL);
	return fail(checker, name->loc, "D_IDENT_UNDEF",
		    "%s is in the library, which nolibs leaves out", name->name);
}

/* In DTrace this one is a true pointer, so scripts may keep it or trace it. */
static struct expr *current_cpu(struct checker *checker, const struct builtin_variable *variable,
				const struct ast_node *name, const struct ast_node *keys)
{
	struct expr *expr = from_library(checker, variable, name, keys);

	if (!notes_of(expr)->translation)
		return expr;

	struct translation translation = *notes_of(expr)->translation;

	translation.in_scratch = true;
	return new_translation(checker, name->loc, translation);
}

static struct expr *topology(struct checker *checker, const struct builtin_variable *variable,
			     UNUSED const struct ast_node *name, const struct ast_node *keys)
{
	struct expr *cpu =
		check_condition(checker, keys->list.items[0], "D_PROTO_ARG", "a CPU's number");

	return variable->number ? cpu_node(checker, cpu) : cpu_package(checker, cpu);
}

static const struct builtin_variable variables[] = {
	{ "pid", plain, BUILTIN_PID, "pid_t" },
	{ "tid", plain, BUILTIN_TID, "pid_t" },
	{ "uid", plain, BUILTIN_UID, "uid_t" },
	{ "gid", plain, BUILTIN_GID, "gid_t" },
	{ "cpu", plain, BUILTIN_CPU, "processorid_t" },
	{ "cgroup", plain, BUILTIN_CGROUP, "uint64_t", .yields = true },
	{ "cgrouppath", plain, BUILTIN_CGROUPPATH, .yields = true },
	{ "containerid", plain, BUILTIN_CONTAINERID, .yields = true },
	{ "poduid", plain, BUILTIN_PODUID, .yields = true },
	{ "inscope", scope_test, BUILTIN_IN_SCOPE, .yields = true },
	{ "anyscope", scope_test, BUILTIN_ANY_SCOPE, .yields = true },
	{ "errno", plain, BUILTIN_ERRNO, "int32_t" },
	{ "timestamp", plain, BUILTIN_TIMESTAMP, "uint64_t" },
	{ "vtimestamp", plain, BUILTIN_VTIMESTAMP, "uint64_t" },
	{ "walltimestamp", plain, BUILTIN_WALLTIMESTAMP, "int64_t" },
	{ "id", plain, BUILTIN_ID, "uint_t" },
	{ "epid", plain, BUILTIN_EPID, "uint64_t" },
	{ "caller", plain, BUILTIN_CALLER, "uintptr_t" },
	{ "ucaller", plain, BUILTIN_UCALLER, "uint64_t" },
	{ "stackdepth", plain, BUILTIN_STACKDEPTH, "uint32_t" },
	{ "ustackdepth", plain, BUILTIN_USTACKDEPTH, "uint32_t" },
	{ "execname", plain, BUILTIN_EXECNAME },
	{ "execargs", plain, BUILTIN_EXECARGS },
	{ "probeprov", plain, BUILTIN_PROBEPROV },
	{ "probemod", plain, BUILTIN_PROBEMOD },
	{ "probefunc", plain, BUILTIN_PROBEFUNC },
	{ "probename", plain, BUILTIN_PROBENAME },
	{ "arg0", raw_argument, 0 },
	{ "arg1", raw_argument, 1 },
	{ "arg2", raw_argument, 2 },
	{ "arg3", raw_argument, 3 },
	{ "arg4", raw_argument, 4 },
	{ "arg5", raw_argument, 5 },
	{ "arg6", raw_argument, 6 },
	{ "arg7", raw_argument, 7 },
	{ "arg8", raw_argument, 8 },
	{ "arg9", raw_argument, 9 },
	{ "args", typed_argument, .takes_keys = true },
	{ "uregs", user_register, .takes_keys = true },
	{ "curthread", current_thread },
	{ "NULL", null },
	{ "ppid", from_library },
	{ "curpsinfo", from_library },
	{ "curlwpsinfo", from_library },
	{ "fds", from_library, .takes_keys = true },
	{ "curcpu", current_cpu },
	{ "__page_size", page_size },
	{ "__in_pid_namespace", in_pid_namespace },
	{ "__prints_text", option_test, PRINTS_TEXT },
	{ "__prints_wide", option_test, PRINTS_WIDE },
	{ "__prints_stacks", option_test, PRINTS_STACKS },
	{ "__has_scope", option_test, HAS_SCOPE },
	{ "__has_goroutine", in_goroutine },
	{ "__cpu_package", topology, 0, .takes_keys = true },
	{ "__cpu_node", topology, 1, .takes_keys = true },
};

const struct builtin_variable *find_builtin_variable(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (!strcmp(variables[i].name, name))
			return &variables[i];
	return NULL;
}

bool builtin_takes_keys(const struct builtin_variable *variable)
{
	return variable->takes_keys;
}

bool builtin_yields(const struct builtin_variable *variable)
{
	return variable->yields;
}

struct expr *check_builtin_variable(struct checker *checker,
				    const struct builtin_variable *variable,
				    const struct ast_node *name, const struct ast_node *keys)
{
	if (variable->takes_keys && !keys)
		return fail(checker, name->loc, "D_IDENT_BADREF",
			    "%s cannot be used without an index", name->name);
	return variable->check(checker, variable, name, keys);
}

void offer_builtin_variables(struct suggestion *suggestion)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		suggestion_offer(suggestion, variables[i].name);
}
