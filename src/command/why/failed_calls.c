#include "command/why/failed_calls.h"

enum {
	MAX_PLACES = 1024
};

void failed_call_free(struct failed_call *failed)
{
	call_clear(&failed->call);
	free(failed->program);
	free(failed->stack);
	trail_free(&failed->trail);
	*failed = (struct failed_call){ 0 };
}

void failed_calls_free(struct failed_calls *calls)
{
	map_for_each(entry, &calls->by_place) {
		failed_call_free(entry->value);
		free(entry->value);
	}
	map_free(&calls->by_place);
	call_printer_free(&calls->printer);
}

static int compare_ranks(const struct failed_call *a, const struct failed_call *b)
{
	return b->is_chosen - a->is_chosen
		       ?: a->is_routine - b->is_routine
		       ?: (a->call.ended < b->call.ended) - (a->call.ended > b->call.ended);
}

static void forget_the_least(struct failed_calls *calls)
{
	const struct map_entry *least = calls->by_place.entries.items;

	map_for_each(entry, &calls->by_place) {
		if (compare_ranks(entry->value, least->value) > 0)
			least = entry;
	}
	failed_call_free(least->value);
	free(map_remove(&calls->by_place, least->key, least->key_size));
	calls->forgotten++;
}

/* A routine failure must not take the place of a real one that the same code met before. */
void failed_calls_add(struct failed_calls *calls, struct failed_call *failed)
{
	const struct syscall_signature *signature =
		call_signature(&calls->printer, failed->call.name);
	CLEANUP(text_free) struct text arguments = { 0 };

	call_print_arguments(&arguments, signature, &failed->call, 0, signature->count);
	failed->is_routine = failure_is_routine(failed, text_string(&arguments));

	AUTO_FREE char *place = xasprintf("%s %d %d %d\n%s", failed->call.name, failed->error,
					  !failed->report, failed->is_routine, failed->stack);
	struct failed_call *known = map_get_string(&calls->by_place, place);

	if (!known && calls->by_place.entries.count == MAX_PLACES)
		forget_the_least(calls);
	if (!known) {
		known = xcalloc(1, sizeof(*known));
		map_put_string(&calls->by_place, place, known);
	}
	failed->count = 1 + (known->run == failed->run ? known->count : 0);
	failed->is_chosen = known->is_chosen;
	failed->is_explained = known->is_explained;
	failed_call_free(known);
	*known = *failed;
	*failed = (struct failed_call){ 0 };
}

static int compare_pointers(const void *left, const void *right)
{
	return compare_ranks(*(struct failed_call *const *)left,
			     *(struct failed_call *const *)right);
}

void failed_calls_rank(const struct failed_calls *calls, failed_call_list *ranked)
{
	map_for_each(entry, &calls->by_place)
		vec_push(ranked, entry->value);
	vec_sort(ranked, compare_pointers);
}
