/* Calls in expressions, and the table of subroutines. */
#include <inttypes.h>
#include <signal.h>

#include <linux/perf_event.h>

#include "lang/checker.h"

enum {
	MOST_PARAMETERS = 3
};

struct subroutine {
	struct signature signature;
	enum builtin builtin;
	enum value_type result, parameters[MOST_PARAMETERS];
	enum trace_form form; /* of the result, if it names an address */

	/* Does what the columns cannot say, once the arguments are in place. May be NULL. */
	void (*finish)(struct checker *checker, const struct ast_node *call, struct expr *expr);
};

const struct type *value_type(struct checker *checker, enum value_type type)
{
	switch (type) {
	case VALUE_VOID:
		return type_void();
	case VALUE_CHAR:
		return type_integer(sizeof(char), true);
	case VALUE_INT:
		return int_type();
	case VALUE_UINT16:
		return builtin_typedef(checker, "uint16_t");
	case VALUE_UINT32:
		return builtin_typedef(checker, "uint32_t");
	case VALUE_INT64:
		return builtin_typedef(checker, "int64_t");
	case VALUE_UINT64:
	case VALUE_ADDRESS:
		return builtin_typedef(checker, "uint64_t");
	case VALUE_STRING:
		return string_type(checker);
	case VALUE_POINTER:
	case VALUE_SCRATCH:
		break;
	}
	return kernel_pointer(checker, type_void());
}

bool check_argument_count(struct checker *checker, const struct ast_node *call,
			  const struct signature *signature)
{
	size_t count = call->list.count;
	unsigned bound = count < signature->least ? signature->least : signature->most;

	if (count >= signature->least && count <= signature->most)
		return true;
	fail(checker, call->loc, "D_PROTO_LEN", "%s() takes %s%u argument%s, not %zu", call->name,
	     signature->least == signature->most ? ""
	     : count < bound                     ? "at least "
						 : "at most ",
	     bound, bound == 1 ? "" : "s", count);
	return false;
}

static struct expr *refuse_argument(struct checker *checker, const struct ast_node *call,
				    size_t index, const char *wanted, const char *given)
{
	return fail(checker, call->list.items[index]->loc, "D_PROTO_ARG",
		    "argument %zu of %s() must be %s, not %s", index + 1, call->name, wanted,
		    given);
}

/* A pointer keeps its own type, which says whose memory it leads into. */
static struct expr *pass(struct checker *checker, struct expr *given, enum value_type type)
{
	if (type != VALUE_ADDRESS && type != VALUE_POINTER && type != VALUE_SCRATCH)
		return coerce(checker, given, value_type(checker, type));
	given = decay(checker, given, type == VALUE_POINTER);
	if (type == VALUE_ADDRESS)
		return type_is_scalar(given->type)
			       ? convert(checker, given, value_type(checker, type))
			       : NULL;
	if (type == VALUE_SCRATCH && !notes_of(given)->scratch)
		return NULL;
	return given->type->kind == TYPE_POINTER
		       ? given
		       : coerce(checker, given, value_type(checker, type));
}

struct expr *check_argument(struct checker *checker, const struct ast_node *call, size_t index,
			    enum value_type type)
{
	static const char *const wanted[] = {
		[VALUE_STRING] = "a string",
		[VALUE_ADDRESS] = "an address",
		[VALUE_POINTER] = "a pointer",
		[VALUE_SCRATCH] = "a pointer from alloca() or copyin()",
	};
	struct expr *given = check_expression(checker, call->list.items[index]);

	return pass(checker, given, type)
		       ?: refuse_argument(checker, call, index, wanted[type] ?: "an integer",
					  spell_type_of(checker, given));
}

void note_destructive(struct checker *checker, const struct ast_node *call)
{
	if (checker->clause.speculated)
		fail(checker, call->loc, "D_ACT_SPEC",
		     "%s() cannot follow speculate(): it could not be undone", call->name);
	if (checker->destructive)
		return;
	checker->destructive = call->name;
	checker->destructive_loc = call->loc;
}

