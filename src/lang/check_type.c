/* From a declarator to its type. */
#include "lang/checker.h"
#include "probe/user_types.h"

/* These are known without the kernel's BTF, which is slow to open. */
static const struct {
	const char *name;
	uint8_t size;
	bool is_signed;
} typedefs[] = {
	{ "int8_t", 1, true },
	{ "int16_t", 2, true },
	{ "int32_t", 4, true },
	{ "int64_t", 8, true },
	{ "uint8_t", 1 },
	{ "uint16_t", 2 },
	{ "uint32_t", 4 },
	{ "uint64_t", 8 },
	{ "intptr_t", 8, true },
	{ "uintptr_t", 8 },
	{ "size_t", 8 },
	{ "ssize_t", 8, true },
	{ "ptrdiff_t", 8, true },
	{ "pid_t", 4, true },
	{ "uid_t", 4 },
	{ "gid_t", 4 },
	{ "uchar_t", 1 },
	{ "ushort_t", 2 },
	{ "uint_t", 4 },
	{ "ulong_t", 8 },
	{ "longlong_t", 8, true },
	{ "u_longlong_t", 8 },
	{ "processorid_t", 4, true },
	{ "s8", 1, true },
	{ "s16", 2, true },
	{ "s32", 4, true },
	{ "s64", 8, true },
	{ "u8", 1 },
	{ "u16", 2 },
	{ "u32", 4 },
	{ "u64", 8 },
};

struct type_notes {
	unsigned depth;
	const char *why_incomplete;
};

const struct type *builtin_typedef(struct checker *checker, const char *name)
{
	const struct type *type = map_get_string(&checker->typedefs, name);

	for (size_t i = 0; !type && i < ARRAY_SIZE(typedefs); i++) {
		if (strcmp(typedefs[i].name, name))
			continue;
		type = type_alias(checker->types,
				  type_integer(typedefs[i].size, typedefs[i].is_signed), name);
		map_put_string(&checker->typedefs, name, type);
	}
	return type;
}

void offer_builtin_typedefs(struct suggestion *suggestion)
{
	for (size_t i = 0; i < ARRAY_SIZE(typedefs); i++)
		suggestion_offer(suggestion, typedefs[i].name);
}

/* A typedef shares the notes of what it names. */
static struct type_notes *notes_on(struct checker *checker, const struct type *type)
{
	const void *key[] = { type->body, type->body ? NULL : type->target };
	void **slot = map_slot(&checker->type_notes, key, sizeof(key));

	if (!*slot)
		*slot = arena_alloc(checker->arena, sizeof(struct type_notes));
	return *slot;
}

void note_containment(struct checker *checker, struct source_loc loc, const struct type *outer,
		      const struct type *inner)
{
	unsigned depth = inner->kind == TYPE_ARRAY || type_is_record(inner)
				 ? notes_on(checker, inner)->depth
				 : 0;
	struct type_notes *notes = notes_on(checker, outer);

	notes->depth = MAX(notes->depth, depth + 1);
	if (notes->depth > MAX_NESTING)
		fail(checker, loc, "D_NESTING", "this type holds others more than %d deep",
		     MAX_NESTING);
	if (outer->size > MAX_TYPE_BYTES)
		fail(checker, loc, "D_DECL_ARRBIG", "this type takes more than %d bytes",
		     MAX_TYPE_BYTES);
}

void note_why_incomplete(struct checker *checker, const struct type *type, const char *reason)
{
	notes_on(checker, type)->why_incomplete = reason;
}

static enum base_kind base_of(enum type_kind kind)
{
	return kind == TYPE_ENUM ? BASE_ENUM : kind == TYPE_UNION ? BASE_UNION : BASE_STRUCT;
}

enum type_kind kind_of_tag(enum base_kind base)
{
	return base == BASE_ENUM ? TYPE_ENUM : base == BASE_UNION ? TYPE_UNION : TYPE_STRUCT;
}

