#include "command/why/verdict.h"

enum {
	MAX_REPLAYS = 1 << 12
};

/* A call at its deciding test. */
struct test_state {
	const struct watched_call *call;
	const struct branch_watch *watch; /* NULL if it has no values to show */
	size_t event;
};

static void forget_replays(struct verdict_cache *cache)
{
	map_for_each(entry, &cache->replays) {
		vec_free((return_cause_list *)entry->value);
		free(entry->value);
	}
	map_free(&cache->replays);
}

void verdict_cache_free(struct verdict_cache *cache)
{
	forget_replays(cache);
	map_free(&cache->verdicts);
	arena_free(&cache->arena);
}

static void put_word(struct text *key, uint64_t word)
{
	text_append(key, &word, sizeof(word));
}

void verdict_replay(struct verdict_cache *cache, const struct trail_entry *seen,
		    return_cause_list *causes)
{
	const struct watched_call *call = seen->call;
	const struct call_ending *ending = call->ending;
	bool is_own_return =
		ending->kind == ENDING_RETURN && ending->insn.function == call->traced->function;
	CLEANUP(text_free) struct text key = { 0 };

	if (call->is_too_long)
		return;
	put_word(&key, (uintptr_t)ending);
	put_word(&key, seen->value);
	vec_for_each(event, &call->events)
		put_word(&key, (uintptr_t)event->node + event->direction);
	if (cache->replays.entries.count == MAX_REPLAYS)
		forget_replays(cache);

	return_cause_list **known =
		(return_cause_list **)map_slot(&cache->replays, key.bytes, key.length);

	if (!*known) {
		*known = xcalloc(1, sizeof(**known));
		analysis_explain(call->traced->analysis, call->events.items, call->events.count,
				 is_own_return ? ending->insn.node : NULL, seen->value, *known);
	}
	vec_for_each(cause, *known)
		vec_push(causes, *cause);
}

static struct test_state test_state_of(const struct watched_call *call,
				       const struct return_cause *cause)
{
	if (!call || !cause_is_a_test(cause))
		return (struct test_state){ call };

	const struct branch_watch *watch = traced_watch(call->traced, cause->test);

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

const struct verdict *verdict_of(struct verdict_cache *cache, const struct why_plan *plan,
				 const struct traced_function *traced,
				 const struct watched_call *call, const struct return_cause *cause)
{
	const struct seen_callee *callee = call ? watched_call_callee(call, cause->outcome) : NULL;
	struct call_details details = { callee ? callee->name : NULL,
					candidates_in(test_state_of(call, cause)) };
	CLEANUP(text_free) struct text key = { 0 };
	CLEANUP(text_free) struct text words = { 0 };

	put_word(&key, (uintptr_t)cause->outcome);
	put_word(&key, (uintptr_t)cause->test.node + cause->test.direction);
	put_word(&key, details.candidates);
	text_puts(&key, details.callee ?: "");

	void **slot = map_slot(&cache->verdicts, key.bytes, key.length);

	if (!*slot) {
		why_print_cause(&words, plan, traced, cause, &details);
		*slot = ARENA_NEW(&cache->arena, struct verdict,
				  arena_strdup(&cache->arena, text_string(&words)),
				  why_cause_position(traced, cause, details.candidates));
	}
	return *slot;
}

void verdict_print_values(struct text *out, const struct watched_call *call,
			  const struct return_cause *cause)
{
	struct test_state test = test_state_of(call, cause);
	uint32_t candidates = candidates_in(test);
	uint64_t value;

	if (!test.watch)
		return;
	vec_for_each(watched, &test.watch->watched_values) {
		if (watched->style >= STYLE_RESULT ||
		    (candidates && !(watched->tests & candidates)))
			continue;
		text_printf(out, "%s%s=", out->length ? " " : "", watched->name);
		if (find_sample(&test, watched, &value))
			watched_value_print(out, watched, value);
		else
			text_printf(out, "<%s>",
				    watched->absence
					    ?: watched->kept_at ? "optimised out"
								: "unreadable");
	}
}

int64_t verdict_tested_error(const struct watched_call *call, const struct return_cause *cause)
{
	struct test_state test = test_state_of(call, cause);
	uint64_t value;

	if (!test.watch)
		return 0;
	vec_for_each(watched, &test.watch->watched_values) {
		if (watched->style == STYLE_RESULT && find_sample(&test, watched, &value) &&
		    is_error_value((int64_t)watched_value_number(watched, value).bits))
			return (int64_t)watched_value_number(watched, value).bits;
	}
	return 0;
}