static void finish_destructive(struct checker *checker, const struct ast_node *call,
			       UNUSED struct expr *expr)
{
	note_destructive(checker, call);
}

static void finish_stop(struct checker *checker, const struct ast_node *call, struct expr *expr)
{
	add_operand(checker, expr, new_integer(checker, call->loc, int_type(), SIGSTOP));
	note_destructive(checker, call);
}

static void finish_allocation(struct checker *checker, const struct ast_node *call,
			      struct expr *expr)
{
	const struct expr *size = vec_last(&expr->operands);

	notes_of(expr)->scratch = notes_of(expr)->writable = true;
	if (is_constant(size) && (uint64_t)size->integer > checker->options->scratchsize)
		fail(checker, call->loc, "D_ALLOCA_SIZE",
		     "%s() asks for %" PRIu64 " bytes, but scratchsize is %" PRIu64, call->name,
		     size->integer, checker->options->scratchsize);
}

static void require_pointer_to(struct checker *checker, const struct ast_node *call,
			       const struct expr *pointer, const char *tag)
{
	const struct type *target = pointer->type->target;

	if (target->kind != TYPE_VOID &&
	    (target->kind != TYPE_STRUCT || !target->name || strcmp(target->name, tag)))
		refuse_argument(checker, call, 0, arena_printf(checker->arena, "struct %s *", tag),
				spell(checker, pointer->type));
}

static void finish_inet_ntoa6(struct checker *checker, const struct ast_node *call,
			      struct expr *expr)
{
	require_pointer_to(checker, call, expr->operands.items[0], "in6_addr");
	if (expr->operands.count > 1 && !is_constant(expr->operands.items[1]))
		refuse_argument(checker, call, 1, "an integer constant", "a variable");
}

static void finish_d_path(struct checker *checker, const struct ast_node *call, struct expr *expr)
{
	require_pointer_to(checker, call, expr->operands.items[0], "path");
	if (expr->operands.items[0]->type->space == SPACE_USER)
		refuse_argument(checker, call, 0, "the kernel's struct path *",
				"a userland pointer");
}

static void finish_stack(struct checker *checker, const struct ast_node *call, struct expr *expr)
{
	const struct options *options = checker->options;
	bool is_user = expr->builtin != BUILTIN_STACK;
	int64_t frames = is_user ? options->ustackframes : options->stackframes;

	if (options->jstackframes && expr->builtin == BUILTIN_JSTACK)
		frames = (int64_t)options->jstackframes;
	if (expr->operands.count > 1 &&
	    (!is_constant(expr->operands.items[1]) || expr->operands.items[1]->integer < 0))
		fail(checker, call->list.items[1]->loc, "D_USTACK_STRSIZE",
		     "argument 2 of %s() must be an integer constant, 0 or more", call->name);
	if (expr->operands.count) {
		frames =
			is_constant(expr->operands.items[0]) ? expr->operands.items[0]->integer : 0;
		if (frames <= 0)
			fail(checker, call->list.items[0]->loc,
			     is_user ? "D_USTACK_FRAMES" : "D_STACK_SIZE",
			     "the frame count of %s() must be a constant above 0", call->name);
	}
	if (!is_user)
		frames = MIN(frames, PERF_MAX_STACK_DEPTH);
	expr->operands.count = 0;
	expr->type = type_trace(checker->types, is_user ? TRACE_USER_STACK : TRACE_STACK,
				MIN((uint64_t)frames, options->maxframes));
}

static void finish_branches(struct checker *checker, const struct ast_node *call, struct expr *expr)
{
	const struct options *options = checker->options;
	int64_t most = (int64_t)options->branchdepth, depth = most;

	if (expr->operands.count)
		depth = is_constant(expr->operands.items[0]) ? expr->operands.items[0]->integer : 0;
	if (depth <= 0 || depth > most)
		fail(checker, call->loc, "D_BRANCHES_DEPTH",
		     "the depth of branches() must be a constant from 1 to branchdepth, which is "
		     "%d",
		     (int)most);

	/* In the kernel, the newest hardware records are of the probe itself, so keep them all. */
	if (!options->branchin.count &&
	    (options->branchkernel || !checker->session->catalog->target))
		depth = MAX(depth, HARDWARE_RECORDS);
	expr->type =
		type_trace(checker->types, TRACE_BRANCHES, HISTORY_SIZE(depth) / sizeof(uint64_t));
}