bool is_complete(struct checker *checker, const struct type *type)
{
	if (!type_is_complete(type) && type->body && type->name) {
		const struct item *item = library_find(
			checker->library, tag_key(checker->arena, base_of(type->kind), type->name));

		if (item)
			declare_library_item(checker, item);
	}
	return type_is_complete(type);
}

bool require_complete(struct checker *checker, struct source_loc loc, const char *tag,
		      const struct type *type)
{
	if (is_complete(checker, type))
		return true;

	const char *reason = type->body ? notes_on(checker, type)->why_incomplete : NULL;

	if (type->kind == TYPE_VOID || type->kind == TYPE_FUNCTION)
		fail(checker, loc, tag, "%s has no size", spell(checker, type));
	else
		fail(checker, loc, tag, "%s is not defined%s", spell(checker, type),
		     reason ?: " at this point");
	return false;
}

/* Splits module`name. The modules C and D stand for the script's own types. */
static const char *unscoped(struct checker *checker, const char *name, const char **module)
{
	const char *backquote = strchr(name, '`');

	*module = NULL;
	if (!backquote)
		return name;
	if (backquote != name + 1 || !strchr("CD", name[0]))
		*module = backquote == name ? "vmlinux"
					    : arena_strndup(checker->arena, name, backquote - name);
	return backquote + 1;
}

typedef struct error *kernel_finder(struct type_store *store, const char *module, const char *name,
				    const struct type **type);

/* The kernel has many a common name, so a user probe's clause asks the program first. */
static struct error *find_foreign(struct checker *checker, const char *module, const char *name,
				  kernel_finder *find_in_kernel, const char *users_name,
				  const struct type **type)
{
	const struct probe *probe = checker->clause.probe;
	bool may_be_users =
		!checker->environment.in_library && (!module || strcmp(module, "vmlinux"));
	bool users_first = module ? !strcmp(module, "pid") : probe && probe->provider->user_object;
	struct catalog *catalog = checker->session->catalog;

	*type = NULL;
	if (may_be_users && users_first)
		TRY(user_type_find(catalog, probe, module, users_name, type));
	if (*type || (module && users_first))
		return NULL;

	struct error *error = find_in_kernel(checker->types, module, name, type);

	if (may_be_users && !users_first && !*type)
		error_report(user_type_find(catalog, probe, module, users_name, type));
	if (*type)
		error_free(TAKE(error));
	return error;
}

struct error *find_foreign_type(struct checker *checker, const char *module, const char *name,
				const struct type **type)
{
	return find_foreign(checker, module, name, type_find_kernel, name, type);
}

const struct type *find_foreign_enum(struct checker *checker, const char *module,
				     const char *enumerator)
{
	const struct type *type;

	error_free(find_foreign(checker, module, enumerator, type_of_kernel_enumerator,
				arena_printf(checker->arena, "enumerator %s", enumerator), &type));
	return type;
}

static const struct type *find_typedef(struct checker *checker, const struct specifiers *specifiers)
{
	const char *module, *name = unscoped(checker, specifiers->name, &module);
	const struct d_symbol *symbol = module ? NULL : find_own_symbol(checker, name);
	const struct type *type = module || symbol ? NULL : builtin_typedef(checker, name);

	if (!module && !symbol && !type)
		symbol = find_symbol(checker, name);
	if (symbol && symbol->kind == SYMBOL_TYPE)
		return symbol->type;
	if (!type)
		diagnose_error(&checker->session->diagnostics, specifiers->loc, "D_SYNTAX",
			       error_wrap(find_foreign_type(checker, module, name, &type),
					  "cannot find the type %s", name));
	if (!type)
		fail(checker, specifiers->loc, "D_SYNTAX", "there is no type %s%s",
		     specifiers->name, near_symbol(checker, name, true));
	return type ?: int_type();
}

static const struct type *declare_tag(struct checker *checker, bool in_library, const char *key,
				      enum base_kind base, const char *name)
{
	struct environment outer = checker->environment;
	const struct type *type = type_declare(checker->types, kind_of_tag(base), name);

