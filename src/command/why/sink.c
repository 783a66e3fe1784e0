/* Puts records together into calls, and explains each call that failed. */

#include "command/why/trace.h"
#include "engine/tracer.h"
#include "output/names.h"
#include "output/notices.h"

enum {
	MAX_EVENTS = 1 << 14,
	MAX_EXPLANATIONS = 1 << 12,
};

struct call_key {
	uint64_t function, thread, frame;
};

struct value_sample {
	size_t event;
	const struct watched_value *watched;
	uint64_t value;
};

struct seen_callee {
	size_t outcome;
	char *name;
};

struct traced_call {
	struct call_key key;
	int64_t state;
	branch_edge_list events;
	VEC(struct value_sample) samples;
	VEC(struct seen_callee) callees;
	bool is_too_long;
};

/* What one path through a function comes to. */
struct explanation {
	return_cause_list causes;
	struct map words; /* by the candidates among merged tests */
};

/* A callee's failure, kept until its caller returns. */
struct failure {
	int64_t value;
	level_list levels;
};

static void call_destroy(struct traced_call *call)
{
	if (!call)
		return;
	vec_for_each(callee, &call->callees)
		free(callee->name);
	vec_free(&call->callees);
	vec_free(&call->events);
	vec_free(&call->samples);
	free(call);
}

static void failure_destroy(struct failure *failure)
{
	if (!failure)
		return;
	vec_for_each(level, &failure->levels) {
		free(level->decision);
		free(level->values);
	}
	vec_free(&failure->levels);
	free(failure);
}

static void forget_explanations(struct why_sink *self)
{
	map_for_each(entry, &self->explanations) {
		struct explanation *explanation = entry->value;

		vec_free(&explanation->causes);
		map_for_each(words, &explanation->words)
			free(words->value);
		map_free(&explanation->words);
		free(explanation);
	}
	map_free(&self->explanations);
}

static void end_call(struct why_sink *self, const struct call_key *key)
{
	call_destroy(map_remove(&self->calls, key, sizeof(*key)));
}

/* What is left of an earlier call in the same frame, which never returned, is dropped. */
static struct traced_call *open_call(struct why_sink *self, const struct call_key *key,
				     int64_t state)
{
	bool is_first_record = !(state & CALL_NOTED);

	if (is_first_record)
		end_call(self, key);

	struct traced_call **slot =
		(struct traced_call **)map_slot(&self->calls, key, sizeof(*key));

	if (!*slot) {
		*slot = xcalloc(1, sizeof(**slot));
		(*slot)->key = *key;
	}
	(*slot)->state = state;
	return *slot;
}

static const char *callee_of(const struct traced_call *call, const struct traced_function *traced,
			     const struct outcome *outcome)
{
	vec_for_each(callee, &call->callees) {
		if (&traced->analysis->outcomes.items[callee->outcome] == outcome)
			return callee->name;
	}
	return NULL;
}

/* A call at its deciding test. */
struct test_state {
	const struct traced_call *call;
	const struct branch_watch *watch; /* NULL if it has no values to show */
	size_t event;
};

static struct test_state test_state_of(const struct traced_function *traced,
				       const struct traced_call *call,
				       const struct return_cause *cause)
{
	if (!cause || cause->outcome->kind == OUTCOME_CALL)
		return (struct test_state){ call };

	const struct branch_watch *watch = traced_watch(traced, cause->test);

	/* A landing's event is the one after its branch. */
	return (struct test_state){ call, watch, cause->events_seen + (watch && watch->landing) };
}

static bool find_sample(const struct test_state *test, const struct watched_value *watched,
			uint64_t *value)
{
	*value = watched->expr.terms[0].value;
	vec_for_each(sample, &test->call->samples) {
		if (sample->event == test->event && sample->watched == watched) {
			*value = sample->value;
			return true;
		}
	}
	return watched->style == STYLE_ENUMERATOR;
}

static struct c_integer read_name(void *context, const char *name, size_t length)
{
	const struct test_state *test = context;
	uint64_t value;

	vec_for_each(watched, &test->watch->watched_values) {
		if (watched->style != STYLE_REGISTER && !strncmp(watched->name, name, length) &&
		    !watched->name[length] && find_sample(test, watched, &value))
			return watched_value_number(watched, value);
	}
	return (struct c_integer){ 0 };
}

static uint32_t candidates_in(struct test_state test)
{
	return test.watch && test.watch->merged.tests.count
		       ? merged_tests_candidates(&test.watch->merged, read_name, &test)
		       : 0;
}

static const char *words_for(const struct why_sink *self, const struct traced_call *call,
			     struct explanation *explanation, uint32_t candidates)
{
	const struct traced_function *traced = self->meaning->traced;
	void **slot = map_slot(&explanation->words, &candidates, sizeof(candidates));
	struct text words = { 0 };

