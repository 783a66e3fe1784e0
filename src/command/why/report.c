#include "command/why/report.h"

#include <inttypes.h>

#include "base/json.h"

enum {
	MAX_DISTINCT = 4096,
	SHOWN_VALUES = 5,
	SHOWN_STACKS = 3,
};

struct tally_entry {
	uint64_t count;
	size_t order;
	const char *text;
	struct recorded_stack callers;
};

struct tally {
	struct map entries;
	uint64_t total;
};

struct group_level {
	const char *decision;
	struct tally values;
};

struct group {
	struct tally_entry rank; /* first, so that groups sort as entries do */
	const struct traced_function *traced;
	int64_t value;
	VEC(struct group_level) levels;
	struct tally stacks;
};

/* NULL once there are too many different ones. */
static struct tally_entry *tally_add(struct arena *arena, struct tally *tally, const void *key,
				     size_t size, uint64_t count)
{
	struct tally_entry *entry = map_get(&tally->entries, key, size);

	tally->total += count;
	if (!entry && tally->entries.entries.count < MAX_DISTINCT) {
		entry = ARENA_NEW(arena, struct tally_entry, .order = tally->entries.entries.count);
		*map_slot(&tally->entries, key, size) = entry;
		entry->text = vec_last(&tally->entries.entries).key;
	}
	if (entry)
		entry->count += count;
	return entry;
}

static struct group *group_of(struct why_report *report, const struct traced_function *traced,
			      const struct chain *chain)
{
	int64_t value = chain->levels.items->value;
	CLEANUP(text_free) struct text key = { 0 };

	text_append(&key, &value, sizeof(value));
	text_append(&key, traced->name, strlen(traced->name) + 1);
	vec_for_each(level, &chain->levels)
		text_append(&key, level->decision, strlen(level->decision) + 1);

	void **slot = map_slot(&report->groups, key.bytes, key.length);

	if (*slot)
		return *slot;

	struct group *group = ARENA_NEW(&report->arena, struct group,
					{ .order = report->groups.entries.count }, traced, value);

	vec_for_each(level, &chain->levels)
		vec_push_in(&report->arena, &group->levels,
			    (struct group_level){ arena_strdup(&report->arena, level->decision) });
	return *slot = group;
}

void report_add(struct why_report *report, const struct traced_function *traced,
		const struct chain *chain, const struct recorded_stack *callers)
{
	struct group *group = group_of(report, traced, chain);

	report->failures++;
	group->rank.count++;
	for (size_t i = 0; i < chain->levels.count; i++) {
		const char *values = chain->levels.items[i].values;

		if (*values)
			tally_add(&report->arena, &group->levels.items[i].values, values,
				  strlen(values), 1);
	}
	if (!callers->bytes)
		return;

	struct tally_entry *stack =
		tally_add(&report->arena, &group->stacks, callers->bytes, callers->size, 1);

	if (stack && stack->count == 1) {
		stack->callers = *callers;
		stack->callers.bytes = arena_copy(&report->arena, callers->bytes, callers->size);
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct tally_entry *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->count < b->count) - (a->count > b->count)
		       ?: (a->order > b->order) - (a->order < b->order);
}

typedef VEC(struct tally_entry *) entry_list;

static entry_list sorted(struct arena *arena, const struct map *map)
{
	entry_list list = { 0 };

	map_for_each(entry, map)
		vec_push_in(arena, &list, entry->value);
	vec_sort(&list, compare_entries);
	return list;
}

static const char *times(uint64_t count)
{
	return count == 1 ? "time" : "times";
}

static void print_values(struct text *out, struct arena *arena, const char *indent,
			 const struct tally *tally)
{
	entry_list list = sorted(arena, &tally->entries);
	uint64_t rest = tally->total;

	for (size_t i = 0; i < MIN(list.count, SHOWN_VALUES); i++) {
		const struct tally_entry *entry = list.items[i];

		text_printf(out, "%s%s", indent, entry->text);
		if (list.count > 1)
			text_printf(out, "  (%" PRIu64 " %s)", entry->count, times(entry->count));
		text_putc(out, '\n');
		rest -= entry->count;
	}
	if (rest)
		text_printf(out, "%sand other values (%" PRIu64 " %s)\n", indent, rest,
			    times(rest));
}