	checker->environment.in_library = in_library;
	add_symbol(checker, key, (struct d_symbol){ SYMBOL_TYPE, type });
	checker->environment = outer;
	return type;
}

/* A tag that nothing defines is still good behind a pointer, as in C. */
static const struct type *find_kernel_tag(struct checker *checker, const char *module,
					  enum base_kind base, const char *name)
{
	const char *key = tag_key(checker->arena, base, name);
	const struct type *type = NULL;
	struct error *error = find_foreign_type(checker, module, key, &type);

	if (type)
		return type;
	type = declare_tag(checker, checker->environment.in_library,
			   module ? arena_printf(checker->arena, "%s`%s", module, key) : key, base,
			   name);
	note_why_incomplete(checker, type,
			    error ? arena_printf(checker->arena, ": %s", error->message)
				  : arena_printf(checker->arena, " in the script or in %s",
						 module ?: "the kernel"));
	error_free(error);
	return type;
}

/* A library's struct is only declared here; is_complete() has it defined when that is needed. */
static const struct type *find_tag(struct checker *checker, const struct specifiers *specifiers)
{
	const char *module, *name = unscoped(checker, specifiers->name, &module);
	const char *key = tag_key(checker->arena, specifiers->base, name);
	const struct d_symbol *symbol = find_own_symbol(
		checker, module ? arena_printf(checker->arena, "%s`%s", module, key) : key);

	if (symbol)
		return symbol->type;
	if (module)
		return find_kernel_tag(checker, module, specifiers->base, name);
	if (!checker->environment.in_library && map_get_string(&checker->vocabulary->tags, key))
		return declare_tag(checker, false, key, specifiers->base, name);
	symbol = map_get_string(&checker->library_symbols, key);
	if (symbol)
		return symbol->type;
	if (library_find(checker->library, key))
		return declare_tag(checker, true, key, specifiers->base, name);
	return find_kernel_tag(checker, NULL, specifiers->base, name);
}

static const struct type *check_specifiers(struct checker *checker, struct specifiers *specifiers)
{
	bool is_signed = !specifiers->is_unsigned;

	switch (specifiers->base) {
	case BASE_VOID:
		return type_void();
	case BASE_CHAR:
		return type_integer(1, is_signed);
	case BASE_NONE:
	case BASE_INT:
		if (specifiers->longs == 2)
			return type_long_long(is_signed);
		return type_integer(specifiers->shorts ? 2 : specifiers->longs ? 8 : 4, is_signed);
	case BASE_FLOAT:
		return type_float(4);
	case BASE_DOUBLE:
		return type_float(specifiers->longs ? 16 : 8);
	case BASE_STRING:
		return string_type(checker);
	case BASE_TYPEDEF:
		return find_typedef(checker, specifiers);
	default:
		break;
	}
	if (specifiers->has_body)
		return define_tagged(checker, specifiers);

	const struct type *type = find_tag(checker, specifiers);

	if (type->kind == TYPE_ENUM)
		is_complete(checker, type);
	return type;
}

static const struct type *check_parameter(struct checker *checker,
					  const struct derivation *derivation,
					  const struct declarator *parameter)
{
	const struct derivation *own = parameter->derivations.items;
	bool is_keyed = own && own->kind == DERIVE_KEYED;
	const struct type *type = check_type_beyond(checker, parameter, is_keyed);

	if (is_keyed || (derivation->kind == DERIVE_KEYED &&
			 (type->kind == TYPE_VOID || type->kind == TYPE_FUNCTION)))
		fail(checker, parameter->loc, "D_DECL_PROTO_TYPE",
		     "%s cannot be a parameter or a key",
		     is_keyed ? "an associative array" : spell(checker, type));
	else if (type->kind == TYPE_VOID && derivation->parameters.count + derivation->variadic > 1)
		fail(checker, parameter->loc, "D_DECL_PROTO_VOID",
		     "void must be the only parameter");
	else if (type->kind == TYPE_VOID && parameter->name)
		fail(checker, parameter->loc, "D_DECL_PROTO_NAME",
		     "a void parameter cannot have a name");
	else if (derivation->kind == DERIVE_KEYED)
		require_complete(checker, parameter->loc, "D_DECL_INCOMPLETE", type);
	return type;
}

