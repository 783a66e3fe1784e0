/* Makes types and answers questions about them. */
#include "types/type_store.h"

enum {
	/* In one search. Damaged BTF can make a struct contain itself. */
	MOST_ANONYMOUS_MEMBERS = 4096,
	WIDEST_ALIGNMENT = 16,
};

struct type_store *type_store_create(void)
{
	return xcalloc(1, sizeof(struct type_store));
}

void type_store_destroy(struct type_store *store)
{
	type_store_close_btf(store);
	type_store_close_programs(store);
	map_free(&store->derived);
	map_free(&store->from_btf);
	map_free(&store->indexes);
	arena_free(&store->arena);
	free(store);
}

const struct type *type_void(void)
{
	static const struct type type = { TYPE_VOID, .name = "void" };

	return &type;
}

const struct type *type_integer(unsigned size, bool is_signed)
{
	static const struct type types[][2] = {
		{ { TYPE_INTEGER, false, "unsigned char", .size = 1 },
		  { TYPE_INTEGER, true, "char", .size = 1 } },
		{ { TYPE_INTEGER, false, "unsigned short", .size = 2 },
		  { TYPE_INTEGER, true, "short", .size = 2 } },
		{ { TYPE_INTEGER, false, "unsigned int", .size = 4 },
		  { TYPE_INTEGER, true, "int", .size = 4 } },
		{ { TYPE_INTEGER, false, "unsigned long", .size = 8 },
		  { TYPE_INTEGER, true, "long", .size = 8 } },
	};

	return &types[(size > 1) + (size > 2) + (size > 4)][is_signed];
}

const struct type *type_long_long(bool is_signed)
{
	static const struct type types[] = {
		{ TYPE_INTEGER, false, "unsigned long long", .size = 8 },
		{ TYPE_INTEGER, true, "long long", .size = 8 },
	};

	return &types[is_signed];
}

const struct type *type_float(unsigned size)
{
	static const struct type types[] = {
		{ TYPE_FLOAT, true, "float", .size = 4 },
		{ TYPE_FLOAT, true, "double", .size = 8 },
		{ TYPE_FLOAT, true, "long double", .size = 16 },
	};

	return &types[(size > 4) + (size > 8)];
}

static const struct type *derive(struct type_store *store, struct type type)
{
	uint64_t key[] = { type.kind,  type.size,  (uintptr_t)type.target,
			   type.space, type.count, type.form };
	void **slot = map_slot(&store->derived, key, sizeof(key));

	if (!*slot)
		*slot = arena_copy(&store->arena, &type, sizeof(type));
	return *slot;
}

const struct type *type_string(struct type_store *store, uint64_t strsize)
{
	return derive(store,
		      (struct type){ TYPE_STRING, .name = "string", .size = strsize + 1,
				     .target = type_integer(1, true), .count = strsize + 1 });
}

const struct type *type_pointer(struct type_store *store, const struct type *target,
				enum address_space space, unsigned size)
{
	return derive(store, (struct type){ TYPE_POINTER, .size = size, .target = target,
					    .space = space });
}

const struct type *type_array(struct type_store *store, const struct type *element, uint64_t count)
{
	return derive(store, (struct type){ TYPE_ARRAY, .size = element->size * count,
					    .target = element, .count = count });
}

/* A user address means nothing without its process, so a user stack or symbol is only a handle. */
const struct type *type_trace(struct type_store *store, enum trace_form form, uint64_t frames)
{
	static const char *const names[] = {
		[TRACE_STACK] = "stack",           [TRACE_SYMBOL] = "_symaddr",
		[TRACE_MODULE] = "_symaddr",       [TRACE_BRANCHES] = "branches",
		[TRACE_USER_STACK] = "ustack",     [TRACE_USER_SYMBOL] = "_usymaddr",
		[TRACE_USER_MODULE] = "_usymaddr", [TRACE_USER_ADDRESS] = "_usymaddr",
	};
	uint64_t words = form == TRACE_STACK || form == TRACE_BRANCHES ? frames : 1;
	uint64_t count = form == TRACE_USER_STACK ? frames : words;

	return derive(store, (struct type){ TYPE_TRACE, .name = names[form],
					    .size = words * sizeof(uint64_t), .count = count,
					    .form = form });
}

const struct type *type_alias(struct type_store *store, const struct type *type, const char *alias)
{
	struct type *copy = arena_copy(&store->arena, type, sizeof(*type));

	copy->alias = arena_strdup(&store->arena, alias);
	if (copy->body && !copy->body->complete)
		vec_push_in(&store->arena, &copy->body->sharers, copy);
	return copy;
}

static struct member *copy_members(struct type_store *store, struct member_list members)
{
	struct member *copy = arena_array(&store->arena, members.count, sizeof(*copy));

	for (size_t i = 0; i < members.count; i++) {
		copy[i] = members.items[i];
		copy[i].name = arena_strdup(&store->arena, copy[i].name);
	}
	return copy;
}

const struct type *type_function(struct type_store *store, const struct type *result,
				 struct member_list parameters)
{
	struct type_body *body =
		ARENA_NEW(&store->arena, struct type_body, .store = store,
			  .members = { copy_members(store, parameters), parameters.count });

	return ARENA_NEW(&store->arena, struct type, TYPE_FUNCTION, .target = result, .body = body);
}

const struct type *type_declare(struct type_store *store, enum type_kind kind, const char *tag)
{
	struct type *type = ARENA_NEW(&store->arena, struct type, kind,
				      .name = tag ? arena_strdup(&store->arena, tag) : NULL);

	type->body = ARENA_NEW(&store->arena, struct type_body, .store = store);
	vec_push_in(&store->arena, &type->body->sharers, type);
	return type;
}