	if (*slot)
		return *slot;
	vec_for_each(cause, &explanation->causes) {
		text_puts(&words, cause == explanation->causes.items ? "" : "or else\n");
		why_print_cause(&words, self->plan, traced, cause,
				&(struct call_details){ callee_of(call, traced, cause->outcome),
							candidates });
	}
	if (call->is_too_long)
		text_printf(&words, "no verdict: it passed more than %d watched tests\n",
			    MAX_EVENTS);
	else if (!explanation->causes.count)
		text_puts(&words, "no verdict: it took a path that the code does not show, as "
				  "after a fault or an exception\n");
	if (self->plan->settings->whole_path || !explanation->causes.count)
		why_print_path(&words, traced, call->events.items, call->events.count);
	return *slot = text_take(&words);
}

static struct explanation *explain(struct why_sink *self, const struct traced_call *call,
				   int64_t result)
{
	const struct traced_function *traced = self->meaning->traced;
	const struct call_ending *ending = self->meaning->ending;
	bool is_own_return =
		ending->kind == ENDING_RETURN && ending->insn.function == traced->function;
	CLEANUP(text_free) struct text key = { 0 };

	text_printf(&key, "%p %jd %d", (void *)ending, (intmax_t)result, call->is_too_long);
	vec_for_each(event, &call->events)
		text_printf(&key, " %zx.%d", cfg_node_index(traced->function->cfg, event->node),
			    event->direction);
	vec_for_each(callee, &call->callees)
		text_printf(&key, " %zu=%s", callee->outcome, callee->name);

	struct explanation *explanation = map_get(&self->explanations, key.bytes, key.length);

	if (explanation)
		return explanation;
	if (self->explanations.entries.count == MAX_EXPLANATIONS)
		forget_explanations(self);
	explanation = *map_slot(&self->explanations, key.bytes, key.length) =
		xcalloc(1, sizeof(*explanation));
	if (!call->is_too_long)
		analysis_explain(traced->analysis, call->events.items, call->events.count,
				 is_own_return ? ending->insn.node : NULL, result,
				 &explanation->causes);
	return explanation;
}

static char *values_at(const struct test_state *test, uint32_t candidates)
{
	struct text out = { 0 };
	uint64_t value;

	if (!test->watch)
		return text_take(&out);
	vec_for_each(watched, &test->watch->watched_values) {
		if (watched->style == STYLE_ENUMERATOR ||
		    (candidates && !(watched->tests & candidates)))
			continue;
		text_printf(&out, "%s%s=", out.length ? " " : "", watched->name);
		if (find_sample(test, watched, &value))
			watched_value_print(&out, watched, value);
		else
			text_printf(&out, "<%s>",
				    watched->absence
					    ?: watched->kept_at ? "optimised out"
								: "unreadable");
	}
	return text_take(&out);
}

static void add_callee_levels(const struct why_sink *self, const struct traced_call *call,
			      const struct return_cause *cause, struct failure *failure)
{
	const struct traced_function *traced = self->meaning->traced;
	const struct traced_function *callee =
		traced->callees.items[cause->outcome - traced->analysis->outcomes.items];
	struct call_key key = { callee ? callee->number : SIZE_MAX, call->key.thread };
	const struct failure *below = map_get(&self->last_failures, &key, sizeof(key));

	if (!below || below->value != failure->value)
		return;
	/* A recursion that passes an error up is shown once. */
	vec_for_each(level, &below->levels) {
		if (strcmp(level->decision, failure->levels.items[0].decision))
			vec_push(&failure->levels, (struct report_level){ xstrdup(level->decision),
									  xstrdup(level->values) });
	}
	/* A function and its own .part are shown as one level. */
	if (callee && callee != traced && failure->levels.count > 1 &&
	    same_stem(callee->function->symbol->name, traced->function->symbol->name)) {
		free(failure->levels.items[0].decision);
		free(failure->levels.items[0].values);
		memmove(failure->levels.items, failure->levels.items + 1,
			--failure->levels.count * sizeof(struct report_level));
	}
}

static void finish_failure(struct why_sink *self, const struct traced_call *call, int64_t result,
			   const struct recorded_stack *callers)
{
	const struct traced_function *traced = self->meaning->traced;
	struct explanation *explanation = explain(self, call, result);
	const struct return_cause *cause =
		explanation->causes.count == 1 ? explanation->causes.items : NULL;
	struct call_key key = call->key, last_key = { key.function, key.thread };
	struct failure *failure = xcalloc(1, sizeof(*failure));
	struct test_state test = test_state_of(traced, call, cause);
	uint32_t candidates = candidates_in(test);
	uint64_t limit = self->plan->settings->count;

	failure->value = result;
	vec_push(&failure->levels,
		 (struct report_level){ xstrdup(words_for(self, call, explanation, candidates)),
					values_at(&test, candidates) });
	if (cause)
		add_callee_levels(self, call, cause, failure);
	if (!(call->state & CALL_SUBORDINATE) && (!limit || self->report.failures < limit))
		report_add(&self->report, traced, failure->value, &failure->levels, callers);
	if (limit && self->report.failures == limit)
		tracer_stop(self->tracer);
	failure_destroy(map_remove(&self->last_failures, &last_key, sizeof(last_key)));
	if (traced->is_callee)
		*map_slot(&self->last_failures, &last_key, sizeof(last_key)) = failure;
	else
		failure_destroy(failure);
	end_call(self, &key);
}

