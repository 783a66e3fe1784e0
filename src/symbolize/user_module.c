#include "symbolize/user_module.h"

#include <inttypes.h>

#include "elf/symbols.h"
#include "symbolize/perf_map.h"
#include "unwind/table.h"

enum {
	COPY_LIMIT = 64 << 20, /* larger files are not compared */
	COMPARED_AT_ONCE = 16 << 10,
};

struct function_tables {
	struct cfi cfi;
	struct map by_fde;
};

static void free_function_tables(struct function_tables *tables)
{
	map_for_each(entry, &tables->by_fde) {
		if (entry->value)
			text_free(&((struct function_table *)entry->value)->table);
		free(entry->value);
	}
	map_free(&tables->by_fde);
	cfi_free(&tables->cfi);
	free(tables);
}

void user_module_close(struct user_module *module)
{
	if (module->function_tables)
		free_function_tables(TAKE(module->function_tables));
	if (module->code)
		code_module_destroy(TAKE(module->code));
	elf_file_close(TAKE(module->file));
	if (module->perf_map)
		perf_map_close(module->perf_map);
	map_free(&module->frames);
	user_module_drop_table(module);
	module->has_sought_runtime = false;
}

void user_module_destroy(struct user_module *module)
{
	if (!module)
		return;
	user_module_close(module);
	arena_free(&module->arena);
	free(module);
}

bool user_module_is_unused(const struct user_module *module)
{
	return !module->users && !module->frames.entries.count && !module->has_script_codes;
}

static bool names_unused_module(const struct map_entry *entry, UNUSED void *context)
{
	return user_module_is_unused(entry->value);
}

void user_module_forget_unused(struct symbolizer *symbolizer)
{
	map_remove_if(&symbolizer->modules_by_key, names_unused_module, NULL);
	vec_for_each(each, &symbolizer->modules.objects) {
		struct user_module *module = *each;

		if (module && user_module_is_unused(module)) {
			numbered_remove(&symbolizer->modules, module->number);
			user_module_destroy(module);
		}
	}
}

static struct user_module *add_module(struct symbolizer *symbolizer, const char *path)
{
	struct user_module *module = xcalloc(1, sizeof(*module));

	module->symbolizer = symbolizer;
	module->path = arena_strdup(&module->arena, path);
	module->name = basename(module->path);
	module->number = numbered_add(&symbolizer->modules, module);
	return module;
}

static struct user_module *use_module(struct user_module *module)
{
	module->users++;
	return module;
}

bool user_module_is_unchanged(const struct user_module *module)
{
	struct stat now;

	return fstat(module->file->fd, &now) ||
	       ((uint64_t)now.st_size == module->file->size &&
		!memcmp(&now.st_mtim, &module->modified, sizeof(now.st_mtim)));
}

/* The files are of one size. */
static bool have_same_bytes(const struct elf_file *a, const struct elf_file *b)
{
	uint8_t left[COMPARED_AT_ONCE], right[COMPARED_AT_ONCE];
	bool are_same = a->size <= COPY_LIMIT;

	for (uint64_t offset = 0; are_same && offset < a->size; offset += sizeof(left)) {
		size_t size = MIN(sizeof(left), a->size - offset);
		struct error *error = elf_file_copy(a, offset, left, size)
					      ?: elf_file_copy(b, offset, right, size);

		are_same = !error && !memcmp(left, right, size);
		error_free(error);
	}
	return are_same;
}

/* A closed module reads nothing more from its old file, so a checksum will do for it. */
static bool is_copy(const struct user_module *module, const struct elf_file *file)
{
	uint32_t checksum;

	if (module->file)
		return user_module_is_unchanged(module) && have_same_bytes(module->file, file);
	return elf_file_checksum(file, COPY_LIMIT, &checksum) && checksum == module->checksum;
}

static void keep_code_segments(struct user_module *module, const struct elf_file *file)
{
	vec_for_each(segment, &file->segments) {
		if (segment->type == PT_LOAD && segment->flags & PF_X)
			vec_push_in(&module->arena, &module->code_segments, *segment);
	}
}

/*
 * Equal stacks of two copies of a program must be one key. Anyone can choose a build ID, so that
 * only says which module to compare with. Takes over the file.
 */
static struct user_module *share_module(struct symbolizer *symbolizer, const char *path,
					struct elf_file *file)
{
	char hex[2 * BUILD_ID_MAX + 1];
	struct stat status = { 0 };

	fstat(file->fd, &status);

	AUTO_FREE char *key =
		xasprintf("file %s %" PRIu64 " %u %s", build_id_hex(&file->build_id, hex),
			  file->size, status.st_uid, basename(path));
	struct user_module *module = map_get_string(&symbolizer->modules_by_key, key);

	if (!module || !is_copy(module, file)) {
		module = add_module(symbolizer, path);
		keep_code_segments(module, file);
		map_put_string(&symbolizer->modules_by_key, key, module);
	}
	if (module->file) {
		elf_file_close(file);
	} else {
		module->file = file;
		module->build_id = file->build_id;
		module->modified = status.st_mtim;
	}
	return use_module(module);
}

