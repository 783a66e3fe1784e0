/* The processes that are watched for new code, and which files they have mapped since. */
#include "elf/symbols.h"
#include "probe/user_object_cache.h"

/* With fewer, to read all mappings costs no more than to find the new ones. */
enum {
	MANY_FILES = 32
};

struct watched_process *user_objects_watch(struct catalog *catalog, pid_t pid)
{
	watched_list *watched = &object_cache_of(catalog)->watched;

	vec_for_each(known, watched) {
		if (known->pid == pid)
			return known;
	}
	vec_push_in(&catalog->arena, watched, { pid });
	return &vec_last(watched);
}

void user_objects_expect_more(struct catalog *catalog, pid_t pid)
{
	user_objects_watch(catalog, pid);
	catalog->may_match_later = true;
}

const watched_list *user_objects_watched(struct catalog *catalog)
{
	return &object_cache_of(catalog)->watched;
}

static size_t count_programs(const process_file_list *files, size_t count)
{
	size_t programs = 0;

	for (size_t i = 0; i < count; i++)
		programs += files->items[i].is_program;
	return programs;
}

/* Where the process's latest dynamic linker has its list of libraries, from its start; or 0. */
static uint64_t find_r_debug(struct catalog *catalog, pid_t pid)
{
	const struct symbol *symbol = NULL;

	vec_for_each(watched, user_objects_watched(catalog)) {
		if (watched->pid == pid && watched->loaders.count)
			symbol = symbol_named(elf_file_symbols(vec_last(&watched->loaders)->file),
					      "_r_debug");
	}
	return symbol ? symbol->address : 0;
}

static void read_all_mappings(struct catalog *catalog, struct known_process *known)
{
	size_t count = known->files.count, programs = count_programs(&known->files, count);

	if (count >= MANY_FILES)
		link_map_seek_end(known->process, find_r_debug(catalog, known->process->pid),
				  &known->libraries);
	error_free(process_files(known->process, &catalog->arena, &known->files));
	if (count_programs(&known->files, count) != programs)
		object_cache_of(catalog)->generation++;
}

/* What has been unloaded stays listed: its probes fire again if it comes back. */
bool user_objects_refresh(struct catalog *catalog, pid_t pid)
{
	struct known_process *known = object_cache_process(catalog, pid);
	size_t before = known->files.count;

	if (known->has_files &&
	    !link_map_add_new(known->process, &known->libraries, &catalog->arena, &known->files))
		read_all_mappings(catalog, known);
	return known->files.count > before;
}

const process_file_list *user_files_mapped(struct catalog *catalog, struct process *process,
					   bool *has_only_grown)
{
	void **slot =
		map_slot(&object_cache_of(catalog)->current, &process->pid, sizeof(process->pid));
	struct current_files *current = *slot =
		*slot ?: arena_alloc(&catalog->arena, sizeof(*current));

	*has_only_grown =
		link_map_add_new(process, &current->libraries, &current->arena, &current->files);
	if (*has_only_grown)
		return &current->files;
	if (current->files.count >= MANY_FILES || current->libraries.last)
		link_map_seek_end(process, find_r_debug(catalog, process->pid),
				  &current->libraries);
	arena_free(&current->arena);
	current->files = (process_file_list){ 0 };
	error_free(process_files(process, &current->arena, &current->files));
	return &current->files;
}

bool user_object_is_file(const struct user_object *object, const struct process_file *file)
{
	return file->inode == object->inode &&
	       (file->device == object->device || !strcmp(file->path, object->file->path));
}

bool user_object_is_mapped(struct catalog *catalog, const struct user_object *object, pid_t pid)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct process *process = object_cache_process(catalog, pid)->process;
	process_file_list files = { 0 };

	if (process)
		error_free(process_files(process, &arena, &files));
	vec_for_each(file, &files) {
		if (user_object_is_file(object, file))
			return true;
	}
	return false;
}
