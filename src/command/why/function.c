/* dowse why FUNCTION: explains each of its calls that fails, and counts them. */
#include <inttypes.h>

#include "command/why/investigation.h"
#include "command/why/report.h"
#include "command/why/request.h"
#include "record/agg_table.h"

struct function_inquiry {
	struct investigation investigation;
	struct why_report report; /* of the last run */
	uint64_t last_failure;    /* its timestamp; the next failing call is taken to begin later */
	bool is_unfinished;       /* the last failure's chain; with --repeat, any of this run's */
};

static struct function_inquiry *inquiry_of(struct investigation *investigation)
{
	return CONTAINER_OF(investigation, struct function_inquiry, investigation);
}

static void inquiry_free(struct function_inquiry *inquiry)
{
	investigation_free(&inquiry->investigation);
	report_free(&inquiry->report);
}

static void warn_of_inlined_copies(const struct code_function *function)
{
	inlined_list copies = { 0 };

	function_find_inlined(function, &copies);
	vec_for_each(copy, &copies) {
		const char *host = copy->entry.function->symbol->name;

		if (!same_stem(host, function->symbol->name)) {
			notice("%s is also inlined, as into %s; what is decided in "
			       "those copies is not seen",
			       copy->entry.inlined, host);
			return;
		}
	}
}

/* An inlined function has no return value, so follow the functions that it was inlined into. */
static struct error *make_plan(struct why_request *request)
{
	struct inspection *inspection = &request->inspection;
	const function_list *functions = &inspection->match.functions;
	const char *asked = inspection->name.function, *host = functions->items[0]->symbol->name;

	request->settings.name = asked ?: host;
	request->settings.names_each =
		inspection->match.is_inlined || (asked && strpbrk(asked, "*?["));
	request->settings.scope = request->settings.most_runs && !inspection->all_processes
					  ? "wanted"
					  : inspection_scope(inspection);
	/* In a program, -1 seldom means EPERM. */
	if (!request->settings.has_value && !functions->items[0]->module->is_kernel)
		request->settings.plain = -1;
	if (inspection->match.is_inlined) {
		request->settings.name =
			functions->count == 1
				? host
				: arena_printf(&request->plan.arena, "a caller of %s", asked);
		notice("%s exists only inlined, so this is about %s%s", asked, host,
		       functions->count > 1 ? " and its other callers" : "");
	} else {
		warn_of_inlined_copies(functions->items[0]);
	}
	return plan_add_roots(&request->plan, functions);
}

static void count_failure(struct function_inquiry *inquiry, struct trail *trail,
			  struct record record)
{
	struct investigation *investigation = &inquiry->investigation;
	const struct trail_entry *failure = &vec_last(&trail->entries);
	const struct traced_function *traced = failure->call->traced;
	const struct field *stack = record_field(record, "callers");
	CLEANUP(chain_free) struct chain chain = { 0 };
	struct chain_builder builder = investigation_builder(investigation, trail, &chain);
	struct recorded_stack callers = { 0 };

	if (stack)
		callers = (struct recorded_stack){ stack->type, field_bytes(stack, record.payload),
						   stack->size,
						   failure->call->ending->kind == ENDING_RETURN,
						   investigation->plan->settings->frames };
	trail->began = MAX(inquiry->last_failure, investigation->run_began);
	chain_build(&builder, (struct chain_step){ STEP_RETURN,
						   { traced->function },
						   failure->value,
						   trail->entries.count });
	report_add(&inquiry->report, traced, &chain, &callers);
	inquiry->last_failure = failure->timestamp;
	inquiry->is_unfinished = chain.is_unfinished || (inquiry->is_unfinished &&
							 investigation->plan->settings->most_runs);
}

static void take_failure(struct investigation *investigation, struct trail *trail,
			 struct record record)
{
	struct function_inquiry *inquiry = inquiry_of(investigation);
	const struct watched_call *call = vec_last(&trail->entries).call;
	uint64_t limit = investigation->plan->settings->count;