/* Stacks that differ only in the function's own frame are one. */
static entry_list named_stacks(struct arena *arena, const struct tally *recorded,
			       struct names *names)
{
	struct tally named = { 0 };

	map_for_each(each, &recorded->entries) {
		const struct tally_entry *entry = each->value;
		const char *lines =
			names_describe(names, entry->callers.type, entry->callers.bytes);

		if (entry->callers.starts_inside)
			lines = strchrnul(lines, '\n');
		lines += *lines == '\n';

		const char *end = lines;

		for (size_t i = 0; i < entry->callers.shown && *end; i++)
			end = strchrnul(end + 1, '\n');
		if (end > lines)
			tally_add(arena, &named, lines, end - lines, entry->count);
	}

	entry_list list = sorted(arena, &named.entries);

	vec_for_each(entry, &list)
		(*entry)->text = arena_strdup(arena, (*entry)->text);
	map_free(&named.entries);
	return list;
}

static void print_stacks(struct text *out, struct arena *arena, const struct tally *recorded,
			 struct names *names)
{
	entry_list list = named_stacks(arena, recorded, names);

	for (size_t i = 0; i < MIN(list.count, SHOWN_STACKS); i++) {
		text_puts(out, "  called from");
		if (list.count > 1)
			text_printf(out, " (%" PRIu64 " %s)", list.items[i]->count,
				    times(list.items[i]->count));
		text_putc(out, '\n');
		text_put_indented(out, "    ", list.items[i]->text);
	}
	if (list.count > SHOWN_STACKS)
		text_printf(out, "  and from %zu more\n", list.count - SHOWN_STACKS);
}

void report_print(struct why_report *report, const struct why_settings *settings,
		  struct names *names)
{
	CLEANUP(text_free) struct text out = { 0 };
	entry_list groups = sorted(&report->arena, &report->groups);

	vec_for_each(rank, &groups) {
		const struct group *group = CONTAINER_OF(*rank, struct group, rank);
		const char *indent = "";

		text_printf(&out, "%s%s returned ", rank == groups.items ? "" : "\n",
			    group->traced->name);
		why_print_value(&out, settings, group->value);
		text_printf(&out, " %" PRIu64 " %s of %" PRIu64 "\n", group->rank.count,
			    times(group->rank.count), group->traced->calls);
		vec_for_each(level, &group->levels) {
			indent = arena_printf(&report->arena, "%s  ", indent);
			text_put_indented(&out, indent, level->decision);
			print_values(&out, &report->arena, indent, &level->values);
		}
		print_stacks(&out, &report->arena, &group->stacks, names);
		print_escaped(&out);
	}
}

static void put_tally(struct json *json, const char *key, entry_list list)
{
	json_open_array(json, key);
	vec_for_each(entry, &list) {
		json_open_object(json, NULL);
		json_unsigned(json, "count", (*entry)->count);
		json_lines(json, "lines", (*entry)->text);
		json_close(json);
	}
	json_close(json);
}

void report_print_json(struct why_report *report, struct names *names)
{
	CLEANUP(text_free) struct text out = { 0 };
	entry_list groups = sorted(&report->arena, &report->groups);
	struct json json = { &out };

	vec_for_each(rank, &groups) {
		const struct group *group = CONTAINER_OF(*rank, struct group, rank);

		json_open_line(&json, "failure");
		json_string(&json, "function", group->traced->name);
		json_signed(&json, "value", group->value);
		json_unsigned(&json, "count", group->rank.count);
		json_unsigned(&json, "calls", group->traced->calls);
		json_open_array(&json, "levels");
		vec_for_each(level, &group->levels) {
			json_open_object(&json, NULL);
			json_lines(&json, "decision", level->decision);
			put_tally(&json, "values", sorted(&report->arena, &level->values.entries));
			json_close(&json);
		}
		json_close(&json);
		put_tally(&json, "callers", named_stacks(&report->arena, &group->stacks, names));
		json_close(&json);
		json_flush(&json, stdout);
	}
}

void report_free(struct why_report *report)
{
	map_for_each(entry, &report->groups) {
		struct group *group = entry->value;

		vec_for_each(level, &group->levels)
			map_free(&level->values.entries);
		map_free(&group->stacks.entries);
	}
	map_free(&report->groups);
	arena_free(&report->arena);
	report->failures = 0;
}
