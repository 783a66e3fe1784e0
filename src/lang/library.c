#include "lang/library.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>

#include "lang/embedded.h"

struct library_file {
	struct source source;
	size_t size;
	bool is_built_in;
	bool parsed;
	item_list items;
	struct map by_key;
	bool scanned;
	string_list providers;
};

struct library {
	struct parse_session *session;
	bool (*is_type)(void *, const char *);
	void *context;

	VEC(struct library_file *) added, built_in;
	size_t folders_read; /* a pragma may add more */
};

static struct library_file *new_file(struct library *library, struct source source,
				     bool is_built_in)
{
	source.is_file = source.is_library = true;
	return ARENA_NEW(&library->session->arena, struct library_file, source, strlen(source.text),
			 is_built_in);
}

struct library *library_create(struct parse_session *session, bool (*is_type)(void *, const char *),
			       void *context)
{
	struct library *library =
		ARENA_NEW(&session->arena, struct library, session, is_type, context);

	for (const struct embedded_file *file = embedded_library; file->name; file++)
		vec_push_in(&session->arena, &library->built_in,
			    new_file(library, (struct source){ file->name, file->text + 1 }, true));
	return library;
}

void library_destroy(struct library *library)
{
	vec_for_each(file, &library->added)
		map_free(&(*file)->by_key);
	vec_for_each(file, &library->built_in)
		map_free(&(*file)->by_key);
}

static int is_d_file(const struct dirent *entry)
{
	size_t length = strlen(entry->d_name);

	return entry->d_name[0] != '.' && length > 2 && !strcmp(entry->d_name + length - 2, ".d");
}

static void add_file(struct library *library, const char *folder, const char *name)
{
	struct parse_session *session = library->session;
	struct source source = { 0 };
	const char *path = arena_printf(&session->arena, "%s/%s", folder, name);

	if (!diagnose_error(&session->diagnostics, (struct source_loc){ 0 }, "D_UNKNOWN",
			    source_from_file(&session->arena, path, &source)))
		vec_push_in(&session->arena, &library->added, new_file(library, source, false));
}

