/*
 * Each named entity is described as a list of facts, and entities of one name are compared fact by
 * fact. A fact names other types and does not look into them, so a change is reported once, where
 * it was made. Declarations, linkage and the names of parameters are not facts.
 */
#include "types/btf/diff.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/json.h"
#include "types/btf/header.h"
#include "types/btf/spell.h"

struct fact {
	const char *subject; /* "member a.b", or "" for the whole */
	const char *aspect;  /* "offset" */
	const char *value;
	const char *flat; /* the value with its arrays flattened */
};

struct named_entity {
	uint32_t id;
	bool in_base, matched;
	VEC(struct fact) facts;
};

typedef VEC(struct named_entity) entity_list;

struct duplicate_names {
	entity_list sides[2];
};

struct side {
	struct speller speller;
	struct differ *differ;
	struct map tags; /* by type and component: their texts */
};

struct differ {
	const struct diff_options *options;
	struct side sides[2];
	struct map entities;  /* by title: struct duplicate_names */
	struct arena arena;   /* for those */
	struct arena scratch; /* for one title's facts */
	FILE *out;
	size_t count;
};

/* Leaves off what a header adds to tell types of one name apart. */
static int stem_length(const struct side *side, const char *name)
{
	size_t length = strlen(name), end = length;

	while (side->differ->options->round_trip && end && isdigit((uint8_t)name[end - 1]))
		end--;
	return end < length && end > 3 && !memcmp(name + end - 3, "___", 3) ? end - 3 : length;
}

static bool is_filler(const struct side *side, const char *name)
{
	return side->differ->options->round_trip &&
	       !strncmp(name, FILLER_PREFIX, strlen(FILLER_PREFIX));
}

static void spell_base(struct speller *speller, uint32_t id, struct text *out)
{
	const struct side *side = CONTAINER_OF(speller, struct side, speller);
	const struct btf_type *type = btf__type_by_id(speller->btf, id);
	const char *name = btf_name(speller->btf, type);

	if (side->differ->options->round_trip && (btf_is_int(type) || btf_is_float(type))) {
		text_puts(out, portable_scalar_name(speller->btf, type));
	} else if (btf_is_int(type)) {
		text_puts(out, standard_integer_name(name) ?: name);
	} else if (btf_is_any_enum(type) && !*name && btf_vlen(type)) {
		name = constant_at(speller->btf, type, 0).name;
		text_printf(out, "enum {%.*s...}",
			    is_filler(side, name) ? 0 : stem_length(side, name), name);
	} else {
		spell_name(speller, id, out);
		out->length -= strlen(name) - stem_length(side, name);
	}
}

static PRINTF_LIKE(5, 6) void add_fact(struct side *side, struct named_entity *entity,
				       const char *subject, const char *aspect, const char *format,
				       ...)
{
	struct arena *arena = &side->differ->scratch;
	va_list args;

	va_start(args, format);

	const char *value = arena_vprintf(arena, format, args);

	va_end(args);
	vec_push_in(arena, &entity->facts, { subject, aspect, value, value });
}

static const char *spelt(struct side *side, uint32_t id, bool flat)
{
	CLEANUP(text_free) struct text text = { 0 };

	side->speller.flat_arrays = flat;
	spell_declaration(&side->speller, id, "", &text);
	return arena_strdup(&side->differ->scratch, text_string(&text));
}

static void add_tags(struct side *side, struct named_entity *entity, const char *subject,
		     uint32_t id, int component)
{
	const uint32_t key[] = { id, component };
	const char *tags = map_get(&side->tags, key, sizeof(key));

	if (tags)
		add_fact(side, entity, subject, "tags", "%s", tags);
}

static void describe_members(struct side *side, struct named_entity *entity, uint32_t id,
			     const char *path, uint64_t base);

