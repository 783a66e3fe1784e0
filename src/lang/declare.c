/* Declarations of variables, typedefs, structs, unions and enums. */
#include <inttypes.h>

#include "lang/checker.h"

bool may_declare(struct checker *checker, struct source_loc loc, const char *key)
{
	if (find_own_symbol(checker, key))
		fail(checker, loc, "D_DECL_IDRED", "%s is already declared", key);
	else if (!checker->environment.in_library && is_builtin_name(key))
		fail(checker, loc, "D_DECL_IDRED", "%s is built in, so it cannot be declared", key);
	return !failed(checker);
}

static uint32_t check_bit_size(struct checker *checker, const struct declarator *member,
			       const struct type *type)
{
	const struct expr *bits = check_expression(checker, member->bits);

	if (!is_constant(bits) || bits->integer <= 0)
		fail(checker, member->bits->loc, "D_DECL_BFCONST",
		     "a bit-field's width must be a constant above 0");
	else if (!type_is_integer(type))
		fail(checker, member->loc, "D_DECL_BFTYPE",
		     "a bit-field must be an integer, not %s", spell(checker, type));
	else if ((uint64_t)bits->integer > type->size * 8)
		fail(checker, member->bits->loc, "D_DECL_BFSIZE", "%s has only %" PRIu64 " bits",
		     spell(checker, type), type->size * 8);
	return failed(checker) ? 0 : bits->integer;
}

static struct member check_member_declarator(struct checker *checker,
					     const struct declarator *declarator)
{
	struct member member = { declarator->name ?: "", check_type(checker, declarator) };

	if (declarator->specifiers->storage)
		fail(checker, declarator->specifiers->loc, "D_DECL_BADCLASS",
		     "a member cannot have a storage class");
	require_complete(checker, declarator->loc,
			 member.type->kind == TYPE_VOID ? "D_DECL_VOIDOBJ" : "D_DECL_INCOMPLETE",
			 member.type);
	if (declarator->bits)
		member.bit_size = check_bit_size(checker, declarator, member.type);
	else if (!declarator->name && !type_is_record(member.type))
		fail(checker, declarator->loc, "D_DECL_MNAME", "this member has no name");
	return member;
}

static void define_record(struct checker *checker, const struct specifiers *specifiers,
			  const struct type *type)
{
	CLEANUP(map_free) struct map names = { 0 };
	VEC(struct member) members = { 0 };

	vec_for_each(declarator, &specifiers->members) {
		struct member member = check_member_declarator(checker, *declarator);

		if (member.name[0] && map_get_string(&names, member.name))
			fail(checker, (*declarator)->loc, "D_UNKNOWN",
			     "there is already a member %s", member.name);
		map_put_string(&names, member.name, member.name);
		note_containment(checker, (*declarator)->loc, type, member.type);
		vec_push_in(checker->arena, &members, member);
	}
	if (failed(checker))
		return;
	if (type_is_complete(type))
		fail(checker, specifiers->loc, "D_DECL_TYPERED", "%s is defined inside itself",
		     spell(checker, type));
	else if (specifiers->has_layout_attribute)
		note_why_incomplete(checker, type,
				    ", since D cannot lay out what is packed or aligned");
	else
		type_define_record(type, (struct member_list){ members.items, members.count });
	note_containment(checker, specifiers->loc, type, int_type());
}

static int64_t check_enumerator(struct checker *checker, const struct enumerator_syntax *enumerator,
				int64_t next)
{
	const struct expr *value =
		enumerator->value ? check_expression(checker, enumerator->value) : NULL;

	if (value && !is_constant(value)) {
		fail(checker, enumerator->value->loc, "D_DECL_ENCONST",
		     "an enumerator's value must be an integer constant");
		return 0;
	}
	next = value ? value->integer : next;
	if (value && !value->type->is_signed && (uint64_t)next <= UINT32_MAX)
		return next; /* as gcc allows, and headers such as <sys/epoll.h> do */
	if (next > INT32_MAX || next < (value && !value->type->is_signed ? 0 : INT32_MIN))
		fail(checker, enumerator->loc, "D_DECL_ENOFLOW",
		     "the value of %s does not fit in an int", enumerator->name);
	return (int32_t)next;
}

static void define_enum(struct checker *checker, const struct specifiers *specifiers,
			const struct type *type)
{
	VEC(struct enumerator) list = { 0 };
	int64_t next = 0;

	vec_for_each(enumerator, &specifiers->enumerators) {
		const struct d_symbol *earlier = find_own_symbol(checker, enumerator->name);
		int64_t value = check_enumerator(checker, enumerator, next);

		if (earlier && earlier->kind == SYMBOL_ENUMERATOR && earlier->type == type)
			fail(checker, enumerator->loc, "D_UNKNOWN", "this enum already has %s",
			     enumerator->name);
		if (!may_declare(checker, enumerator->loc, enumerator->name))
			return;
		add_symbol(checker, enumerator->name,
			   (struct d_symbol){ SYMBOL_ENUMERATOR, type, .value = value });
		vec_push_in(checker->arena, &list, (struct enumerator){ enumerator->name, value });
		next = value + 1;
	}
	type_define_enum(type, (struct enumerator_list){ list.items, list.count });
}

