/* Puts each thread's records together into a tree. */
#include <errno.h>
#include <inttypes.h>

#include "command/calls/calls.h"
#include "output/notices.h"

enum {
	MAX_NESTING = 1 << 12
};

static struct calls_trace *trace_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct calls_trace, sink);
}

static void push(struct calls_trace *trace, struct call_tree *tree, struct open_call call)
{
	struct called_function *function = call.node.function;
	bool is_shown = tree->open.count <= trace->settings.depth;

	call.node.depth = tree->open.count;
	call.node.hides_calls =
		!trace->uses_bulk && call.node.depth < trace->settings.depth &&
		(function->state != CALLS_SEEN || function->since > call.node.began) &&
		function_makes_calls(function);
	if (call.node.hides_calls && !function->state)
		function->state = CALLS_REQUESTED;
	call.index = is_shown && tree->nodes.count < trace->settings.limit ? tree->nodes.count
									   : SIZE_MAX;
	tree->omitted += is_shown && call.index == SIZE_MAX;
	if (call.index != SIZE_MAX)
		vec_push(&tree->nodes, call.node);
	if (tree->open.count < MAX_NESTING)
		vec_push(&tree->open, call);
}

/* Ends the call at `level`. What it went on to by tail calls ends with it; anything else is lost.
 */
static void close_from(struct call_tree *tree, size_t level, uint64_t now, struct record record)
{
	bool has_returned = true;

	for (size_t i = level; i < tree->open.count; i++) {
		const struct open_call *call = &tree->open.items[i];

		has_returned &= i == level || (call->site && call->site->exit);
		if (!has_returned || call->index == SIZE_MAX)
			continue;
		tree->nodes.items[call->index].ended = now;
		tree->nodes.items[call->index].has_result = record_field(record, "value");
		tree->nodes.items[call->index].result = record_integer(record, "value");
	}
	tree->open.count = level;
}

static void end_tree(struct calls_trace *trace, struct call_tree *tree)
{
	uint64_t most = trace->settings.count;

	trace->seen++;
	if (!most || trace->printed < most)
		trace->printed += calls_print(trace, tree);
	if (most && trace->printed == most && trace->is_running)
		tracer_stop(trace->inspection.session.tracer);
	map_remove(&trace->trees, &tree->thread, sizeof(tree->thread));
	vec_free(&tree->nodes);
	vec_free(&tree->open);
	free(tree->program);
	free(tree);
}

void calls_finish(struct calls_trace *trace)
{
	trace->is_running = false;
	trace->has_endless_tree =
		trace->trees.entries.count &&
		(!trace->settings.count || trace->printed < trace->settings.count);
	while (trace->trees.entries.count)
		end_tree(trace, trace->trees.entries.items->value);
}

static void begin_tree(struct calls_trace *trace, const struct firing *firing, struct record record)
{
	struct call_tree *tree = xcalloc(1, sizeof(*tree));
	const struct code_function *root =
		trace->inspection.match.functions.items[record_integer(record, "root")];

	tree->thread = record_integer(record, "tid");
	tree->program = xstrdup(record_bytes(record, "program"));
	*map_slot(&trace->trees, &tree->thread, sizeof(tree->thread)) = tree;
	push(trace, tree,
	     (struct open_call){ { function_of_code(trace, root), .began = firing->timestamp },
				 .stack = UINT64_MAX });
}

/* A command may have ended before its libraries' addresses could be read. Its names remain. */
static const struct code_function *code_named(struct inspected_program *inspected, const char *name)
{
	const char *mark = strchr(name, '`');
	const struct code_function *code = NULL;

	vec_for_each(each, &inspected->files) {
		const struct symbol *symbol =
			mark && !strncmp(each->module->name, name, mark - name) &&
					!each->module->name[mark - name]
				? symbol_named(each->module->symbols, mark + 1)
				: NULL;

		if (symbol)
			error_free(code_module_function(each->module, symbol, &code));
	}
	return code;
}

static const struct code_function *code_at(struct inspected_program *inspected, uint64_t address,
					   const char *name)
{
	const struct code_function *code = NULL;
	uint64_t in_file;

	if (inspected->kernel)
		return kernel_code_function_at(inspected->kernel, address);
	inspected_program_refresh(inspected);

	struct code_module *module = inspected_program_module_at(inspected, address, &in_file);

	if (module)
		error_free(code_module_function_around(module, in_file, &code));
	return code ?: code_named(inspected, name);
}

static struct called_function *target_of(struct calls_trace *trace, const struct field *target,
					 struct record record)
{
	uint64_t address = record_integer(record, "address");
	const char *name = names_describe(&trace->inspection.session.names, target->type,
					  field_bytes(target, record.payload));
	AUTO_FREE char *key = xasprintf("%" PRIx64 " %s", address, name);
	struct called_function *function = map_get_string(&trace->targets, key);

	if (function)
		return function;

	const struct code_function *code = code_at(&trace->inspection.inspected, address, name);

	function = code ? function_of_code(trace, code) : function_named(trace, "", name);
	map_put_string(&trace->targets, key, function);
	return function;
}

static struct called_function *callee_of(struct calls_trace *trace, const struct insn_ref *call)
{
	void **known = map_slot(&trace->targets, (const void *)&call->node, sizeof(void *));
	CLEANUP(text_free) struct text name = { 0 };