type_list check_parameters(struct checker *checker, const struct derivation *derivation)
{
	type_list types = { 0 };

	if (derivation->variadic && derivation->kind == DERIVE_KEYED)
		fail(checker, derivation->loc, "D_DECL_PROTO_VARARGS",
		     "an associative array has a fixed number of keys");
	vec_for_each(parameter, &derivation->parameters) {
		const struct type *type = check_parameter(checker, derivation, *parameter);

		if (type->kind != TYPE_VOID)
			vec_push_in(checker->arena, &types, type);
	}
	return types;
}

static const struct type *derive_function(struct checker *checker,
					  const struct derivation *derivation,
					  const struct type *result)
{
	type_list types = check_parameters(checker, derivation);
	struct member *parameters = arena_array(checker->arena, types.count, sizeof(*parameters));

	for (size_t i = 0; i < types.count; i++)
		parameters[i] = (struct member){ "", types.items[i] };
	return type_function(checker->types, result,
			     (struct member_list){ parameters, types.count });
}

static const struct type *derive_array(struct checker *checker, const struct derivation *derivation,
				       const struct type *element)
{
	const struct expr *count =
		derivation->count ? check_expression(checker, derivation->count) : NULL;

	if (count && (!is_constant(count) || !count->integer ||
		      (count->integer < 0 && count->type->is_signed)))
		fail(checker, derivation->count->loc, "D_DECL_ARRSUB",
		     "an array's brackets hold a constant above 0, or the types of its keys");
	else if (count && (uint64_t)count->integer > MAX_TYPE_BYTES)
		fail(checker, derivation->count->loc, "D_DECL_ARRBIG",
		     "an array has at most %d elements", MAX_TYPE_BYTES);
	else if (element->kind == TYPE_ARRAY && !element->count)
		fail(checker, derivation->loc, "D_DECL_ARRNULL",
		     "only an array's first length may be left out");
	require_complete(checker, derivation->loc,
			 element->kind == TYPE_VOID ? "D_DECL_VOIDOBJ" : "D_DECL_INCOMPLETE",
			 element);
	if (failed(checker))
		return int_type();

	const struct type *array = type_array(checker->types, element, count ? count->integer : 0);

	note_containment(checker, derivation->loc, array, element);
	return array;
}

const struct type *check_type_beyond(struct checker *checker, const struct declarator *declarator,
				     size_t skipped)
{
	const struct type *type =
		failed(checker) ? int_type() : check_specifiers(checker, declarator->specifiers);
	enum address_space space = declarator->specifiers->userland ? SPACE_USER : SPACE_KERNEL;

	if (declarator->derivations.count > MAX_NESTING)
		fail(checker, declarator->loc, "D_NESTING", "this type is nested more than %d deep",
		     MAX_NESTING);
	for (size_t i = declarator->derivations.count; i > skipped && !failed(checker); i--) {
		const struct derivation *derivation = &declarator->derivations.items[i - 1];

		if (derivation->kind == DERIVE_POINTER)
			type = type_pointer(checker->types, type, space, sizeof(uint64_t));
		else if (derivation->kind == DERIVE_ARRAY)
			type = derive_array(checker, derivation, type);
		else if (derivation->kind == DERIVE_FUNCTION)
			type = derive_function(checker, derivation, type);
		else
			fail(checker, derivation->loc, "D_DECL_DYNOBJ",
			     "only a variable can be an associative array, and it has one pair of "
			     "brackets");
	}
	return failed(checker) ? int_type() : type;
}

const struct type *check_type(struct checker *checker, const struct declarator *declarator)
{
	return check_type_beyond(checker, declarator, 0);
}