static struct user_module *unreadable_module(struct symbolizer *symbolizer, const char *path,
					     const struct elf_file *first_page)
{
	struct build_id id = first_page ? first_page->build_id : (struct build_id){ 0 };
	char hex[2 * BUILD_ID_MAX + 1];
	AUTO_FREE char *key = xasprintf("unreadable %s %s", build_id_hex(&id, hex), path);
	struct user_module *module = map_get_string(&symbolizer->modules_by_key, key);

	if (!module) {
		module = add_module(symbolizer, path);
		module->build_id = id;
		module->is_unreadable = true;
		if (id.size)
			keep_code_segments(module, first_page);
		map_put_string(&symbolizer->modules_by_key, key, module);
	}
	return use_module(module);
}

struct user_module *user_module_of_file(struct symbolizer *symbolizer, struct process *process,
					int fd, const char *path, const struct elf_file *first_page)
{
	struct elf_file *file = NULL;

	if (fd >= 0)
		error_report(error_wrap(elf_file_adopt_from(process, fd, path, &file), "warning"));
	if (file)
		return share_module(symbolizer, path, file);

	struct user_module *module = unreadable_module(symbolizer, path, first_page);

	module->is_gone = fd < 0;
	return module;
}

struct user_module *user_module_of_vdso(struct symbolizer *symbolizer, struct text *image)
{
	struct elf_file *file = NULL;

	error_report(error_wrap(elf_file_from_memory(image, "[vdso]", &file), "warning"));
	return file ? share_module(symbolizer, "[vdso]", file)
		    : unreadable_module(symbolizer, "[vdso]", NULL);
}

struct user_module *user_module_of_process(struct symbolizer *symbolizer, struct process *process)
{
	const uint64_t key[] = { process->pid, process->start_time };
	struct user_module *module = map_get(&symbolizer->modules_by_key, key, sizeof(key));

	if (!module) {
		module = add_module(symbolizer, "[jit]");
		module->perf_map = arena_alloc(&module->arena, sizeof(*module->perf_map));
		*map_slot(&symbolizer->modules_by_key, key, sizeof(key)) = module;
	}
	if (!module->users)
		perf_map_open(module->perf_map, process, &symbolizer->perf_map_cost);
	return use_module(module);
}

void user_module_release(struct user_module *module)
{
	if (--module->users)
		return;
	map_for_each(entry, &module->frames) {
		if (!module->is_unreadable)
			symbolize_for_later(module->symbolizer, *(struct frame *)entry->key);
	}
	if (module->file && user_module_is_unchanged(module))
		elf_file_checksum(module->file, COPY_LIMIT, &module->checksum);
	user_module_close(module);
}

bool user_module_has_runtime(struct user_module *module)
{
	if (module->file && module->symbolizer->with_runtimes && !module->has_sought_runtime) {
		runtime_recognize(module->file, &module->runtime);
		module->has_sought_runtime = true;
	}
	return module->runtime.runtime;
}

static struct function_table *build_function_table(struct user_module *module, uint64_t offset,
						   uint64_t address)
{
	struct function_table made = { 0 };
	const struct cfi_fde *fde = unwind_table_build_function(
		module->file, &module->function_tables->cfi, address, &made.table);

	if (!fde)
		return NULL;
	made.start = offset - (address - fde->start);
	made.end = offset + (fde->end - address);
	if (user_module_has_runtime(module))
		runtime_describe(&module->runtime, &made.table);
	return memcpy(xcalloc(1, sizeof(made)), &made, sizeof(made));
}

const struct function_table *user_module_function_table(struct user_module *module, uint64_t offset)
{
	uint64_t address;

	if (!module->file || module->has_table ||
	    !elf_file_address_of(module->file, offset, &address))
		return NULL;
	if (!module->function_tables) {
		module->function_tables = xcalloc(1, sizeof(*module->function_tables));
		/* The whole table will be wanted beyond any damage, and then says what it is. */
		error_free(cfi_read(module->file, &module->function_tables->cfi));
	}

	const struct cfi_fde *fde = cfi_find(&module->function_tables->cfi, address);
	void **table = map_slot(&module->function_tables->by_fde, &fde, sizeof(void *));

	return *table = *table ?: build_function_table(module, offset, address);
}

const struct text *user_module_table(struct user_module *module)
{
	if (module->file && !module->has_table) {
		error_report(
			error_wrap(unwind_table_build(module->file, &module->table), "warning"));

		/* Holding it open does not keep a file from being overwritten. */
		elf_file_symbols(module->file);
		if (user_module_has_runtime(module))
			runtime_describe(&module->runtime, &module->table);
	}
	module->has_table = true;
	return module->table.length ? &module->table : NULL;
}

void user_module_move_table(struct user_module *module, char *memory, uint64_t position)
{
	size_t size = module->table.length;

	memcpy(memory + position, module->table.bytes, size);
	text_free(&module->table);
	module->table = (struct text){ memory + position, size };
	module->table_position = position;
}

void user_module_drop_table(struct user_module *module)
{
	if (!module->table_position)
		text_free(&module->table);
	module->table = (struct text){ 0 };
	module->table_position = 0;
	module->has_table = false;
}

bool user_module_address(const struct user_module *module, uint64_t offset, uint64_t *address)
{
	if (!module || !module->file)
		return false;
	if (elf_file_address_of(module->file, offset, address))
		return true;
	vec_for_each(segment, &module->file->segments) {
		if (segment->type == PT_LOAD && offset - segment->offset < segment->memory_size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}