	if (*known)
		return *known;

	const struct code_function *code =
		inspected_program_callee(&trace->inspection.inspected, call);

	if (code)
		return *known = function_of_code(trace, code);
	if (call->node->target_name)
		text_puts(&name, call->node->target_name);
	else if (call->node->instruction.is_indirect)
		text_puts(&name, "(a pointer)");
	else
		code_address_print(call->function->module, call->node->instruction.target, &name);
	return *known = function_named(trace, "", text_string(&name));
}

/*
 * The caller is the innermost open call above this stack pointer, and those below were left without
 * a return. If it is another function, one that is not opened lies between them, or this is a
 * signal or an interrupt. Returns whether it is the site's.
 */
static bool unwind_to_caller(struct call_tree *tree, const struct insn_ref *site, uint64_t stack)
{
	size_t level = tree->open.count - 1;

	while (level && tree->open.items[level].stack < stack + !site->node->exit)
		level--;
	if (tree->open.items[level].node.function->code != site->function)
		return false;
	tree->open.count = level + 1;
	return true;
}

static void take_call(struct calls_trace *trace, struct call_tree *tree,
		      const struct firing *firing, struct record record)
{
	const struct insn_ref *site = calls_site(trace, firing->probe_id, false);
	uint64_t stack = record_integer(record, "stack");
	const struct field *target = record_field(record, "target");

	if (!unwind_to_caller(tree, site, stack))
		return;
	push(trace, tree,
	     (struct open_call){
		     { target ? target_of(trace, target, record) : callee_of(trace, site),
		       .began = firing->timestamp },
		     .site = site->node,
		     .stack = site->node->exit ? vec_last(&tree->open).stack : stack });
}

/* The instruction after a call may be reached in other ways too, as by a longjmp(). */
static void take_return(struct calls_trace *trace, struct call_tree *tree,
			const struct firing *firing, struct record record)
{
	const struct insn_ref *site = calls_site(trace, firing->probe_id, true);

	for (size_t level = tree->open.count; --level;) {
		if (tree->open.items[level].site == site->node &&
		    tree->open.items[level].stack == (uint64_t)record_integer(record, "stack"))
			return close_from(tree, level, firing->timestamp, record);
	}
	unwind_to_caller(tree, site, record_integer(record, "stack"));
}

/* The root has probes of both kinds, which fire in either order. */
static void take_bulk(struct calls_trace *trace, struct call_tree *tree,
		      const struct firing *firing, struct record record)
{
	struct called_function *function =
		function_named(trace, firing->probe->module, firing->probe->function);
	bool is_root = tree->nodes.count == 1 &&
		       !strcmp(function->name, tree->nodes.items->function->code->symbol->name) &&
		       !tree->has_met_root;

	if (record_field(record, "enters")) {
		tree->has_met_root = true;
		if (!is_root)
			push(trace, tree,
			     (struct open_call){ { function, .began = firing->timestamp } });
		return;
	}
	for (size_t level = tree->open.count; --level;) {
		if (tree->open.items[level].node.function == function)
			return close_from(tree, level, firing->timestamp, record);
	}
}

static struct error *take_record(struct sink *sink, const struct firing *firing,
				 struct record record)
{
	struct calls_trace *trace = trace_of(sink);
	int64_t thread = record_integer(record, "tid");
	struct call_tree *tree = map_get(&trace->trees, &thread, sizeof(thread));

	if (record_field(record, "root")) {
		if (tree)
			end_tree(trace, tree);
		begin_tree(trace, firing, record);
	} else if (!tree) {
		return NULL;
	} else if (record_field(record, "ends")) {
		close_from(tree, 0, record_field(record, "value") ? firing->timestamp : 0, record);
		end_tree(trace, tree);
	} else if (record_field(record, "returns")) {
		take_return(trace, tree, firing, record);
	} else {
		(record_field(record, "stack") ? take_call : take_bulk)(trace, tree, firing,
									record);
	}
	return NULL;
}

/* In bulk, the kernel skips every function that a probe or an interrupt in one calls. */
static void take_drops(struct sink *sink, const struct drops *drops)
{
	struct calls_trace *trace = trace_of(sink);

	if (drops->kind != DROP_MISSED || !trace->uses_bulk)
		notice_drops(&trace->inspection.session.options, drops);
}

static struct error *flush(struct sink *sink)
{
	struct calls_trace *trace = trace_of(sink);
	const struct session *session = &trace->inspection.session;

	if (fflush(stdout))
		return error_system(errno, "cannot write the output");
	if (trace->is_running && !trace->has_failed_to_open &&
	    !tracer_has_stopped(session->tracer) &&
	    (!session->target || process_exists(session->target->pid)))
		calls_open_requested(trace);
	return NULL;
}

static void begin(struct sink *sink)
{
	struct calls_trace *trace = trace_of(sink);

	calls_settle(trace, 0);
	trace->is_running = true;
	if (!trace->inspection.session.command)
		notice("waiting for calls of %s; press Ctrl-C to stop", trace->settings.name);
}

struct sink calls_sink(void)
{
	return (struct sink){
		.action = take_record, .drops = take_drops, .flush = flush, .ready = begin
	};
}
