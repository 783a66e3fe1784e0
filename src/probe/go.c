#include "probe/go.h"

#include "abi/fault.h"
#include "flow/go_signature.h"
#include "flow/select.h"
#include "probe/local_type.h"

bool function_is_go(const struct code_function *function)
{
	return go_call_of(function).convention != GO_NONE;
}

static void signatures_destroy(void *signatures)
{
	map_free(signatures);
}

static const struct go_signature *signature_of(struct catalog *catalog,
					       const struct code_function *function)
{
	struct catalog_state *state = catalog_state(catalog, signatures_destroy);

	if (!state->value)
		state->value = arena_alloc(&catalog->arena, sizeof(struct map));
	state->destroy = signatures_destroy;

	void **slot = map_slot(state->value, &function, sizeof(function));

	return *slot ?: (*slot = go_signature_read(&catalog->arena, function));
}

/* The integer registers come first. How many results lie on the stack, only DWARF can tell. */
static struct location word_location(const struct go_call *call, size_t index, bool is_result)
{
	size_t registers = call->convention == GO_REGISTERS ? call->abi->integer_count : 0;
	unsigned word = call->file->address_size;

	if (index < registers)
		return (struct location){ LOCATION_VALUE,
					  .base = condition_register_offset(
						  call->abi->integers[index]),
					  .index = NO_REGISTER };
	if (is_result || call->convention == GO_IN_DOUBT)
		return (struct location){ LOCATION_FAULT, .offset = FAULT_GO_CONVENTION };
	return (struct location){
		LOCATION_MEMORY, SPACE_USER,  (int64_t)(1 + index - registers) * word,
		arch_host()->sp, NO_REGISTER, .size = word
	};
}

void go_place_arguments(struct catalog *catalog, struct site *site, bool is_return)
{
	struct go_call call = go_call_of(site->insn->function);

	if (!call.convention || (is_return && site->insn->node->exit != EXIT_RETURN))
		return;

	struct location *words = arena_array(&catalog->arena, MAX_PROBE_ARGUMENTS, sizeof(*words));

	words[0] = site->arguments[0];
	for (size_t i = is_return; i < MAX_PROBE_ARGUMENTS; i++)
		words[i] = word_location(&call, i - is_return, is_return);
	site->arguments = words;
	site->argument_count = MAX_PROBE_ARGUMENTS;
}

static struct error *explain_no_signature(const struct code_function *function)
{
	struct go_call call = go_call_of(function);
	const char *name = function->symbol->name;

	if (!elf_file_go_runtime(call.file)->is_known)
		return error_new("%s has no table of functions from Go 1.18 or later",
				 call.file->path);
	if (call.function.is_assembly)
		return error_new("%s is written in Go's assembly, which has no types", name);
	return error_new("%s has no DWARF for %s; arg0, arg1 and so on give Go's words",
			 call.file->path, name);
}

struct error *go_arguments(struct catalog *catalog, const struct code_function *function,
			   bool at_return, struct typed_arguments *arguments)
{
	const struct go_signature *signature = signature_of(catalog, function);

	if (!signature)
		return explain_no_signature(function);
	if (!at_return && !signature->is_complete)
		return error_new("Go's DWARF omits a parameter of %s that has no name; read the "
				 "others by their names",
				 function->symbol->name);
	*arguments = (struct typed_arguments){ at_return, { type_integer(sizeof(int64_t), true) } };
	vec_for_each(parameter, at_return ? &signature->results : &signature->parameters) {
		if (arguments->count == MAX_PROBE_ARGUMENTS)
			break;
		TRY(local_d_type(catalog->types, function->module, &parameter->local,
				 &arguments->types[arguments->count]));
		arguments->words[arguments->count++] = ARGUMENT_BY_NAME;
	}
	return NULL;
}

/* Assembly may run with anything in the register, so it has no goroutine. */
static void find_goid(const struct code_function *function, struct go_value *value)
{
	struct go_call call = go_call_of(function);

	if (call.function.is_assembly || (call.function.id && call.convention != GO_REGISTERS))
		return;
	value->type = type_integer(sizeof(int64_t), true);
	if (!call.abi || !(call.abi->abi0_has_g || elf_file_go_runtime(call.file)->wrapper_id) ||
	    !go_goid_offset(call.file)) {
		value->absence = "known only in 64-bit programs of Go 1.18 or later, and so not";
		return;
	}
	location_expr_push(&value->expr, TERM_REGISTER, call.abi->g_register);
	location_expr_apply(&value->expr, OPERATION_ADD, (int64_t)go_goid_offset(call.file));
	location_expr_push(&value->expr, TERM_LOAD, sizeof(int64_t));
}

/* A variable as one instruction has it. */
struct go_variable {
	struct local_variable local;
	const struct go_parameter *parameter; /* if the calling convention places it */
	bool is_on_heap;                      /* `local` is a pointer to it */
};

static const struct go_parameter *parameter_named(const go_parameter_list *list, const char *name)
{
	vec_for_each(parameter, list) {
		if (!strcmp(parameter->local.name, name))
			return parameter;
	}
	return NULL;
}