/* An anonymous struct has no title of its own, so it is described where it is used. */
static void describe_type(struct side *side, struct named_entity *entity, const char *subject,
			  uint32_t id)
{
	const struct btf *btf = side->speller.btf;
	struct arena *arena = &side->differ->scratch;
	const char *value = spelt(side, id, false);
	const struct btf_type *type;

	vec_push_in(
		arena, &entity->facts,
		{ subject, "type", value, strstr(value, "][") ? spelt(side, id, true) : value });
	while (btf_is_array(type = btf__type_by_id(btf, id)) || btf_is_ptr(type) ||
	       btf_is_mod(type))
		id = btf_is_array(type) ? btf_array(type)->type : type->type;
	if (!btf_is_composite(type) || type->name_off)
		return;
	add_fact(side, entity, subject, "size", "%u", type->size);
	describe_members(side, entity, id,
			 *subject ? arena_printf(arena, "%s.", subject) : "member ", 0);
}

static void describe_members(struct side *side, struct named_entity *entity, uint32_t id,
			     const char *path, uint64_t base)
{
	const struct btf *btf = side->speller.btf;
	const struct btf_type *type = btf__type_by_id(btf, id);

	for (unsigned i = 0; i < btf_vlen(type); i++) {
		struct member_slot slot = slot_at(btf, type, i);
		uint64_t offset = base + slot.bit_offset;

		if (!*slot.name && btf_is_composite(btf_bare_type(btf, slot.type)))
			describe_members(side, entity, btf_bare(btf, slot.type), path, offset);
		if (!*slot.name || is_filler(side, slot.name))
			continue;

		const char *subject = arena_printf(&side->differ->scratch, "%s%s", path, slot.name);

		if (offset % 8)
			add_fact(side, entity, subject, "offset", "%" PRIu64 ":%d", offset / 8,
				 (int)(offset % 8));
		else
			add_fact(side, entity, subject, "offset", "%" PRIu64, offset / 8);

		/* To some compilers, a field as wide as its type is no bit-field. */
		if (slot.bit_size != btf_size(btf, slot.type) * 8)
			add_fact(side, entity, subject, "width", "%" PRIu64, slot.bit_size);
		add_tags(side, entity, subject, id, i);
		describe_type(side, entity, subject, slot.type);
	}
}

/* Older BTF does not say whether an enum is signed, so values are compared by their bits. */
static void describe_constants(struct side *side, struct named_entity *entity,
			       const struct btf_type *type)
{
	unsigned spare = 64 - 8 * MIN(type->size ?: 4, 8);

	for (unsigned i = 0; i < btf_vlen(type); i++) {
		struct enum_constant constant = constant_at(side->speller.btf, type, i);
		const char *subject = arena_printf(&side->differ->scratch, "enumerator %.*s",
						   stem_length(side, constant.name), constant.name);

		if (is_filler(side, constant.name))
			continue;
		add_fact(side, entity, subject, "value", btf_kflag(type) ? "%" PRId64 : "%" PRIu64,
			 constant.value);
		vec_last(&entity->facts).flat =
			arena_printf(&side->differ->scratch, "%" PRId64,
				     (int64_t)(constant.value << spare) >> spare);
	}
}

static void describe(struct side *side, struct named_entity *entity)
{
	const struct btf *btf = side->speller.btf;
	const struct btf_type *type = btf__type_by_id(btf, entity->id);

	add_tags(side, entity, "", entity->id, -1);
	if (btf_forms[btf_kind(type)].refers)
		describe_type(side, entity, "", type->type);
	else
		add_fact(side, entity, "", "size", "%u", type->size);
	if (btf_is_composite(type))
		describe_members(side, entity, entity->id, "member ", 0);
	if (btf_is_any_enum(type))
		describe_constants(side, entity, type);
	for (unsigned i = 0; btf_is_func(type) && side->tags.entries.count &&
			     i < btf_vlen(btf__type_by_id(btf, type->type));
	     i++)
		add_tags(side, entity, arena_printf(&side->differ->scratch, "parameter %u", i + 1),
			 entity->id, i);
}

/* A function's static variable is "function.name" to clang, and may have a number after it. */
static void add_variable_title(const char *name, struct text *title)
{
	const char *dot = strchr(name, '.');

	if (dot && !isdigit((uint8_t)dot[1]))
		name = dot + 1;
	text_printf(title, "variable %.*s", (int)strcspn(name, "."), name);
}