static const struct subroutine subroutines[] = {
	{ { "strlen", 1, 1 }, BUILTIN_STRLEN, VALUE_UINT64, { VALUE_STRING } },
	{ { "strjoin", 2, 2 }, BUILTIN_STRJOIN, VALUE_STRING, { VALUE_STRING, VALUE_STRING } },
	{ { "substr", 2, 3 },
	  BUILTIN_SUBSTR,
	  VALUE_STRING,
	  { VALUE_STRING, VALUE_INT, VALUE_INT } },
	{ { "index", 2, 3 }, BUILTIN_INDEX, VALUE_INT, { VALUE_STRING, VALUE_STRING, VALUE_INT } },
	{ { "rindex", 2, 3 },
	  BUILTIN_RINDEX,
	  VALUE_INT,
	  { VALUE_STRING, VALUE_STRING, VALUE_INT } },
	{ { "strchr", 2, 2 }, BUILTIN_STRCHR, VALUE_STRING, { VALUE_STRING, VALUE_CHAR } },
	{ { "strrchr", 2, 2 }, BUILTIN_STRRCHR, VALUE_STRING, { VALUE_STRING, VALUE_CHAR } },
	{ { "strstr", 2, 2 }, BUILTIN_STRSTR, VALUE_STRING, { VALUE_STRING, VALUE_STRING } },
	{ { "strtok", 2, 2 }, BUILTIN_STRTOK, VALUE_STRING, { VALUE_STRING, VALUE_STRING } },
	{ { "basename", 1, 1 }, BUILTIN_BASENAME, VALUE_STRING, { VALUE_STRING } },
	{ { "dirname", 1, 1 }, BUILTIN_DIRNAME, VALUE_STRING, { VALUE_STRING } },
	{ { "cleanpath", 1, 1 }, BUILTIN_CLEANPATH, VALUE_STRING, { VALUE_STRING } },
	{ { "lltostr", 1, 2 }, BUILTIN_LLTOSTR, VALUE_STRING, { VALUE_INT64, VALUE_INT } },
	{ { "strtoll", 1, 2 }, BUILTIN_STRTOLL, VALUE_INT64, { VALUE_STRING, VALUE_INT } },
	{ { "toupper", 1, 1 }, BUILTIN_TOUPPER, VALUE_STRING, { VALUE_STRING } },
	{ { "tolower", 1, 1 }, BUILTIN_TOLOWER, VALUE_STRING, { VALUE_STRING } },

	{ { "inet_ntoa", 1, 1 }, BUILTIN_INET_NTOA, VALUE_STRING, { VALUE_POINTER } },
	{ { "inet_ntoa6", 1, 2 },
	  BUILTIN_INET_NTOA6,
	  VALUE_STRING,
	  { VALUE_POINTER, VALUE_INT },
	  .finish = finish_inet_ntoa6 },
	{ { "inet_ntop", 2, 2 }, BUILTIN_INET_NTOP, VALUE_STRING, { VALUE_INT, VALUE_POINTER } },
	{ { "link_ntop", 2, 2 }, BUILTIN_LINK_NTOP, VALUE_STRING, { VALUE_INT, VALUE_POINTER } },
	{ { "htons", 1, 1 }, BUILTIN_NETWORK_ORDER, VALUE_UINT16, { VALUE_UINT16 } },
	{ { "ntohs", 1, 1 }, BUILTIN_NETWORK_ORDER, VALUE_UINT16, { VALUE_UINT16 } },
	{ { "htonl", 1, 1 }, BUILTIN_NETWORK_ORDER, VALUE_UINT32, { VALUE_UINT32 } },
	{ { "ntohl", 1, 1 }, BUILTIN_NETWORK_ORDER, VALUE_UINT32, { VALUE_UINT32 } },
	{ { "htonll", 1, 1 }, BUILTIN_NETWORK_ORDER, VALUE_UINT64, { VALUE_UINT64 } },
	{ { "ntohll", 1, 1 }, BUILTIN_NETWORK_ORDER, VALUE_UINT64, { VALUE_UINT64 } },

	{ { "alloca", 1, 1 },
	  BUILTIN_ALLOCA,
	  VALUE_SCRATCH,
	  { VALUE_UINT64 },
	  .finish = finish_allocation },
	{ { "bcopy", 3, 3 },
	  BUILTIN_BCOPY,
	  VALUE_VOID,
	  { VALUE_POINTER, VALUE_SCRATCH, VALUE_UINT64 } },
	{ { "copyin", 2, 2 },
	  BUILTIN_COPYIN,
	  VALUE_SCRATCH,
	  { VALUE_ADDRESS, VALUE_UINT64 },
	  .finish = finish_allocation },
	{ { "copyinstr", 1, 2 }, BUILTIN_COPYINSTR, VALUE_STRING, { VALUE_ADDRESS, VALUE_UINT64 } },
	{ { "copyinto", 3, 3 },
	  BUILTIN_COPYINTO,
	  VALUE_VOID,
	  { VALUE_ADDRESS, VALUE_UINT64, VALUE_SCRATCH } },
	{ { "copyout", 3, 3 },
	  BUILTIN_COPYOUT,
	  VALUE_VOID,
	  { VALUE_POINTER, VALUE_ADDRESS, VALUE_UINT64 },
	  .finish = finish_destructive },
	{ { "copyoutstr", 3, 3 },
	  BUILTIN_COPYOUTSTR,
	  VALUE_VOID,
	  { VALUE_STRING, VALUE_ADDRESS, VALUE_UINT64 },
	  .finish = finish_destructive },
	{ { "raise", 1, 1 },
	  BUILTIN_RAISE,
	  VALUE_VOID,
	  { VALUE_INT },
	  .finish = finish_destructive },
	{ { "stop", 0, 0 }, BUILTIN_RAISE, .finish = finish_stop },

	{ { "rand", 0, 0 }, BUILTIN_RAND, VALUE_INT },
	{ { "speculation", 0, 0 }, BUILTIN_SPECULATION, VALUE_INT },
	{ { "__drop_wait", 0, 0 }, BUILTIN_DROP_WAIT, VALUE_INT },
	{ { "__pid_number", 1, 1 }, BUILTIN_PID_NUMBER, VALUE_INT, { VALUE_ADDRESS } },
	{ { "progenyof", 1, 2 }, BUILTIN_PROGENYOF, VALUE_INT, { VALUE_INT, VALUE_ADDRESS } },
	{ { "incgroup", 1, 2 }, BUILTIN_INCGROUP, VALUE_INT, { VALUE_INT64, VALUE_ADDRESS } },
	{ { "__cgroup_inscope", 1, 1 }, BUILTIN_IN_SCOPE, VALUE_INT, { VALUE_ADDRESS } },
	{ { "d_path", 1, 1 },
	  BUILTIN_D_PATH,
	  VALUE_STRING,
	  { VALUE_POINTER },
	  .finish = finish_d_path },

	{ { "stack", 0, 1 }, BUILTIN_STACK, VALUE_VOID, { VALUE_INT64 }, .finish = finish_stack },
	{ { "branches", 0, 1 },
	  BUILTIN_BRANCHES,
	  VALUE_VOID,
	  { VALUE_INT64 },
	  .finish = finish_branches },
	{ { "ustack", 0, 2 },
	  BUILTIN_USTACK,
	  VALUE_VOID,
	  { VALUE_INT64, VALUE_INT64 },
	  .finish = finish_stack },
	{ { "jstack", 0, 2 },
	  BUILTIN_JSTACK,
	  VALUE_VOID,
	  { VALUE_INT64, VALUE_INT64 },
	  .finish = finish_stack },
	{ { "sym", 1, 1 },
	  BUILTIN_KERNEL_NAME,
	  VALUE_VOID,
	  { VALUE_ADDRESS },
	  .form = TRACE_SYMBOL },
	{ { "func", 1, 1 },
	  BUILTIN_KERNEL_NAME,
	  VALUE_VOID,
	  { VALUE_ADDRESS },
	  .form = TRACE_SYMBOL },
	{ { "mod", 1, 1 },
	  BUILTIN_KERNEL_NAME,
	  VALUE_VOID,
	  { VALUE_ADDRESS },
	  .form = TRACE_MODULE },
	{ { "usym", 1, 1 },
	  BUILTIN_USER_NAME,
	  VALUE_VOID,
	  { VALUE_ADDRESS },
	  .form = TRACE_USER_SYMBOL },
	{ { "ufunc", 1, 1 },
	  BUILTIN_USER_NAME,
	  VALUE_VOID,
	  { VALUE_ADDRESS },
	  .form = TRACE_USER_SYMBOL },
	{ { "umod", 1, 1 },
	  BUILTIN_USER_NAME,
	  VALUE_VOID,
	  { VALUE_ADDRESS },
	  .form = TRACE_USER_MODULE },
	{ { "uaddr", 1, 1 },
	  BUILTIN_USER_NAME,
	  VALUE_VOID,
	  { VALUE_ADDRESS },
	  .form = TRACE_USER_ADDRESS },
};

