/*
 * Static probes in user programs, from their stapsdt notes. A description names processes in one of
 * three ways:
 *
 *     python1234:::     that process
 *     python*:::        every file that some process now has, in all processes, even later ones
 *     python:/PATH::    that file, in all processes
 */
#include <ctype.h>
#include <limits.h>

#include "arch/arch.h"
#include "arch/decoder.h"
#include "arch/operand_text.h"
#include "base/suggest.h"
#include "elf/symbols.h"
#include "probe/attach/uprobe.h"
#include "probe/provider/providers.h"

struct usdt_site {
	struct user_object *object;
	const struct usdt_note *note;
};

struct usdt_probe {
	pid_t pid;
	VEC(struct usdt_site) sites;
	bool is_attached; /* so it can gain no site */
};

struct usdt_search {
	struct catalog *catalog;
	struct probe_name pattern;
	pid_t pid;
	probe_list *matches;
};

/* C cannot spell the dashes of a probe's name. */
static const char *with_dashes(struct arena *arena, const char *name)
{
	if (!strstr(name, "__"))
		return name;

	char *copy = arena_strdup(arena, name), *out = copy;

	for (; *name; name++) {
		bool is_pair = name[0] == '_' && name[1] == '_';

		*out++ = is_pair ? '-' : *name;
		name += is_pair;
	}
	*out = '\0';
	return copy;
}

static bool has_note(const struct usdt_probe *detail, const struct usdt_note *note)
{
	vec_for_each(site, &detail->sites) {
		if (site->note == note)
			return true;
	}
	return false;
}

/* A file that comes later, such as a new version, gets a probe of its own under the same name. */
static struct probe *probe_for(struct catalog *catalog, const struct probe_name *name,
			       const struct usdt_site *site)
{
	struct probe *probe = catalog_probe(catalog, &usdt_provider, name, 0);
	const struct usdt_probe *detail = probe->provider == &usdt_provider ? probe->detail : NULL;

	return detail && detail->is_attached && !has_note(detail, site->note)
		       ? catalog_probe_in(catalog, &usdt_provider, name, site->object)
		       : probe;
}

static void add_site(struct usdt_search *search, const struct probe_name *name,
		     struct usdt_site site, size_t first_match)
{
	struct arena *arena = &search->catalog->arena;
	struct probe *probe = probe_for(search->catalog, name, &site);

	if (probe->provider != &usdt_provider)
		return; /* a file may not pose as another provider */
	if (!search->pid)
		user_object_watch_path(search->catalog, site.object);
	if (!probe->detail)
		probe->detail = ARENA_NEW(arena, struct usdt_probe, search->pid);

	struct usdt_probe *detail = (struct usdt_probe *)probe->detail;
	bool is_new_match = true;

	if (!has_note(detail, site.note))
		vec_push_in(arena, &detail->sites, site);
	for (size_t i = first_match; i < search->matches->count; i++)
		is_new_match &= search->matches->items[i] != probe;
	if (is_new_match)
		vec_push_in(arena, search->matches, probe);
}

/* A probe of all processes has no pid in its name, but a glob such as python[0-9]* expects one. */
static const char *match_provider(const struct usdt_search *search, const struct usdt_note *note)
{
	struct arena *arena = &search->catalog->arena;
	const char *bare = with_dashes(arena, note->provider);
	const char *numbered = arena_printf(arena, "%s%d", bare, search->pid ?: 1);

	if (glob_matches(search->pattern.provider, numbered))
		return search->pid ? numbered : bare;
	return !search->pid && glob_matches(search->pattern.provider, bare) ? bare : NULL;
}

static void search_objects(struct usdt_search *search, const user_object_list *objects)
{
	size_t first_match = search->matches->count;

	vec_for_each(slot, objects) {
		struct user_object *object = *slot;

		if (!object->has_notes)
			error_report(error_wrap(usdt_notes_read(object->file, &object->notes),
						"warning"));
		object->has_notes = true;
		vec_for_each(note, &object->notes) {
			struct probe_name name = {
				.provider = match_provider(search, note),
				.module = user_object_module(object, search->pattern.module),
				.name = with_dashes(&search->catalog->arena, note->name),
			};

			if (!name.provider || !glob_matches(search->pattern.name, name.name))
				continue;

			const struct symbol *symbol =
				symbol_at(elf_file_symbols(object->file), note->address);

			name.function = symbol ? symbol->name : "";
			if (glob_matches(search->pattern.function, name.function))
				add_site(search, &name, (struct usdt_site){ object, note },
					 first_match);
		}
	}
}

static struct error *search_process(struct usdt_search *search, pid_t pid)
{
	user_object_list objects = { 0 };