/* Leaves `title` empty for what is not compared. */
static void make_title(struct side *side, uint32_t id, struct text *title)
{
	const struct btf_type *type = btf__type_by_id(side->speller.btf, id);
	const char *name = btf_name(side->speller.btf, type);
	bool symbols = !side->differ->options->types_only;

	if ((btf_is_composite(type) && *name) || (btf_is_any_enum(type) && btf_vlen(type)))
		spell_base(&side->speller, id, title);
	else if (btf_is_typedef(type))
		text_printf(title, "typedef %.*s", stem_length(side, name), name);
	else if (symbols && btf_is_func(type) && btf_vlen(type) != BTF_FUNC_EXTERN)
		text_printf(title, "function %s", name);
	else if (symbols && btf_is_var(type) && btf_var(type)->linkage != BTF_VAR_GLOBAL_EXTERN)
		add_variable_title(name, title);
}

static void note_tag(struct side *side, const struct btf_type *type)
{
	const uint32_t key[] = { type->type, btf_decl_tag(type)->component_idx };
	const char *text = btf_name(side->speller.btf, type);

	if (side->differ->options->round_trip ||
	    !strncmp(text, ALIGNMENT_TAG, strlen(ALIGNMENT_TAG)))
		return;

	void **slot = map_slot(&side->tags, key, sizeof(key));
	const char *others = *slot;

	if (!others)
		*slot = (void *)text;
	else if (strcmp(others, text) < 0)
		*slot = arena_printf(&side->differ->arena, "%s, %s", others, text);
	else
		*slot = arena_printf(&side->differ->arena, "%s, %s", text, others);
}

static void list_entities(struct differ *differ, int which, const struct btf *btf)
{
	struct side *side = &differ->sides[which];
	CLEANUP(text_free) struct text title = { 0 };

	side->differ = differ;
	side->speller =
		(struct speller){ btf, spell_base, .type_tags = !differ->options->round_trip,
				  .bare_parameters = true, .opens_typedefs = true };
	for (uint32_t id = differ->options->has_distilled_base[which] ? btf_first_id(btf) : 1;
	     id < btf__type_cnt(btf); id++) {
		if (btf_is_decl_tag(btf__type_by_id(btf, id)))
			note_tag(side, btf__type_by_id(btf, id));
		title.length = 0;
		make_title(side, id, &title);
		if (!title.length)
			continue;

		void **slot = map_slot(&differ->entities, title.bytes, title.length);
		struct duplicate_names *duplicates =
			*slot ?: arena_alloc(&differ->arena, sizeof(*duplicates));

		*slot = duplicates;
		vec_push_in(&differ->arena, &duplicates->sides[which],
			    { id, id < btf_first_id(btf) });
	}
}

static bool same_value(const struct fact *a, const struct fact *b)
{
	return !strcmp(a->value, b->value) || !strcmp(a->value, b->flat) ||
	       !strcmp(a->flat, b->value);
}

/* Facts mostly come in the same order, so the search starts after the last that was found. */
static const struct fact *find_fact(const struct named_entity *entity, const char *subject,
				    const char *aspect, size_t *hint)
{
	for (size_t i = 0; i < entity->facts.count; i++) {
		size_t at = (*hint + i) % entity->facts.count;
		const struct fact *fact = &entity->facts.items[at];

		if (!strcmp(fact->subject, subject) && (!aspect || !strcmp(fact->aspect, aspect))) {
			*hint = at + 1;
			return fact;
		}
	}
	return NULL;
}

static void print_change(struct differ *differ, const char *title, const struct fact *fact,
			 const char *first, const char *second)
{
	CLEANUP(text_free) struct text line = { 0 };
	struct json json = { &line };

	if (!differ->options->as_json) {
		fprintf(differ->out, "%s: %s%s%s: %s -> %s\n", title, fact->subject,
			*fact->subject ? ": " : "", fact->aspect, first, second);
		return;
	}
	json_open_line(&json, "change");
	json_string(&json, "name", title);
	json_string(&json, "part", fact->subject);
	json_string(&json, "aspect", fact->aspect);
	json_string(&json, "first", first);
	json_string(&json, "second", second);
	json_close(&json);
	json_flush(&json, differ->out);
}

