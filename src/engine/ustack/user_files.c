#include "engine/ustack/user_files.h"

#include <sys/auxv.h>
#include <sys/resource.h>

#include "base/file.h"
#include "engine/ustack/announced_file.h"
#include "engine/ustack/sent_cache.h"
#include "probe/user_object.h"
#include "process/process_memory.h"
#include "symbolize/perf_map.h"

enum {
	/* A process may exit before its file is opened, so retry through later ones. */
	OPEN_ATTEMPTS = 8,

	MOST_FILES = FILE_SLOTS / 2,
	DESCRIPTORS_PER_FILE = 5, /* the file, its root and /tmp, debug file and supplement */

	SWEEP_PERIOD = 1000000000,
	IDLE_SWEEPS = 3,
};

/* Half of the descriptors that we may have are left for probes. */
void user_files_init(struct user_files *files, struct unwind_memory *memory, size_t size)
{
	struct rlimit descriptors = { .rlim_max = RLIM_INFINITY };

	getrlimit(RLIMIT_NOFILE, &descriptors);
	files->limit = MIN(MOST_FILES, descriptors.rlim_max / 2 / DESCRIPTORS_PER_FILE);
	files->memory = memory;
	files->space.whole = (struct table_extent){ sizeof(*memory), size };
}

void user_files_free(struct user_files *files)
{
	map_for_each(entry, &files->by_key) {
		struct user_file *file = entry->value;

		if (file->module)
			user_module_drop_table(file->module);
		process_unref(file->process);
		free(file);
	}
	map_free(&files->by_key);
	vec_free(&files->space.taken);
}

struct user_file *user_files_use(struct user_files *files, uint64_t key)
{
	struct user_file *file = map_get(&files->by_key, &key, sizeof(key));

	if (file) {
		file->last_used = files->memory->epoch;
		file->is_hidden = false;
	}
	return file;
}

static void warn_once(bool *has_warned, const char *message)
{
	if (!*has_warned)
		notice("warning: %s", message);
	*has_warned = true;
}

/* NULL if there are too many. */
static struct user_file *file_for(struct user_files *files, uint64_t key, struct process *process)
{
	struct user_file *file = user_files_use(files, key);

	if (!file && files->by_key.entries.count >= files->limit) {
		warn_once(&files->has_too_many,
			  files->limit < MOST_FILES
				  ? "the limit on open files is low, so some stacks lack names or "
				    "end early: raise it with ulimit -n"
				  : "too many program files are in use at once, so some "
				    "stacks lack names or end early");
		sent_cache_remove(files->memory, key);
		return NULL;
	}
	if (!file) {
		file = *map_slot(&files->by_key, &key, sizeof(key)) = xcalloc(1, sizeof(*file));
		*file = (struct user_file){ key, .last_used = files->memory->epoch };
		files->new_files++;
	}

	AUTO_PROCESS struct process *earlier = file->process;

	file->process = process_ref(process);
	process_hold_tmp(process);
	return file;
}

static void release_module(struct user_files *files, struct user_module *module)
{
	if (module->users == 1 && module->table_position) {
		table_space_give_back(&files->space, module->table_position);
		user_module_drop_table(module);
	}
	user_module_release(module);
}

static void set_module(struct user_files *files, struct user_file *file, struct user_module *module)
{
	if (file->module)
		release_module(files, file->module);
	file->module = module;
}

static struct user_module *open_source(struct user_files *files, struct process *process,
				       const struct source_message *source, const char *path,
				       struct text *contents)
{
	struct announced_file announced = { files->inodes, source, process, path };
	AUTO_ELF_FILE struct elf_file *first_page = NULL;
	int fd = announced_file_open(&announced);

	if (fd < 0)
		error_free(elf_file_from_memory(contents, "", &first_page));
	return user_module_of_file(files->symbolizer, process, fd, announced.path, first_page);
}

