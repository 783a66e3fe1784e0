#include "session/relay.h"

#include <inttypes.h>

#include "output/notices.h"
#include "session/module_loads.h"

static struct relay *relay_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct relay, sink);
}

static struct error *change_table(struct names *names, const struct action *action,
				  const void *payload)
{
	struct agg_table *table = action->aggregations.items[0]->table;
	int64_t operand = action->fields.count ? field_integer(action->fields.items, payload) : 0;

	if (action->kind == ACTION_CLEAR) {
		agg_table_clear(table);
	} else if (action->kind == ACTION_TRUNC) {
		if (operand)
			names_merge_rows(names, table);
		agg_table_truncate(table, operand);
	} else if (action->kind == ACTION_DENORMALIZE) {
		table->divisor = 1;
	} else if (operand > 0) {
		table->divisor = operand;
	} else {
		return error_new("cannot normalize @%s by %" PRId64, table->aggregation->name,
				 operand);
	}
	return NULL;
}

static struct error *on_flush(struct sink *sink)
{
	struct sink *next = relay_of(sink)->next;

	return next->flush ? next->flush(next) : NULL;
}

static struct error *on_action(struct sink *sink, const struct firing *firing, struct record record)
{
	struct relay *relay = relay_of(sink);

	relay->keeps_firing = module_loads_take(relay->session, record);
	if (relay->keeps_firing)
		return NULL;
	TRY(relay->next->action(relay->next, firing, record));
	if (!record.action->aggregations.count || record.action->kind == ACTION_PRINTA)
		return NULL;

	struct error *refusal = change_table(&relay->session->names, record.action, record.payload);
	struct error *error = refusal ? on_flush(sink) : NULL; /* to keep the order of the lines */

	error_report(refusal);
	return error;
}

static void on_end(struct sink *sink)
{
	struct sink *next = relay_of(sink)->next;

	if (next->end && !relay_of(sink)->keeps_firing)
		next->end(next);
}

static void on_fault(struct sink *sink, const struct firing *firing, const struct fault *fault)
{
	struct relay *relay = relay_of(sink);

	if (relay->metrics)
		metrics_count_fault(relay->metrics);
	if (relay->next->fault)
		relay->next->fault(relay->next, firing, fault);
	else
		notice_fault(firing, fault);
}

static void on_drops(struct sink *sink, const struct drops *drops)
{
	struct relay *relay = relay_of(sink);

	if (relay->metrics)
		metrics_count_drops(relay->metrics, drops);
	if (relay->next->drops)
		relay->next->drops(relay->next, drops);
	else
		notice_drops(&relay->session->options, drops);
}

struct error *relay_publish(struct relay *relay, uint64_t time, bool is_last)
{
	if (relay->metrics)
		TRY(metrics_write(relay->metrics));
	if (relay->listener)
		listener_answer(relay->listener, time, is_last);
	return NULL;
}

static struct error *on_totals(struct sink *sink, uint64_t time)
{
	return relay_publish(relay_of(sink), time, false);
}

static void on_ready(struct sink *sink)
{
	struct sink *next = relay_of(sink)->next;

	error_report(error_wrap(module_loads_watch(relay_of(sink)->session), "warning"));
	if (next->ready)
		next->ready(next);
}

static struct error *on_targets_ended(struct sink *sink)
{
	return relay_of(sink)->next->targets_ended(relay_of(sink)->next);
}

struct relay relay_create(struct sink *next, struct session *session)
{
	return (struct relay){ { on_action, on_end, on_fault, on_drops, on_flush, on_totals,
				 on_ready, next->targets_ended ? on_targets_ended : NULL },
			       next,
			       session };
}
