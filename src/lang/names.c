/* The symbols of the script and of the library. */
#include "lang/bpftrace_hint.h"
#include "lang/checker.h"

const char *variable_key(struct checker *checker, enum variable_scope scope, const char *name)
{
	static const char *const owners[] = {
		[SCOPE_THREAD] = "self", [SCOPE_CLAUSE] = "this", [SCOPE_GOROUTINE] = "goroutine"
	};

	return scope == SCOPE_GLOBAL ? name
				     : arena_printf(checker->arena, "%s->%s", owners[scope], name);
}

static struct map *own_symbols(struct checker *checker)
{
	return checker->environment.in_library ? &checker->library_symbols
					       : &checker->script_symbols;
}

struct d_symbol *find_own_symbol(struct checker *checker, const char *key)
{
	return map_get_string(own_symbols(checker), key);
}

void declare_library_item(struct checker *checker, const struct item *item)
{
	struct environment outer = checker->environment;
	void **declared = map_slot(&checker->library_items, &item, sizeof(item));

	if (*declared)
		return;
	*declared = (void *)item;
	checker->environment = (struct environment){ .in_library = true };
	declare(checker, item);
	checker->environment = outer;

	/* The fault may be forgotten, as by __has_type(); the next use must meet it again. */
	if (failed(checker))
		map_remove(&checker->library_items, &item, sizeof(item));
}

struct d_symbol *find_symbol(struct checker *checker, const char *key)
{
	struct d_symbol *symbol =
		find_own_symbol(checker, key) ?: map_get_string(&checker->library_symbols, key);
	const struct item *item = symbol ? NULL : library_find(checker->library, key);

	if (!item)
		return symbol;
	declare_library_item(checker, item);
	return map_get_string(&checker->library_symbols, key);
}

struct d_symbol *add_symbol(struct checker *checker, const char *key, struct d_symbol symbol)
{
	struct d_symbol *kept = arena_copy(checker->arena, &symbol, sizeof(symbol));

	kept->in_library = checker->environment.in_library;
	if (!failed(checker))
		map_put_string(own_symbols(checker), key, kept);
	return kept;
}

struct d_symbol *add_variable(struct checker *checker, enum variable_scope scope, const char *name,
			      const struct type *type, type_list keys)
{
	struct variable *variable = ARENA_NEW(checker->arena, struct variable, .name = name,
					      .index = checker->program->variables.count,
					      .scope = scope, .type = type, .keys = keys);

	if (scope == SCOPE_GOROUTINE)
		add_goroutine_key_types(checker, &variable->keys);
	if (!failed(checker))
		vec_push_in(checker->arena, &checker->program->variables, variable);
	return add_symbol(checker, variable_key(checker, scope, name),
			  (struct d_symbol){ SYMBOL_VARIABLE, type, .variable = variable });
}

bool is_builtin_name(const char *name)
{
	const struct builtin_variable *variable = find_builtin_variable(name);

	return variable ? !builtin_yields(variable) : !!find_function(name);
}

bool checker_knows_type(void *context, const char *name)
{
	struct checker *checker = context;
	const char *backquote = strchr(name, '`');
	const struct type *type = NULL;

	if (builtin_typedef(checker, name))
		return true;
	if (find_builtin_variable(name) || find_function(name) || name == backquote)
		return false;

	const struct item *item = backquote ? NULL : library_find(checker->library, name);

	if (item)
		return item->declarator->specifiers->storage == STORAGE_TYPEDEF &&
		       item->declarator->name && !strcmp(item->declarator->name, name);
	if (backquote && backquote == name + 1 && strchr("CD", name[0]))
		return true;
	error_free(find_foreign_type(
		checker, backquote ? arena_strndup(checker->arena, name, backquote - name) : NULL,
		backquote ? backquote + 1 : name, &type));
	return type;
}

/* "self->x" has the prefix "self->", and "@x" has "@". */
static size_t prefix_length(const char *key)
{
	size_t length = strlen(key);

	while (length && !strchr(">@` ", key[length - 1]))
		length--;
	return length;
}

struct near_name_search {
	const char *key;
	size_t prefix;
	struct suggestion suggestion;
	const char *other_scope; /* the very name, with another prefix */
};

static void offer_key(struct near_name_search *near, const char *key)
{
	size_t prefix = prefix_length(key);

	if (prefix == near->prefix && !strncmp(key, near->key, prefix))
		suggestion_offer(&near->suggestion, key + prefix);
	else if (!strcmp(key + prefix, near->key + near->prefix) && !strpbrk(key, " `"))
		near->other_scope = key;
}

const char *near_symbol(struct checker *checker, const char *key, bool types)
{
	struct near_name_search near = { key, prefix_length(key), { key + prefix_length(key) } };

	map_for_each(entry, own_symbols(checker))
		if ((((const struct d_symbol *)entry->value)->kind == SYMBOL_TYPE) == types)
			offer_key(&near, entry->key);

	const char *meant = near.other_scope ?: types ? NULL : bpftrace_name_in_d(key);

	if (meant)
		return arena_printf(checker->arena, "; did you mean %s?", meant);
	if (!near.prefix && types) {
		offer_builtin_typedefs(&near.suggestion);
	} else if (!near.prefix) {
		offer_builtin_variables(&near.suggestion);
		offer_functions(&near.suggestion);
	}
	if (!near.prefix && !failed(checker))
		library_offer(checker->library, &near.suggestion);
	if (!near.suggestion.best)
		return "";
	return arena_printf(checker->arena, "; did you mean %.*s%s?", (int)near.prefix, key,
			    near.suggestion.best);
}