static void complete(struct type_body *body, uint64_t size, uint64_t alignment)
{
	body->complete = true;
	body->alignment = alignment;
	vec_for_each(sharer, &body->sharers) {
		(*sharer)->size = size;
		(*sharer)->is_signed = (*sharer)->kind == TYPE_ENUM;
	}
}

/* A bit-field follows the bit before it, unless it would then straddle a unit of its type. */
static uint64_t place_member(const struct member *member, uint64_t next_bit)
{
	uint64_t unit = type_alignment(member->type) * 8;

	if (member->bit_size && next_bit % unit + member->bit_size <= member->type->size * 8)
		return next_bit;
	return align_up(next_bit, unit);
}

void type_define_record(const struct type *type, struct member_list members)
{
	struct member *placed = copy_members(type->body->store, members);
	uint64_t end = 0, alignment = 1;

	for (struct member *member = placed; member < placed + members.count; member++) {
		member->bit_offset = type->kind == TYPE_UNION ? 0 : place_member(member, end);
		end = MAX(end, member->bit_offset + (member->bit_size ? member->bit_size
								      : member->type->size * 8));
		if (member->name[0] || !member->bit_size)
			alignment = MAX(alignment, type_alignment(member->type));
	}
	type->body->members = (struct member_list){ placed, members.count };
	complete(type->body, align_up(end, alignment * 8) / 8, alignment);
}

void type_define_enum(const struct type *type, struct enumerator_list enumerators)
{
	struct arena *arena = &type->body->store->arena;
	struct enumerator *copy = arena_array(arena, enumerators.count, sizeof(*copy));

	for (size_t i = 0; i < enumerators.count; i++) {
		copy[i].name = arena_strdup(arena, enumerators.items[i].name);
		copy[i].value = enumerators.items[i].value;
	}
	type->body->enumerators = (struct enumerator_list){ copy, enumerators.count };
	complete(type->body, sizeof(int), sizeof(int));
}

static const struct type_body *body_of(const struct type *type)
{
	static const struct type_body none;

	if (!type->body)
		return &none;
	if (type->body->pending)
		type_body_read_btf(type->body);
	return type->body;
}

struct member_list type_members(const struct type *type)
{
	return body_of(type)->members;
}

struct enumerator_list type_enumerators(const struct type *type)
{
	return body_of(type)->enumerators;
}

static bool find_member(const struct type *type, const char *name, struct member *found,
			unsigned *entered)
{
	struct member_list members = type_members(type);

	for (size_t i = 0; i < members.count; i++) {
		const struct member *member = &members.items[i];

		if (member->name[0] && !strcmp(member->name, name)) {
			*found = *member;
			return true;
		}
		if (!member->name[0] && type_is_record(member->type) &&
		    ++*entered <= MOST_ANONYMOUS_MEMBERS &&
		    find_member(member->type, name, found, entered)) {
			found->bit_offset += member->bit_offset;
			return true;
		}
	}
	return false;
}

bool type_find_member(const struct type *type, const char *name, struct member *member)
{
	unsigned entered = 0;

	return find_member(type, name, member, &entered);
}

bool type_is_complete(const struct type *type)
{
	if (type_is_record(type) && !type->body->complete)
		type_body_seek_definition(type);
	return type->kind != TYPE_VOID && (!type->body || type->body->complete);
}

/* BTF does not record alignment, so a struct's is the strictest that its layout allows. */
static uint64_t record_alignment(const struct type *type)
{
	struct member_list members = type_members(type);
	uint64_t alignment = 1;

	type->body->alignment = 1; /* ends the walk if the struct contains itself */
	for (size_t i = 0; i < members.count; i++) {
		const struct member *member = &members.items[i];
		uint64_t wanted = type_alignment(member->type);

		if (!member->bit_size && member->bit_offset % (wanted * 8))
			return 1;
		alignment = MAX(alignment, wanted);
	}
	return type->size % alignment ? 1 : alignment;
}

uint64_t type_alignment(const struct type *type)
{
	while (type->kind == TYPE_ARRAY || type->kind == TYPE_STRING)
		type = type->target;
	if (type->kind == TYPE_TRACE)
		return sizeof(uint64_t);
	if (!type_is_record(type))
		return MIN(next_power_of_two(type->size), WIDEST_ALIGNMENT);
	if (!type->body->alignment)
		type->body->alignment = record_alignment(type);
	return type->body->alignment;
}

/* BTF may describe one struct many times: in two modules, for two spaces, or as a forward. */
static bool same_tagged(const struct type *a, const struct type *b)
{
	if (a->body == b->body)
		return true;
	if (!a->body->btf || !b->body->btf)
		return false;
	if (a->body->btf == b->body->btf && a->body->id == b->body->id)
		return true;
	return a->name && b->name && !strcmp(a->name, b->name) &&
	       (a->size == b->size || !a->body->complete || !b->body->complete);
}

bool type_same(const struct type *a, const struct type *b)
{
	for (; a != b; a = a->target, b = b->target) {
		if (a->kind != b->kind)
			return false;
		if (type_is_record(a) || a->kind == TYPE_ENUM)
			return same_tagged(a, b);
		if (a->size != b->size || a->count != b->count || a->form != b->form)
			return false;
		if (!a->target)
			return a->is_signed == b->is_signed ||
			       (type_is_character(a) && type_is_character(b));
	}
	return true;
}

bool type_is_character(const struct type *type)
{
	return type->kind == TYPE_INTEGER && type->size == 1 &&
	       (type->is_signed || (type->name && !strcmp(type->name, "char")));
}
