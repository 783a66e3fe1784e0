/* A tree as text or JSON, with only the calls that were asked for and those that led to them. */
#include <inttypes.h>

#include "base/errno_name.h"
#include "base/json.h"
#include "command/calls/calls.h"

/* Without a type, an int is told from a long by its upper half. */
static int64_t result_of(const struct tree_node *node)
{
	int size = node->function->result_size;

	if (size == UNKNOWN_RESULT)
		return node->result >> 32 ? (int64_t)node->result : (int32_t)node->result;

	unsigned spare = 64 - 8 * size;

	return node->function->is_unsigned ? (int64_t)(node->result << spare >> spare)
					   : (int64_t)(node->result << spare) >> spare;
}

static bool has_result(const struct tree_node *node)
{
	return node->has_result && node->function->result_size;
}

static bool has_failed(const struct tree_node *node)
{
	return has_result(node) && is_error_value(result_of(node));
}

static bool is_wanted(const struct calls_settings *settings, const struct tree_node *node)
{
	if (settings->slower && (!node->ended || node->ended - node->began < settings->slower))
		return false;
	return !settings->only_failed ||
	       (has_failed(node) && (!settings->error || result_of(node) == settings->error));
}

/* Going backwards, a call's ancestors are the next ones that are less deep. */
static bool *choose_nodes(const struct calls_settings *settings, const struct call_tree *tree)
{
	bool *is_shown = xcalloc(tree->nodes.count, sizeof(*is_shown));
	unsigned leads_below = 0;

	for (size_t i = tree->nodes.count; i--;) {
		const struct tree_node *node = &tree->nodes.items[i];

		is_shown[i] = node->depth < leads_below || is_wanted(settings, node);
		if (is_shown[i])
			leads_below = node->depth;
	}
	return is_shown;
}

/* In a program, a negative number seldom means an errno. */
static void print_result(struct text *out, const struct tree_node *node, bool in_kernel)
{
	int64_t result = result_of(node);
	const char *error = has_failed(node) && in_kernel ? errno_name((int)-result) : NULL;

	text_puts(out, node->function->result_size == UNKNOWN_RESULT ? " =? " : " = ");
	if (error)
		text_printf(out, "-%s", error);
	else if (result >= INT32_MIN && result <= UINT32_MAX)
		text_printf(out, "%" PRId64, result);
	else
		text_printf(out, "%#" PRIx64, (uint64_t)result);
}

static void print_node(struct text *out, const struct calls_trace *trace,
		       const struct tree_node *node)
{
	if (node->ended)
		text_printf(out, "%12.3f us  ", (double)(node->ended - node->began) / 1000);
	else
		text_printf(out, "%15s  ", "?");
	text_repeat(out, ' ', 2 * (size_t)node->depth);
	text_printf(out, "%s()", node->function->name);
	if (has_result(node))
		print_result(out, node, trace->inspection.inspected.kernel);
	text_puts(out, node->hides_calls ? " ...\n" : "\n");
}

static void write_node(struct json *json, const struct tree_node *node)
{
	json_open_object(json, NULL);
	json_unsigned(json, "depth", node->depth);
	json_string(json, "function", node->function->name);
	if (*node->function->module)
		json_string(json, "module", node->function->module);
	json_unsigned(json, "timestamp", node->began);
	if (node->ended)
		json_unsigned(json, "duration", node->ended - node->began);
	if (has_result(node))
		json_signed(json,
			    node->function->result_size == UNKNOWN_RESULT ? "register" : "result",
			    result_of(node));
	json_bool(json, "opened", !node->hides_calls);
	json_close(json);
}

static void write_tree(const struct call_tree *tree, const bool *is_shown)
{
	CLEANUP(text_free) struct text out = { 0 };
	struct json json = { &out };

	json_open_line(&json, "tree");
	json_signed(&json, "tid", tree->thread);
	json_string(&json, "execname", tree->program);
	json_unsigned(&json, "omitted", tree->omitted);
	json_open_array(&json, "calls");
	for (size_t i = 0; i < tree->nodes.count; i++) {
		if (is_shown[i])
			write_node(&json, &tree->nodes.items[i]);
	}
	json_close(&json);
	json_close(&json);
	json_flush(&json, stdout);
}

static void print_tree(const struct calls_trace *trace, const struct call_tree *tree,
		       const bool *is_shown)
{
	CLEANUP(text_free) struct text out = { 0 };

	text_printf(&out, "%sin thread %" PRId64 " (%s)\n", trace->printed ? "\n" : "",
		    tree->thread, tree->program);
	for (size_t i = 0; i < tree->nodes.count; i++) {
		if (is_shown[i])
			print_node(&out, trace, &tree->nodes.items[i]);
	}
	if (tree->omitted)
		text_printf(&out, "and %" PRIu64 " more calls; --limit raises the limit\n",
			    tree->omitted);
	print_escaped(&out);
}

bool calls_print(struct calls_trace *trace, const struct call_tree *tree)
{
	AUTO_FREE bool *is_shown = choose_nodes(&trace->settings, tree);

	vec_for_each(node, &tree->nodes)
		trace->has_hidden_calls |= node->hides_calls;
	if (!is_shown[0]) {
		trace->unexamined += tree->omitted;
		return false;
	}
	if (trace->inspection.session.options.oformat == OUTPUT_JSON)
		write_tree(tree, is_shown);
	else
		print_tree(trace, tree, is_shown);
	return true;
}