const struct type *define_tagged(struct checker *checker, struct specifiers *specifiers)
{
	if (specifiers->defined)
		return specifiers->defined;

	const char *key = specifiers->name
				  ? tag_key(checker->arena, specifiers->base, specifiers->name)
				  : NULL;
	const struct d_symbol *earlier = key ? find_own_symbol(checker, key) : NULL;
	const struct type *type =
		earlier ? earlier->type
			: type_declare(checker->types, kind_of_tag(specifiers->base),
				       specifiers->name);

	if (type_is_complete(type))
		fail(checker, specifiers->loc, "D_DECL_TYPERED", "%s is already defined", key);
	else if (key && !earlier)
		add_symbol(checker, key, (struct d_symbol){ SYMBOL_TYPE, type });
	if (specifiers->base == BASE_ENUM)
		define_enum(checker, specifiers, type);
	else
		define_record(checker, specifiers, type);
	specifiers->defined = failed(checker) ? NULL : type;
	return type;
}

static bool same_keys(type_list a, type_list b)
{
	for (size_t i = 0; i < a.count && i < b.count; i++)
		if (!type_same(a.items[i], b.items[i]))
			return false;
	return a.count == b.count;
}

static type_list check_key_types(struct checker *checker, const struct derivation *keyed,
				 enum variable_scope scope)
{
	type_list keys = check_parameters(checker, keyed);

	vec_for_each(key, &keys)
		if (is_character_array(*key))
			*key = string_type(checker);
	if (scope == SCOPE_CLAUSE)
		fail(checker, keyed->loc, "D_DECL_LOCASSC",
		     "an associative array cannot be clause-local");
	if (keys.count > MAX_ARRAY_KEYS)
		fail(checker, keyed->loc, "D_NOTUPREG", "an associative array has at most %d keys",
		     MAX_ARRAY_KEYS);
	return keys;
}

static void declare_variable(struct checker *checker, const struct declarator *declarator,
			     enum variable_scope scope)
{
	const struct derivation *own = declarator->derivations.items;
	bool is_keyed = own && own->kind == DERIVE_KEYED;
	const struct type *type = check_type_beyond(checker, declarator, is_keyed);
	type_list keys = is_keyed ? check_key_types(checker, own, scope) : (type_list){ 0 };
	const char *key = variable_key(checker, scope, declarator->name);
	const struct d_symbol *earlier = find_own_symbol(checker, key);

	if (type->kind == TYPE_ARRAY && !type->count)
		fail(checker, declarator->loc, "D_DECL_ARRNULL",
		     "%s needs a length or the types of its keys", key);
	require_complete(checker, declarator->loc,
			 type->kind == TYPE_VOID ? "D_DECL_VOIDOBJ" : "D_DECL_INCOMPLETE", type);
	if (earlier && earlier->variable && type_same(earlier->type, type) &&
	    same_keys(written_keys(earlier->variable), keys))
		return;
	if (may_declare(checker, declarator->loc, key))
		add_variable(checker, scope, declarator->name, type, keys);
}

static void declare_named_type(struct checker *checker, const struct declarator *declarator,
			       enum d_symbol_kind kind)
{
	const char *key = kind == SYMBOL_TYPE
				  ? declarator->name
				  : arena_printf(checker->arena, "`%s", declarator->name);
	const struct type *type = check_type(checker, declarator);
	const struct d_symbol *earlier = find_own_symbol(checker, key);

	if ((earlier && earlier->kind == kind && type_same(earlier->type, type)) ||
	    !may_declare(checker, declarator->loc, key))
		return;
	add_symbol(checker, key,
		   (struct d_symbol){ kind, kind == SYMBOL_TYPE
						    ? type_alias(checker->types, type, key)
						    : type });
}

static void declare_declarator(struct checker *checker, const struct declarator *declarator)
{
	static const enum variable_scope scopes[] = { [STORAGE_NONE] = SCOPE_GLOBAL,
						      [STORAGE_SELF] = SCOPE_THREAD,
						      [STORAGE_THIS] = SCOPE_CLAUSE,
						      [STORAGE_GOROUTINE] = SCOPE_GOROUTINE };
	struct specifiers *specifiers = declarator->specifiers;
	const struct derivation *own = declarator->derivations.items;

	if (specifiers->storage >= STORAGE_REGISTER)
		fail(checker, specifiers->loc, "D_DECL_BADCLASS",
		     "D has no auto, register or static variables");
	else if (!declarator->name && specifiers->base < BASE_STRUCT)
		fail(checker, specifiers->loc, "D_DECL_USELESS", "this declares nothing");
	else if (!declarator->name && specifiers->has_body)
		define_tagged(checker, specifiers);
	else if (!declarator->name)
		return;
	else if (specifiers->storage == STORAGE_TYPEDEF)
		declare_named_type(checker, declarator, SYMBOL_TYPE);
	else if (specifiers->storage == STORAGE_EXTERN || (own && own->kind == DERIVE_FUNCTION))
		declare_named_type(checker, declarator, SYMBOL_EXTERN);
	else
		declare_variable(checker, declarator, scopes[specifiers->storage]);
}

void declare(struct checker *checker, const struct item *item)
{
	if (item->kind == ITEM_INLINE)
		declare_inline(checker, item);
	else if (item->kind == ITEM_TRANSLATOR)
		declare_translator(checker, item);
	else
		declare_declarator(checker, item->declarator);
}