static void print_lone(struct differ *differ, const char *title, const char *part, bool is_extra,
		       int which)
{
	CLEANUP(text_free) struct text line = { 0 };
	struct json json = { &line };

	if (!differ->options->as_json) {
		fprintf(differ->out, "%s: %s%s%sonly in %s\n", title, part, *part ? ": " : "",
			is_extra ? "one more definition " : "", differ->options->names[which]);
		return;
	}
	json_open_line(&json, "only");
	json_string(&json, "name", title);
	json_string(&json, "part", part);
	json_string(&json, "side", which ? "second" : "first");
	json_close(&json);
	json_flush(&json, differ->out);
}

/* Counts what one side says that the other does not. With a `title` it also prints it. */
static size_t compare_from(struct differ *differ, const char *title,
			   struct named_entity *const pair[2], int which)
{
	const char *reported = NULL;
	size_t count = 0, hint = 0;

	vec_for_each(fact, &pair[which]->facts) {
		const struct fact *other =
			find_fact(pair[!which], fact->subject, fact->aspect, &hint);
		const char *values[2];

		if (other ? which || same_value(fact, other) : fact->subject == reported)
			continue;
		count++;
		values[which] = fact->value;
		values[!which] = other ? other->value : "none";
		if (other || !*fact->subject || !strcmp(fact->aspect, "tags") ||
		    find_fact(pair[!which], fact->subject, NULL, &hint)) {
			if (title)
				print_change(differ, title, fact, values[0], values[1]);
			continue;
		}
		reported = fact->subject;
		if (title)
			print_lone(differ, title, fact->subject, false, which);
	}
	return count;
}

static size_t compare(struct differ *differ, const char *title, struct named_entity *first,
		      struct named_entity *second)
{
	struct named_entity *const pair[] = { first, second };
	size_t count = compare_from(differ, title, pair, 0);

	return count + compare_from(differ, title, pair, 1);
}

static struct named_entity *nearest_unmatched(struct differ *differ, struct named_entity *entity,
					      entity_list *others)
{
	struct named_entity *nearest = NULL;
	size_t least = SIZE_MAX;

	vec_for_each(other, others) {
		size_t count = other->matched ? SIZE_MAX : compare(differ, NULL, entity, other);

		if (count < least) {
			least = count;
			nearest = other;
		}
	}
	return nearest;
}

static void report_unmatched(struct differ *differ, const char *title,
			     struct duplicate_names *duplicates, int which)
{
	entity_list *others = &duplicates->sides[!which];
	bool may_be_alone = differ->options->may_have_more[which];

	vec_for_each(entity, &duplicates->sides[which]) {
		if (entity->matched || entity->in_base)
			continue;

		struct named_entity *other = nearest_unmatched(differ, entity, others);

		if (other) {
			other->matched = entity->matched = true;
			differ->count += which ? compare(differ, title, other, entity)
					       : compare(differ, title, entity, other);
		} else if (!may_be_alone) {
			print_lone(differ, title, "", others->count, which);
			differ->count++;
			entity->matched = true;
		}
	}
}

static void compare_duplicate_names(struct differ *differ, const char *title,
				    struct duplicate_names *duplicates)
{
	entity_list *first = &duplicates->sides[0], *second = &duplicates->sides[1];

	for (int which = 0; which < 2 && first->count && second->count; which++) {
		vec_for_each(entity, &duplicates->sides[which])
			describe(&differ->sides[which], entity);
	}
	vec_for_each(left, first) {
		vec_for_each(right, second) {
			if (!(left->matched && right->matched) &&
			    !compare(differ, NULL, left, right))
				left->matched = right->matched = true;
		}
	}
	report_unmatched(differ, title, duplicates, 0);
	report_unmatched(differ, title, duplicates, 1);
	arena_free(&differ->scratch);
}

size_t btf_diff(const struct btf *first, const struct btf *second,
		const struct diff_options *options, FILE *out)
{
	struct differ differ = { options, .out = out };

	list_entities(&differ, 0, first);
	list_entities(&differ, 1, second);
	map_for_each(entry, &differ.entities)
		compare_duplicate_names(&differ, entry->key, entry->value);
	map_free(&differ.entities);
	map_free(&differ.sides[0].tags);
	map_free(&differ.sides[1].tags);
	arena_free(&differ.arena);
	return differ.count;
}