	search->pid = pid;
	TRY(user_objects_of_process(search->catalog, pid, search->pattern.module, &objects));
	search_objects(search, &objects);

	/* Even a file that is there may come again in a new version, by dlopen() or exec(). */
	if (*search->pattern.provider)
		user_objects_expect_more(search->catalog, pid);
	return NULL;
}

/* A provider's own name may end in digits too, so the pid is the longest tail that is a process. */
static pid_t pid_in(const struct catalog *catalog, const char *provider)
{
	const char *digits = strchr(provider, '\0');
	pid_t found = 0;

	while (digits > provider + 1 && isdigit((unsigned char)digits[-1])) {
		long pid = strtol(--digits, NULL, 10);

		if (*digits == '0' || pid > INT_MAX)
			continue;
		if (pid == catalog->target)
			return pid;
		if (process_exists(pid))
			found = pid;
	}
	return digits - provider == 3 && !strncmp(provider, "pid", 3) ? 0 : found;
}

/* Whether a description without a provider is worth opening the target's files for. */
static bool could_be_static(const struct probe_name *pattern)
{
	static const char *const others[] = { "BEGIN", "END", "ERROR", "entry", "return" };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (!strcmp(pattern->name, others[i]))
			return false;
	}
	return !glob_matches("tick-*", pattern->name) && !glob_matches("profile-*", pattern->name);
}

static struct error *match(struct catalog *catalog, UNUSED const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	struct usdt_search search = { catalog, *pattern, .matches = matches };
	pid_t pid = pid_in(catalog, pattern->provider);
	user_object_list objects = { 0 };

	search.pattern.provider = with_dashes(&catalog->arena, pattern->provider);
	search.pattern.name = with_dashes(&catalog->arena, pattern->name);
	if (pid)
		return search_process(&search, pid);
	if (!pattern->provider[strspn(pattern->provider, "*")] && !strchr(pattern->module, '/'))
		return catalog->target && could_be_static(pattern)
			       ? search_process(&search, catalog->target)
			       : NULL;
	if (strchr(pattern->module, '/') && !glob_matches("pid[0-9]*", pattern->provider)) {
		vec_push_in(&catalog->arena, &objects, NULL);
		TRY(user_object_at_path(catalog, pattern->module, objects.items));
	} else if (!glob_is_literal(pattern->provider)) {
		if (catalog->target) {
			TRY(user_objects_of_process(catalog, catalog->target, pattern->module,
						    &objects));
			user_objects_expect_more(catalog, catalog->target);
		}
		user_objects_of_all(catalog, pattern->module, &objects);
	}
	search_objects(&search, &objects);
	return NULL;
}

/* A provider's name is known only from the process that the mistyped one names. */
static bool offer_names(struct catalog *catalog, const struct probe_name *pattern,
			enum probe_field field, struct suggestion *near)
{
	pid_t pid = field == PROBE_FIELD_PROVIDER ? pid_in(catalog, pattern->provider) : 0;
	struct probe_name relaxed = *pattern;
	probe_list matches = { 0 };

	if (!pid)
		return false;
	relaxed.provider = arena_printf(&catalog->arena, "*%d", pid);
	error_free(match(catalog, &usdt_provider, &relaxed, &matches));
	vec_for_each(probe, &matches)
		suggestion_offer(near, (*probe)->name.provider);
	return true;
}

static struct error *argument_types(struct catalog *catalog, const struct probe *probe,
				    type_list *types)
{
	const struct usdt_probe *detail = probe->detail;

	vec_for_each(argument, &detail->sites.items[0].note->arguments) {
		if (types->count < MAX_PROBE_ARGUMENTS)
			vec_push_in(&catalog->arena, types,
				    type_integer(argument->size, argument->is_signed));
	}
	return NULL;
}

static struct user_object *user_object(const struct probe *probe, uint64_t *function)
{
	*function = 0;
	return ((const struct usdt_probe *)probe->detail)->sites.items[0].object;
}

/* False if the file was stripped of the symbol, or has two of that name. */
static bool find_symbol(struct elf_file *file, const struct text_operand *operand,
			uint64_t *address)
{
	const struct symbol_table *table = elf_file_symbols(file);
	bool is_thread_local = operand->use >= USE_THREAD_RELATIVE;
	const struct symbol *symbols =
		is_thread_local ? table->thread_locals.items : table->symbols.items;
	size_t count = is_thread_local ? table->thread_locals.count : table->symbols.count;
	bool found = false;

	for (size_t i = 0; i < count; i++) {
		if (strcmp(symbols[i].name, operand->symbol))
			continue;
		if (found && symbols[i].address != *address)
			return false;
		found = true;
		*address = symbols[i].address;
	}
	return found;
}