/* The kernel sends its vDSO only if it has several; ours ends with its section headers. */
static struct user_module *open_vdso(struct user_files *files, struct text *contents)
{
	const Elf64_Ehdr *ours = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!files->memory->setup.vdso_image && ours)
		text_append(contents, (const char *)ours,
			    ours->e_shoff + ours->e_shnum * sizeof(Elf64_Shdr));
	return user_module_of_vdso(files->symbolizer, contents);
}

static bool will_retry(const struct user_file *file)
{
	return file->module->is_gone && file->attempts < OPEN_ATTEMPTS;
}

/* A process that has gone may have shared its container with one that was seen in time. */
static void recover_root(struct user_files *files, struct process *process,
			 const struct process_snapshot *snapshot)
{
	map_for_each(entry, &files->by_key) {
		if (process_borrow_root(process, snapshot,
					((struct user_file *)entry->value)->process))
			return;
	}
	map_for_each(entry, files->expected) {
		if (process_borrow_root(process, snapshot,
					((struct known_process *)entry->value)->process))
			return;
	}
}

static struct user_module *open_generated(struct user_files *files, struct process *process)
{
	if (process->lacks_root)
		warn_once(&files->has_lost_tmp,
			  "a process with its own /tmp exited before Dowse could look for its perf "
			  "map, so its generated code has no names");
	return user_module_of_process(files->symbolizer, process);
}

void user_files_announce(struct user_files *files, const struct source_message *source,
			 const char *path, struct text *contents)
{
	AUTO_PROCESS struct process *process = process_from_snapshot(&source->process);

	if (process->lacks_root)
		recover_root(files, process, &source->process);

	struct user_file *file = file_for(files, source->key, process);

	if (!file || (file->module && !will_retry(file)))
		return;
	if (source->kind == SOURCE_PROCESS)
		set_module(files, file, open_generated(files, process));
	else if (source->kind == SOURCE_VDSO)
		set_module(files, file, open_vdso(files, contents));
	else
		set_module(files, file, open_source(files, process, source, path, contents));
	file->attempts++;
	if (will_retry(file))
		sent_cache_remove(files->memory, file->key);
}

static uint64_t place_table(struct user_files *files, struct user_module *module)
{
	const struct text *table = user_module_table(module);

	if (!table)
		return TABLE_ABSENT;

	uint64_t position =
		module->table_position ? 0 : table_space_take(&files->space, table->length);

	if (position)
		user_module_move_table(module, (char *)files->memory, position);
	return module->table_position;
}

static struct file_slot *free_slot(struct user_files *files, uint64_t key)
{
	struct file_slot *slots = &files->memory->files[key % FILE_SLOTS];

	for (size_t i = 0; i < FILE_PROBES; i++) {
		if (!slots[i].key)
			return &slots[i];
	}
	return NULL;
}

void user_files_load(struct user_files *files, struct user_file *file)
{
	if (file->is_loaded || file->module->perf_map || will_retry(file))
		return;

	uint64_t position = place_table(files, file->module);

	file->is_loaded = true;
	if (!file->slot && position != TABLE_NOT_LOADED)
		file->slot = free_slot(files, file->key);
	if (!file->slot) {
		warn_once(&files->is_full, "the kernel has no room for more unwind tables, which "
					   "makes some stacks slow; raise -x unwindsize");
		return;
	}
	__atomic_store_n(&file->slot->table, position, __ATOMIC_RELEASE);
	__atomic_store_n(&file->slot->key, file->key, __ATOMIC_RELEASE);
}

/* Only from a held process: one that has run could have changed its vDSO, whose key is shared. */
static void preload_vdso(struct user_files *files, struct process *process,
			 const struct process_file *mapping)
{
	if (!process->is_held)
		return;

	CLEANUP(process_memory_close) struct process_memory memory = { process };
	CLEANUP(text_free) struct text image = { 0 };
	size_t size = mapping->end - mapping->start;

	if (process_memory_read(&memory, mapping->start, text_extend(&image, size), size) != size)
		return;

	struct user_module *module = user_module_of_vdso(files->symbolizer, &image);
	uint64_t seed = files->memory->setup.seed;
	struct user_file *file =
		module->file ? file_for(files, vdso_key(seed, module->file->address_size), process)
			     : NULL;

	if (!file) {
		release_module(files, module);
		return;
	}
	set_module(files, file, module);
	user_files_load(files, file);
}

