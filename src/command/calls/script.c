/* The probes of dowse calls. `self->root` is the frame of the root's call that is being traced. */
#include "command/calls/calls.h"
#include "probe/kernel.h"
#include "probe/provider/fbt.h"

enum {
	FIRST_KERNEL_PROBES = 300 /* each takes a grace period to remove */
};

static const char declarations[] = "self uint64_t root; self uint32_t link;\n";

static const char bulk_clauses[] =
	"rawfbt:::entry /self->root/ { __record(tid = tid, enters = 1); }\n"
	"rawfbt:::return /self->root/ { __record(tid = tid, leaves = 1, value = arg1); }\n";

static void define_register(struct probing *probing, const struct probe *probe, const char *name,
			    int number)
{
	struct location_expr expr = { 0 };

	location_expr_push(&expr, TERM_REGISTER, number);
	insn_probe_define(probing->catalog, probe, name, &expr);
}

const struct insn_ref *calls_site(const struct calls_trace *trace, uint32_t probe, bool is_after)
{
	uint32_t key[] = { probe, is_after };

	return map_get(&trace->sites, key, sizeof(key));
}

static const struct probe *probe_for(struct calls_trace *trace, const struct insn_ref *call,
				     bool is_after)
{
	struct insn_ref insn = { call->function, is_after ? call->node->next : call->node };
	const struct probe *probe = probing_probe(&trace->probing, &insn, false);
	uint32_t key[] = { probe->id, is_after };

	*map_slot(&trace->sites, key, sizeof(key)) = arena_copy(&trace->arena, call, sizeof(*call));
	define_register(&trace->probing, probe, "dowse_stack",
			call->function->module->decoder->stack_register);
	return probe;
}

/* Probes that share a clause can share a program and a link, which are slow to remove. */
static void add_to_clause(struct map *clauses, const char *body, const struct probe *probe)
{
	struct text **probes = (struct text **)map_slot(clauses, body, strlen(body));

	*probes = *probes ?: xcalloc(1, sizeof(**probes));
	text_printf(*probes, "%s%s:::%s", (*probes)->length ? ", " : "", probe->name.provider,
		    probe->name.name);
}

static void write_clauses(struct text *out, struct map *clauses)
{
	map_for_each(clause, clauses) {
		text_printf(out, "%s %s", text_string(clause->value), (const char *)clause->key);
		text_free(clause->value);
		free(clause->value);
	}
	map_free(clauses);
}

/* One instruction may follow a call and be the next, so the returns come first. */
static void write_opened(struct calls_trace *trace)
{
	write_clauses(&trace->probing.script, &trace->return_clauses);
	write_clauses(&trace->probing.script, &trace->call_clauses);
}

static void write_return(struct calls_trace *trace, const struct insn_ref *call)
{
	const struct code_module *module = call->function->module;

	if (call->node->exit || !call->node->next ||
	    cfg_node_hazard(call->node->next, module->is_live))
		return;

	const struct probe *probe = probe_for(trace, call, true);

	define_register(&trace->probing, probe, "dowse_result", module->decoder->result_register);
	add_to_clause(&trace->return_clauses,
		      "/self->root/ { __record(tid = tid, returns = 1, stack = dowse_stack, "
		      "value = dowse_result); }\n",
		      probe);
}

static void write_call(struct calls_trace *trace, const struct insn_ref *call)
{
	const struct instruction *instruction = &call->node->instruction;
	const struct probe *probe = probe_for(trace, call, false);
	CLEANUP(text_free) struct text body = { 0 };
	struct location_expr target = { 0 };

	text_printf(&body, "/%sself->root/ { __record(tid = tid, stack = dowse_stack",
		    instruction->is_conditional ? "taken && " : "");
	if (instruction->is_indirect && !call->node->target_name &&
	    location_expr_push_operand(&target, &instruction->left)) {
		insn_probe_define(trace->probing.catalog, probe, "dowse_target", &target);
		text_printf(&body, ", address = dowse_target, target = %s(dowse_target)",
			    call->function->module->is_live ? "func" : "ufunc");
	}
	text_puts(&body, "); }\n");
	add_to_clause(&trace->call_clauses, text_string(&body), probe);
}

static void open_function(struct calls_trace *trace, const struct code_function *code)
{
	vec_for_each(node, &code->cfg->nodes) {
		struct insn_ref call = { code, node };

		if (!cfg_node_calls(node))
			continue;
		if (cfg_node_hazard(node, code->module->is_live)) {
			trace->unprobed++;
			continue;
		}
		write_return(trace, &call);
		write_call(trace, &call);
	}
}

static size_t probes_to_open(const struct code_function *code)
{
	size_t count = 0;

	vec_for_each(node, &code->cfg->nodes)
		count += cfg_node_calls(node) ? 2 : 0;
	return count;
}

/* Returns whether it had room. */
static bool try_opening(struct calls_trace *trace, struct called_function *function, size_t budget)
{
	const struct code_function *code = function->code;
	bool is_possible = code && !(code->module->is_live && fbt_is_unsafe(code->symbol->name)) &&
			   trace->probe_count + probes_to_open(code) <= budget;

	function->state = is_possible ? CALLS_REQUESTED : CALLS_UNSEEN;
	if (is_possible) {
		open_function(trace, code);
		trace->probe_count += probes_to_open(code);
	}
	return is_possible;
}

struct queued_function {
	struct called_function *function;
	unsigned depth;
};