/* The C library can be run too, but it is linked as a library, with a name of its own. */
static bool is_program(const struct elf_file *file)
{
	return file->type == ET_EXEC ||
	       (elf_file_segment(file, PT_INTERP) && !strstr(basename(file->path), ".so"));
}

/* Relocates an operand's symbol, as the linker would. */
static bool link_symbol(const struct usdt_site *site, const struct text_operand *operand,
			struct location *location)
{
	struct elf_file *file = site->object->file;
	const struct elf_section *got =
		elf_file_section(file, ".got.plt") ?: elf_file_section(file, ".got");
	const struct elf_segment *tls = elf_file_segment(file, PT_TLS);
	const struct symbol *anchor = symbol_named(elf_file_symbols(file), "_GLOBAL_OFFSET_TABLE_");
	uint64_t address = 0;

	if (!find_symbol(file, operand, &address))
		return false;
	if (operand->use == USE_GOT_RELATIVE) {
		if (!anchor && !got)
			return false;
		address -= anchor ? anchor->address : got->address;
	} else if (operand->use >= USE_THREAD_RELATIVE) {
		/* In an executable, the linker relaxes every TLS access to local-exec. */
		if (tls && (operand->use == USE_THREAD_RELATIVE || is_program(file)))
			address -= align_up(tls->memory_size, MAX(tls->alignment, 1));
	} else if (file->type != ET_EXEC) {
		if (location->base != NO_REGISTER)
			return false;
		location->base = arch_host()->pc;
		address -= site->note->address;
	}
	location->offset = location->offset + address;
	return true;
}

static struct location locate(const struct usdt_site *site, const struct usdt_argument *argument)
{
	struct text_operand operand;

	if (!operand_parse(site->object->file->machine, argument->operand, &operand))
		return (struct location){ LOCATION_UNKNOWN };

	struct location location = {
		.kind = operand.form == TEXT_MEMORY ? LOCATION_MEMORY : LOCATION_VALUE,
		.space = SPACE_USER,
		.offset = operand.offset,
		.base = operand.base,
		.index = operand.index,
		.scale = operand.scale,
		.shift = operand.shift,
		.size = argument->size,
		.is_signed = argument->is_signed,
		.adds_thread_pointer = operand.adds_thread_pointer,
		.address_size = site->object->file->address_size,
	};
	bool is_linked = operand.symbol[0] ? link_symbol(site, &operand, &location)
					   : operand.use == USE_ADDRESS;

	return is_linked ? location : (struct location){ LOCATION_UNKNOWN };
}

/* A note could point anywhere, and a breakpoint inside an instruction would corrupt the program. */
static struct error *check_instruction(const struct usdt_site *site)
{
	struct elf_file *file = site->object->file;
	const struct decoder *decoder = decoder_for(file->machine);
	uint8_t bytes[16];
	uint64_t offset = 0;
	struct instruction instruction;

	if (!decoder || !elf_file_offset_of(file, site->note->address, &offset) ||
	    offset >= file->size)
		return NULL;

	size_t size = MIN(sizeof(bytes), file->size - offset);

	TRY(elf_file_copy(file, offset, bytes, size));
	if (decoder->decode(bytes, size, site->note->address, &instruction) &&
	    instruction.is_padding)
		return NULL;
	return error_new("%s: the note for %s:%s does not point at a no-op", file->path,
			 site->note->provider, site->note->name);
}

static struct error *append_site(struct catalog *catalog, const struct probe *probe,
				 const struct usdt_site *place, site_list *list)
{
	const struct usdt_note *note = place->note;
	size_t count = MIN(note->arguments.count, MAX_PROBE_ARGUMENTS);
	struct location *arguments = arena_array(&catalog->arena, count, sizeof(*arguments));
	struct site site = { probe, .arguments = arguments, .argument_count = count };

	TRY(check_instruction(place));
	TRY(uprobe_site(catalog, place->object, note->address, note->semaphore,
			((const struct usdt_probe *)probe->detail)->pid, &site));
	for (size_t i = 0; i < count; i++)
		arguments[i] = locate(place, &note->arguments.items[i]);
	vec_push_in(&catalog->arena, list, site);
	return NULL;
}

static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	vec_for_each(probe, enabled) {
		struct usdt_probe *detail = (struct usdt_probe *)(*probe)->detail;

		detail->is_attached = true;
		vec_for_each(place, &detail->sites)
			error_report(
				error_wrap(append_site(catalog, *probe, place, list), "warning"));
	}
	return NULL;
}

const struct provider usdt_provider = {
	.match = match,
	.argument_types = argument_types,
	.user_object = user_object,
	.sites = sites,
	.offer_names = offer_names,
};