static const struct go_parameter *find_passed(struct catalog *catalog, const struct probe *probe,
					      const struct insn_ref *insn, const char *name)
{
	const struct go_signature *signature = signature_of(catalog, insn->function);
	const struct go_parameter *found = NULL;

	if (!signature || insn->inlined)
		return NULL;
	if (!strncmp(name, "args[", strlen("args["))) {
		bool at_return = !strcmp(probe->name.name, "return");
		const go_parameter_list *list =
			at_return ? &signature->results : &signature->parameters;
		size_t index = strtoul(name + strlen("args["), NULL, 10) - at_return;

		return index < list->count ? &list->items[index] : NULL;
	}
	if (insn->node <= function_entry_insn(insn->function).node)
		found = parameter_named(&signature->parameters, name);
	return found || !insn->node->exit ? found : parameter_named(&signature->results, name);
}

/* Go's DWARF calls a variable that has moved to the heap &NAME. */
static bool find_variable(struct catalog *catalog, const struct probe *probe,
			  const struct insn_ref *insn, const char *name,
			  struct go_variable *variable)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	local_list locals = { 0 };

	variable->parameter = find_passed(catalog, probe, insn, name);
	if (variable->parameter) {
		variable->local = variable->parameter->local;
		return true;
	}
	locals_at(&arena, insn, &locals);
	vec_for_each(local, &locals) {
		bool is_on_heap = *local->name == '&';

		if (strcmp(local->name + is_on_heap, name) ||
		    (variable->local.name &&
		     (!is_on_heap || local->frame != variable->local.frame)))
			continue;
		variable->local = *local;
		variable->is_on_heap = is_on_heap;
	}
	return variable->local.name;
}

static const char *locate_on_heap(const struct go_variable *variable, const struct insn_ref *insn,
				  uint64_t offset, struct location_expr *expr)
{
	bool is_address = false;
	const char *absence = local_locate(&variable->local, insn, expr, &is_address);

	if (is_address)
		location_expr_push(expr, TERM_LOAD, insn->function->module->decoder->word_size);
	location_expr_apply(expr, OPERATION_ADD, (int64_t)offset);
	return absence;
}

static const char *locate(const struct go_variable *variable, const struct insn_ref *insn,
			  struct byte_range part, struct location_expr *expr, bool *is_address)
{
	const struct go_parameter *parameter = variable->parameter;

	if (parameter && !parameter->local.is_parameter)
		return insn->node->exit == EXIT_RETURN
			       ? go_parameter_locate(parameter, insn, part, expr, is_address)
			       : "not yet computed by the tail call";
	if (parameter && (parameter->place || parameter->pieces.count))
		return go_parameter_locate(parameter, insn, part, expr, is_address);

	/* Go's locations often outlast a value, and the results have taken the registers by now. */
	if (insn->node->exit && !parameter)
		return "no longer kept (save it at the entry)";
	*is_address = variable->is_on_heap;
	return variable->is_on_heap
		       ? locate_on_heap(variable, insn, part.offset, expr)
		       : local_locate_part(&variable->local, insn, part, expr, is_address);
}

static void find_part(const struct go_variable *variable, const struct insn_ref *insn,
		      const char *range, bool wants_address, struct go_value *value)
{
	char *end;
	struct byte_range part = { strtoull(range, &end, 10) };
	bool is_address = false;

	part.size = strtoull(end + 1, NULL, 10);
	value->type = type_integer(sizeof(uint64_t), false);
	value->absence = locate(variable, insn, part, &value->expr, &is_address);
	if (wants_address && !is_address)
		value->absence = value->absence ?: "not in memory";
	if (is_address && insn->function->module->decoder->word_size < sizeof(uint64_t))
		location_expr_apply(&value->expr, OPERATION_AND, UINT32_MAX);
	if (is_address && !wants_address)
		location_expr_push(&value->expr, TERM_LOAD, (int64_t)part.size);
}

void go_value_named(struct catalog *catalog, const struct probe *probe, const struct insn_ref *insn,
		    const char *name, struct go_value *value)
{
	const char *start = name + (*name == '&'), *at = strchrnul(name, '@');
	struct go_variable variable = { 0 };

	if (!strncmp(start, "local.", strlen("local.")))
		start += strlen("local.");

	AUTO_FREE char *own = xasprintf("%.*s", (int)(at - start), start);

	*value = (struct go_value){ 0 };
	if (!strcmp(name, NAMED_GOID) || !find_variable(catalog, probe, insn, own, &variable)) {
		if (!strcmp(name, NAMED_GOID) || !strcmp(name, "goid"))
			find_goid(insn->function, value);
	} else if (*at) {
		find_part(&variable, insn, at + 1, *name == '&', value);
	} else {
		error_report(local_d_type(catalog->types, insn->function->module, &variable.local,
					  &value->type));
		if (variable.is_on_heap && value->type->kind == TYPE_POINTER)
			value->type = value->type->target;
		value->is_whole = true;
		location_expr_push(&value->expr, TERM_CONSTANT, 0);
	}
}