static void add_folder(struct library *library, const char *folder)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_d_file, alphasort);

	if (count < 0)
		diagnose_error(&library->session->diagnostics, (struct source_loc){ 0 },
			       "D_UNKNOWN",
			       error_system(errno, "cannot read the library folder %s", folder));
	for (int i = 0; i < count; i++) {
		add_file(library, folder, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

/* The files in order of precedence; NULL after the last. */
static struct library_file *file_at(struct library *library, size_t index)
{
	const struct options *options = library->session->options;

	while (library->folders_read < options->libdirs.count)
		add_folder(library, options->libdirs.items[library->folders_read++]);
	if (options->nolibs || index >= library->added.count + library->built_in.count)
		return NULL;
	return index < library->added.count ? library->added.items[index]
					    : library->built_in.items[index - library->added.count];
}

/*
 * The built-in files declare a name only near the start of a line that is not indented. So a
 * script's `i` or `size` does not have them all parsed, though it occurs in most.
 */
static bool could_be_declared(const struct library_file *file, const char *at)
{
	if (!file->is_built_in)
		return true;
	while (!strchr("\n([<=", at[-1]))
		at--;
	return at[-1] == '\n' && (isalpha((uint8_t)*at) || *at == '}');
}

static void index_name(struct library *library, struct library_file *file, const char *key,
		       struct source_loc loc, const struct item *item)
{
	if (!could_be_declared(file, loc.at))
		diagnose(&library->session->diagnostics, loc, "D_SYNTAX",
			 "the built-in library cannot find a name that is declared here");
	map_put_string(&file->by_key, key, item);
}

static void index_specifiers(struct library *library, struct library_file *file,
			     const struct specifiers *specifiers, const struct item *item)
{
	if (specifiers->has_body && specifiers->name)
		index_name(library, file,
			   tag_key(&library->session->arena, specifiers->base, specifiers->name),
			   specifiers->loc, item);
	vec_for_each(enumerator, &specifiers->enumerators)
		index_name(library, file, enumerator->name, enumerator->loc, item);
	for (size_t i = 0; i < specifiers->members.count; i++)
		if (!i || specifiers->members.items[i]->specifiers !=
				  specifiers->members.items[i - 1]->specifiers)
			index_specifiers(library, file, specifiers->members.items[i]->specifiers,
					 item);
}

static void index_item(struct library *library, struct library_file *file, const struct item *item)
{
	static const char *const prefixes[STORAGE_STATIC + 1] = {
		[STORAGE_SELF] = "self->",
		[STORAGE_THIS] = "this->",
		[STORAGE_GOROUTINE] = "goroutine->",
		[STORAGE_EXTERN] = "`",
	};
	struct parse_session *session = library->session;
	const struct declarator *declarator = item->declarator;

	if (item->kind == ITEM_CLAUSE)
		diagnose(&session->diagnostics, item->loc, "D_SYNTAX",
			 "a library may hold only declarations");
	if (item->kind != ITEM_DECLARATION && item->kind != ITEM_INLINE)
		return;
	index_specifiers(library, file, declarator->specifiers, item);
	if (!declarator->name)
		return;

	const char *prefix = prefixes[declarator->specifiers->storage];

	index_name(library, file,
		   prefix ? arena_printf(&session->arena, "%s%s", prefix, declarator->name)
			  : declarator->name,
		   declarator->loc, item);
}

static void parse_file(struct library *library, struct library_file *file)
{
	CLEANUP(vocabulary_free)
	struct vocabulary vocabulary = { .is_type = library->is_type, .context = library->context };

	if (file->parsed || library->session->diagnostics.error)
		return;
	file->parsed = true;
	file->items = parse(library->session, &file->source, &vocabulary, DESCRIBES_NAME);
	vec_for_each(item, &file->items)
		if (!library->session->diagnostics.error)
			index_item(library, file, *item);
	if (library->session->diagnostics.error) {
		file->parsed = false;
		file->items.count = 0;
	}
}

static bool in_word(char character)
{
	return isalnum((uint8_t)character) || character == '_';
}

static bool mentions(const struct library_file *file, const char *word, bool as_declared)
{
	const char *at = file->source.text, *end = at + file->size;
	size_t length = strlen(word);

	for (; length && (at = memmem(at, end - at, word, length)); at += length)
		if (!in_word(at[-1]) && !in_word(at[length]) &&
		    (!as_declared || could_be_declared(file, at)))
			return true;
	return false;
}

const struct item *library_find(struct library *library, const char *key)
{
	const char *word = key + strlen(key);
	struct library_file *file;

	while (word > key && in_word(word[-1]))
		word--;
	for (size_t i = 0; (file = file_at(library, i)); i++) {
		if (!file->parsed && mentions(file, word, true))
			parse_file(library, file);

		const struct item *item = map_get_string(&file->by_key, key);

		if (item)
			return item;
	}
	return NULL;
}

void library_items_near(struct library *library, const char *word, enum item_kind kind,
			item_list *items)
{
	struct library_file *file;

	for (size_t i = 0; (file = file_at(library, i)); i++) {
		if (!mentions(file, word, true))
			continue;
		parse_file(library, file);
		vec_for_each(item, &file->items)
			if ((*item)->kind == kind)
				vec_push_in(&library->session->arena, items, *item);
	}
}

static const string_list *providers_in(struct library *library, struct library_file *file)
{
	static const char start[] = "\nprovider ";
	struct arena *arena = &library->session->arena;
	const char *at = file->source.text - 1, *end = file->source.text + file->size;

	while (!file->scanned && (at = memmem(at, end - at, start, strlen(start)))) {
		at += strlen(start);
		while (isblank((uint8_t)*at))
			at++;
		vec_push_in(arena, &file->providers,
			    arena_strndup(arena, at, identifier_length(at)));
	}
	file->scanned = true;
	return &file->providers;
}

string_list library_provider_names(struct library *library)
{
	string_list names = { 0 };
	struct library_file *file;

	for (size_t i = 0; (file = file_at(library, i)); i++)
		vec_for_each(name, providers_in(library, file))
			vec_push_in(&library->session->arena, &names, *name);
	return names;
}

static struct library_file *file_of_provider(struct library *library, const char *name)
{
	struct library_file *file;

	for (size_t i = 0; (file = file_at(library, i)); i++)
		vec_for_each(declared, providers_in(library, file))
			if (!strcmp(*declared, name))
				return file;
	return NULL;
}

const struct item *library_provider(struct library *library, const char *name)
{
	struct library_file *file = file_of_provider(library, name);

	if (!file)
		return NULL;
	parse_file(library, file);
	vec_for_each(item, &file->items)
		if ((*item)->kind == ITEM_PROVIDER && !strcmp((*item)->provider->name, name))
			return *item;
	return NULL;
}

bool library_provider_mentions(struct library *library, const char *name, const char *text)
{
	const struct library_file *file = file_of_provider(library, name);

	return file && mentions(file, text, false);
}

void library_offer(struct library *library, struct suggestion *suggestion)
{
	struct library_file *file;

	for (size_t i = 0; (file = file_at(library, i)); i++) {
		parse_file(library, file);
		map_for_each(entry, &file->by_key)
			if (!strpbrk(entry->key, ">` "))
				suggestion_offer(suggestion, entry->key);
	}
}