static const struct subroutine *find_subroutine(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(subroutines); i++)
		if (!strcmp(subroutines[i].signature.name, name))
			return &subroutines[i];
	return NULL;
}

const struct signature *find_function(const char *name)
{
	const struct subroutine *subroutine = find_subroutine(name);

	return subroutine ? &subroutine->signature : find_action(name) ?: find_aggregating_function(name);
}

void offer_functions(struct suggestion *suggestion)
{
	for (size_t i = 0; i < ARRAY_SIZE(subroutines); i++)
		suggestion_offer(suggestion, subroutines[i].signature.name);
	offer_naming_functions(suggestion);
	offer_actions(suggestion);
	offer_aggregating_functions(suggestion);
}

static struct expr *call_subroutine(struct checker *checker, const struct ast_node *call,
				    const struct subroutine *subroutine)
{
	const struct type *type = subroutine->form ? type_trace(checker->types, subroutine->form, 1)
						   : value_type(checker, subroutine->result);
	struct expr *expr = new_builtin(checker, call->loc, subroutine->builtin, type);

	for (size_t i = 0; i < call->list.count; i++)
		add_operand(checker, expr,
			    check_argument(checker, call, i, subroutine->parameters[i]));
	if (subroutine->finish && !failed(checker))
		subroutine->finish(checker, call, expr);
	return expr;
}