/* A watch that the kernel refused would otherwise pass for one that never fires. */
static void begin(struct sink *sink)
{
	const struct why_sink *self = CONTAINER_OF(sink, struct why_sink, sink);

	vec_for_each(traced, &self->plan->traced) {
		vec_for_each(watch, &(*traced)->watches) {
			if (probing_was_refused(&self->script->probing, watch->branch.node))
				analysis_unwatch((*traced)->analysis, watch->branch.node);
		}
	}
	if (self->announces)
		notice("watching %s with %zu probes; Ctrl-C prints the report",
		       self->plan->settings->name, self->script->probing.probes.entries.count);
}

static void take_callee(struct traced_call *call, size_t outcome, const char *name)
{
	vec_for_each(callee, &call->callees) {
		if (callee->outcome == outcome) {
			free(callee->name);
			callee->name = xstrdup(name);
			return;
		}
	}
	vec_push(&call->callees, (struct seen_callee){ outcome, xstrdup(name) });
}

static void take_failure(struct why_sink *self, const struct traced_call *call,
			 struct record record)
{
	const struct field *stack = record_field(record, "callers");
	struct recorded_stack callers = { 0 };

	if (stack)
		callers = (struct recorded_stack){ stack->type, field_bytes(stack, record.payload),
						   stack->size,
						   self->meaning->ending->kind == ENDING_RETURN,
						   self->plan->settings->frames };
	finish_failure(self, call, record_integer(record, "value"), &callers);
}

static struct error *take_record(struct sink *sink, UNUSED const struct firing *firing,
				 struct record record)
{
	struct why_sink *self = CONTAINER_OF(sink, struct why_sink, sink);
	const struct record_meaning *meaning = self->meaning =
		&self->script->meanings.items[record_integer(record, "meaning")];
	struct call_key key = { meaning->traced->number, record_integer(record, "tid"),
				record_integer(record, "frame") };
	struct traced_call *call = record_field(record, "state")
					   ? open_call(self, &key, record_integer(record, "state"))
					   : map_get(&self->calls, &key, sizeof(key));

	if (!call)
		return NULL;
	call->is_too_long |= call->events.count == MAX_EVENTS;
	if (meaning->kind == MEANS_EVENT && !call->is_too_long)
		vec_push(&call->events, meaning->watch->branch);
	else if (meaning->kind == MEANS_READING && !call->is_too_long)
		vec_push(&call->samples,
			 (struct value_sample){
				 call->events.count,
				 &meaning->watch->watched_values.items[meaning->index],
				 record_integer(record, "value") });
	else if (meaning->kind == MEANS_CALLEE)
		take_callee(call, meaning->index,
			    names_describe(self->names, record_field(record, "target")->type,
					   record_bytes(record, "target")));
	else if (meaning->kind == MEANS_FAILURE)
		take_failure(self, call, record);
	else if (meaning->kind == MEANS_SUCCESS)
		end_call(self, &key);
	return NULL;
}

/* A watched value behind a bad pointer shows as unreadable. */
static void take_fault(struct sink *sink, const struct firing *firing, const struct fault *fault)
{
	const struct why_script *script = CONTAINER_OF(sink, struct why_sink, sink)->script;

	if (fault->clause >= script->may_fault.count || !script->may_fault.items[fault->clause])
		notice_fault(firing, fault);
}

static void take_drops(struct sink *sink, const struct drops *drops)
{
	struct why_sink *self = CONTAINER_OF(sink, struct why_sink, sink);

	self->has_lost_records = true;
	notice_drops(self->options, drops);
}

void why_sink_init(struct why_sink *sink)
{
	sink->sink = (struct sink){
		.ready = begin, .action = take_record, .fault = take_fault, .drops = take_drops
	};
}

void why_sink_free(struct why_sink *sink)
{
	map_for_each(entry, &sink->calls)
		call_destroy(entry->value);
	map_for_each(entry, &sink->last_failures)
		failure_destroy(entry->value);
	map_free(&sink->calls);
	map_free(&sink->last_failures);
	forget_explanations(sink);
	report_free(&sink->report);
}