	if (!(call->state & CALL_SUBORDINATE) && (!limit || inquiry->report.failures < limit))
		count_failure(inquiry, trail, record);
	if (limit && inquiry->report.failures == limit &&
	    !(inquiry->is_unfinished && investigation->plan->settings->most_runs))
		tracer_stop(investigation->inspection->session.tracer);
	if (!call->traced->is_callee) {
		struct trail over =
			trails_remove(&investigation->trails, record_integer(record, "tid"));

		trail_free(&over);
	}
}

static bool review(struct investigation *investigation, UNUSED bool has_ended)
{
	if (inquiry_of(investigation)->is_unfinished)
		investigation_find_modules(investigation);
	return inquiry_of(investigation)->is_unfinished;
}

static void begin_run(struct investigation *investigation)
{
	report_free(&inquiry_of(investigation)->report);
	inquiry_of(investigation)->is_unfinished = false;
}

/* In the last run, of the functions that are reported under a name, or of all. */
static uint64_t counted(const struct investigation *investigation, const char *name, int64_t kind)
{
	const struct aggregation *counts =
		investigation->inspection->session.program->aggregations.items[0];
	uint64_t total = 0;

	vec_for_each(traced, &investigation->plan->traced) {
		int64_t key[] = { (int64_t)investigation->runs - 1, (int64_t)(*traced)->number,
				  kind };
		const struct agg_row *row = map_get(&counts->table->rows, key, sizeof(key));

		if (row && (!name || !strcmp(name, (*traced)->name)))
			total += aggregation_result(counts, row->value);
	}
	return total;
}

static void conclude(struct function_inquiry *inquiry)
{
	const struct investigation *investigation = &inquiry->investigation;
	const struct why_settings *settings = investigation->plan->settings;
	struct session *session = &investigation->inspection->session;
	uint64_t calls = counted(investigation, NULL, COUNT_CALLS),
		 unseen = counted(investigation, NULL, COUNT_UNSEEN);
	CLEANUP(text_free) struct text wanted = { 0 };

	vec_for_each(traced, &investigation->plan->traced)
		(*traced)->calls = counted(investigation, (*traced)->name, COUNT_CALLS) +
				   counted(investigation, (*traced)->name, COUNT_UNSEEN);
	why_print_wanted(&wanted, settings);
	if (session->options.oformat == OUTPUT_JSON)
		report_print_json(&inquiry->report, &session->names);
	else
		report_print(&inquiry->report, settings, &session->names);
	fflush(stdout);
	if (!calls && !unseen)
		notice("no call of %s was seen", settings->name);
	else if (!inquiry->report.failures && calls)
		notice("%s did not return %s in %" PRIu64 " call%s", settings->name,
		       text_string(&wanted), calls, calls == 1 ? "" : "s");
	if (unseen)
		notice("%" PRIu64 " call%s of %s ended in a tail call through a "
		       "pointer or to code with no symbol, whose result cannot be seen",
		       unseen, unseen == 1 ? "" : "s", settings->name);
	investigation_advise(investigation, inquiry->is_unfinished);
}

static struct error *trace(struct why_request *request, int *status)
{
	static const struct investigation_ops ops = { NULL, take_failure, review, begin_run };
	CLEANUP(inquiry_free)
	struct function_inquiry inquiry = {
		{ .ops = &ops, .inspection = &request->inspection, .plan = &request->plan }
	};

	TRY(investigation_open(&inquiry.investigation));
	if (request->settings.most_runs)
		TRY(session_add_family(&request->inspection.session));
	TRY(investigation_run(&inquiry.investigation, status));
	conclude(&inquiry);
	return NULL;
}

struct error *why_function(struct why_request *request, int *status)
{
	bool as_json = request->inspection.session.options.oformat == OUTPUT_JSON;
	CLEANUP(text_free) struct text out = { 0 };

	if (request->settings.most_runs && !request->inspection.inspected.kernel)
		return error_usage("--repeat is for the kernel's functions; in a program, --depth "
				   "follows an error in one run");
	if (!request->is_static)
		request->plan.catalog = request->inspection.session.catalog;
	TRY(make_plan(request));
	if (as_json)
		print_json_start("why");
	if (!request->is_static)
		return trace(request, status);
	if (as_json)
		why_print_plan_json(&request->plan);
	else
		why_print_plan(&out, &request->plan);
	print_escaped(&out);
	return NULL;
}