/* Half of the limit is kept for the functions that turn out to run. */
static void open_breadth_first(struct calls_trace *trace)
{
	struct inspection *inspection = &trace->inspection;
	uint64_t limit = inspection->session.options.instlimit;
	size_t budget = MIN(limit / 2, inspection->inspected.kernel ? FIRST_KERNEL_PROBES : limit);
	AUTO_VEC VEC(struct queued_function) queue = { 0 };

	vec_for_each(root, &inspection->match.functions)
		vec_push(&queue, (struct queued_function){ function_of_code(trace, *root) });
	for (size_t i = 0; i < queue.count; i++) {
		struct queued_function next = queue.items[i];

		if (next.function->state || next.depth == trace->settings.depth ||
		    !try_opening(trace, next.function, next.depth ? budget : limit))
			continue;
		vec_for_each(node, &next.function->code->cfg->nodes) {
			struct insn_ref call = { next.function->code, node };
			const struct code_function *callee =
				cfg_node_calls(node)
					? inspected_program_callee(&inspection->inspected, &call)
					: NULL;

			if (callee)
				vec_push(&queue,
					 (struct queued_function){ function_of_code(trace, callee),
								   next.depth + 1 });
		}
	}
}

/*
 * A longjmp() or an exception may have left the traced call. A frame that is no deeper shows that,
 * though among several roots an equal one may be a tail call. So does a change of its return
 * address.
 */
static struct error *write_entry(struct calls_trace *trace, size_t index)
{
	const struct code_function *root = trace->inspection.match.functions.items[index];
	struct insn_ref entry = function_entry_insn(root);
	const char *obstacle = function_probe_obstacle(root);
	const char *link = !root->module->is_live && root->module->decoder->return_address_size
				   ? "*(uint32_t *)copyin(self->root, 4)"
				   : "0";

	if (obstacle)
		return error_new("%s cannot be probed: %s", root->symbol->name, obstacle);
	probing_describe(&trace->probing, probing_probe(&trace->probing, &entry, false));
	text_printf(
		&trace->probing.script,
		"/(%s) && (!self->root || dowse_frame + %d > self->root || self->link != %s) && "
		"(\n%s\n)/ { self->root = dowse_frame; self->link = %s; "
		"__record(tid = tid, root = %zu, program = execname); }\n",
		inspection_scope(&trace->inspection) ?: "pid != $pid",
		trace->inspection.match.functions.count == 1, link,
		trace->settings.condition ?: "1", link, index);
	return NULL;
}

static void write_endings(struct calls_trace *trace, const struct code_function *root)
{
	call_ending_list endings = { 0 };

	find_endings(&trace->arena, &trace->inspection.inspected, root, &endings);
	vec_for_each(ending, &endings) {
		probing_describe(&trace->probing, probing_ending(&trace->probing, ending));
		text_printf(&trace->probing.script,
			    "/%sself->root == dowse_frame/ { self->root = 0; "
			    "__record(tid = tid, ends = 1%s); }\n",
			    ending_is_conditional(ending) ? "taken && " : "",
			    ending->kind == ENDING_UNSEEN ? "" : ", value = dowse_result");
	}
}

struct error *calls_write_script(struct calls_trace *trace)
{
	struct inspection *inspection = &trace->inspection;
	struct session *session = &inspection->session;

	/* A module that is not loaded is beyond the bulk, and a small tree does not need it. */
	trace->uses_bulk = inspection->inspected.kernel && !trace->settings.avoids_bulk &&
			   trace->settings.depth > 1 &&
			   !inspection->match.functions.items[0]->module->is_awaited &&
			   kprobes_attach_in_bulk(session->catalog);
	trace->probing = (struct probing){ session->catalog, inspection->inspected.pid };
	text_puts(&trace->probing.script, declarations);
	for (size_t i = 0; i < inspection->match.functions.count; i++)
		TRY(write_entry(trace, i));
	if (trace->uses_bulk)
		text_puts(&trace->probing.script, bulk_clauses);
	else
		open_breadth_first(trace);
	write_opened(trace);
	vec_for_each(root, &inspection->match.functions)
		write_endings(trace, *root);
	script_expect_clauses(session->script);
	return script_add_text(session->script, "--if", text_string(&trace->probing.script),
			       DESCRIBES_NAME);
}

/* The kernel refuses every probe in a notrace function, and one on a call that it rewrites. */
static void settle_function(struct calls_trace *trace, struct called_function *function,
			    uint64_t now)
{
	size_t calls = 0, refused = 0;

	vec_for_each(node, &function->code->cfg->nodes) {
		calls += cfg_node_calls(node);
		refused += cfg_node_calls(node) && probing_was_refused(&trace->probing, node);
	}
	function->state = CALLS_SEEN;
	function->since = refused && refused == calls ? UINT64_MAX : now;
	trace->unprobed += refused == calls ? 0 : refused;
}

void calls_settle(struct calls_trace *trace, uint64_t now)
{
	map_for_each(entry, &trace->functions) {
		if (((struct called_function *)entry->value)->state == CALLS_REQUESTED)
			settle_function(trace, entry->value, now);
	}
	probing_free(&trace->probing);
}

static struct error *attach_more(struct calls_trace *trace)
{
	struct session *session = &trace->inspection.session;

	if (trace->probing.script.length) {
		TRY(script_add_text(session->script, "calls", text_string(&trace->probing.script),
				    DESCRIBES_NAME));
		TRY(tracer_add_probes(session->tracer));
	}
	calls_settle(trace, tracer_now(session->tracer));
	return NULL;
}

void calls_open_requested(struct calls_trace *trace)
{
	map_for_each(entry, &trace->functions) {
		struct called_function *function = entry->value;

		if (function->state == CALLS_REQUESTED &&
		    !try_opening(trace, function, trace->inspection.session.options.instlimit)) {
			function->state = CALLS_SEEN;
			function->since = UINT64_MAX;
		}
	}
	write_opened(trace);

	struct error *error = attach_more(trace);

	trace->has_failed_to_open = error;
	error_report(error_wrap(error, "warning: no more functions will be opened"));
}