static struct expr *call_inline(struct checker *checker, const struct ast_node *call)
{
	struct d_symbol *symbol = find_symbol(checker, call->name);

	if (symbol && symbol->parameters && symbol->parameters->kind == DERIVE_FUNCTION)
		return expand_inline(checker, symbol, call->loc, &call->list);

	struct expr *name = check_naming_call(checker, call);

	if (name)
		return name;
	if (symbol || find_builtin_variable(call->name) || strchr(call->name, '`'))
		return fail(checker, call->loc, "D_FUNC_IDENT",
			    "%s is not a function that D can call", call->name);
	return fail(checker, call->loc, "D_FUNC_UNDEF", "there is no function %s%s", call->name,
		    near_symbol(checker, call->name, false));
}

/* An action or an aggregating function gets here only where it cannot stand. */
struct expr *check_call(struct checker *checker, const struct ast_node *call)
{
	const struct signature *signature = find_function(call->name);
	const struct subroutine *subroutine = find_subroutine(call->name);

	if (!signature)
		return call_inline(checker, call);
	if (check_argument_count(checker, call, signature) && subroutine)
		return call_subroutine(checker, call, subroutine);

	struct expr *expr = new_expr(checker, call->loc, EXPR_INTEGER, type_void());

	notes_of(expr)->is_action = find_action(call->name);
	notes_of(expr)->is_aggregating_function = !notes_of(expr)->is_action;
	return expr;
}