static void preload_file(struct user_files *files, struct process *process,
			 const struct process_file *mapping)
{
	int fd = process_open_file(process, mapping);
	struct file_identity identity;
	struct user_file *file =
		fd >= 0 && inode_of_file(files->inodes, fd, &identity)
			? file_for(files, file_key(files->memory->setup.seed, &identity), process)
			: NULL;

	if (file && (!file->module || file->module->is_gone)) {
		AUTO_PROCESS struct process *whose =
			process ? process_ref(process) : process_of_owner(fd);

		file->is_loaded = false;
		set_module(files, file,
			   user_module_of_file(files->symbolizer, whose, fd, mapping->path, NULL));
	} else {
		close_at(&fd);
	}
	if (file)
		user_files_load(files, file);
}

void user_files_preload(struct user_files *files, struct process *process,
			const process_file_list *mappings)
{
	vec_for_each(mapping, mappings)
		(mapping->is_vdso ? preload_vdso : preload_file)(files, process, mapping);
}

static void hide(struct user_files *files, struct user_file *file)
{
	if (file->slot)
		__atomic_store_n(&file->slot->table, TABLE_NOT_LOADED, __ATOMIC_RELAXED);
	sent_cache_remove(files->memory, file->key);
	file->is_hidden = true;
	file->is_loaded = false;
}

static void remove_file(struct user_files *files, struct user_file *file)
{
	if (file->slot)
		__atomic_store_n(&file->slot->key, 0, __ATOMIC_RELEASE);
	sent_cache_remove(files->memory, file->key);
	map_remove(&files->by_key, &file->key, sizeof(file->key));
	release_module(files, file->module);
	process_unref(file->process);
	free(file);
}

/* `alive` remembers the answers of one sweep, since a process has many files. */
static bool is_alive(const struct process *process, struct map *alive)
{
	const uint64_t key[] = { process->pid, process->start_time };
	void **answer = map_slot(alive, key, sizeof(key));

	if (!*answer)
		*answer = process_state(process) == PROCESS_ALIVE ? "y" : "n";
	return *(const char *)*answer == 'y';
}

/* When room runs short, a live process's files go too. */
static bool is_idle(struct user_files *files, struct user_file *file, struct map *alive)
{
	if (file->slot)
		file->last_used = MAX(file->last_used,
				      __atomic_load_n(&file->slot->last_used, __ATOMIC_RELAXED));

	uint64_t age = files->memory->epoch - file->last_used;

	if (files->by_key.entries.count > files->limit / 2)
		return age > 0;
	if (age < IDLE_SWEEPS || !file->process)
		return false;
	if (!is_alive(file->process, alive))
		return true;
	file->last_used = files->memory->epoch;
	return false;
}

void user_files_sweep(struct user_files *files, uint64_t now)
{
	CLEANUP(map_free) struct map alive = { 0 };
	AUTO_VEC VEC(struct user_file *) hidden = { 0 };

	if (now - files->last_sweep < SWEEP_PERIOD && files->new_files <= files->limit / 8)
		return;
	files->last_sweep = now;
	files->new_files = 0;
	map_for_each(entry, &files->by_key) {
		struct user_file *file = entry->value;

		/* A container's files may be deleted as soon as it exits. */
		if (file->module && file->module->perf_map && file->module->perf_map->fd < 0)
			perf_map_refresh(file->module->perf_map);
		if (file->is_hidden)
			vec_push(&hidden, file);
		else if (is_idle(files, file, &alive))
			hide(files, file);
		else if (!file->slot)
			file->is_loaded = false; /* there may be room by now */
	}
	__atomic_fetch_add(&files->memory->epoch, 1, __ATOMIC_SEQ_CST);
	vec_for_each(file, &hidden)
		remove_file(files, *file);
}
