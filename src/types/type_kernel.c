/*
 * The running kernel's types, by name. Its BTF is opened on first need. The names of one kind are
 * hashed when that kind is first asked for, so finding a struct never pays for 50,000 functions.
 */
#include <bpf/btf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "elf/elf_file.h"
#include "types/btf/distill.h"
#include "types/type_store.h"

#define BTF_FOLDER "/sys/kernel/btf"

/* Open addressing; a slot holds a type's ID, or 0. */
struct name_index {
	uint32_t *slots;
	size_t mask;
};

typedef VEC(uint32_t) id_list;

/* No type is of this kind, so its list serves for enums of either width, named or not. */
#define ANY_ENUM BTF_KIND_UNKN

/* Finds the ID of the wanted type in one BTF object, or gives 0. */
typedef uint32_t finder(struct type_store *store, const struct btf *btf, const char *name);

static bool is_kernel(const char *module)
{
	return !module || !strcmp(module, KERNEL_NAME);
}

/* sysfs gives a page for each read, but from Linux 6.16 on it also lets this file be mapped. */
static struct btf *open_vmlinux(void)
{
	AUTO_CLOSE int fd = open(BTF_FOLDER "/" KERNEL_NAME, O_RDONLY | O_CLOEXEC);
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		return NULL;

	/* libbpf copies the file, and most of that time would go to page faults. */
	heap_prepare(file.st_size);

	void *bytes = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return btf__parse_raw(BTF_FOLDER "/" KERNEL_NAME);

	struct btf *btf = btf__new(bytes, file.st_size);

	munmap(bytes, file.st_size);
	return btf;
}

/* NULL, with errno set, if the running kernel gives none. */
static struct btf *open_running(struct type_store *store, const char *module)
{
	const struct btf *base = NULL;

	if (is_kernel(module))
		return open_vmlinux();
	error_free(type_store_btf(store, NULL, &base));
	if (type_store_is_from_file(store, NULL))
		base = store->running_btf = store->running_btf ?: open_running(store, NULL);
	return base ? btf__load_module_btf(module, (struct btf *)base) : NULL;
}

static struct error *open_btf(struct type_store *store, const char *module, struct btf **btf)
{
	*btf = open_running(store, module);
	if (*btf)
		return NULL;

	int code = errno;

	/* Providers ask again for each probe. */
	if (!map_get_string(&store->sought_files, module))
		*btf = btf_of_installed_file(module);
	map_put_string(&store->sought_files, module, store);
	if (*btf) {
		map_put_string(&store->from_files, module, *btf);
		return NULL;
	}
	if (is_kernel(module))
		return error_new(
			"this kernel has no type information in " BTF_FOLDER
			": it needs CONFIG_DEBUG_INFO_BTF, its debug package or -x btf=FILE");
	return error_system(code, "module %s is not loaded, or has no types in " BTF_FOLDER,
			    module);
}

struct error *type_store_btf(struct type_store *store, const char *module, const struct btf **btf)
{
	const char *key = module ? module : KERNEL_NAME;
	struct btf *opened = map_get_string(&store->modules, key);

	if (!opened) {
		TRY(open_btf(store, key, &opened));
		map_put_string(&store->modules, key, opened);
	}
	*btf = opened;
	return NULL;
}

/* With .BTF.base, its IDs are not yet those of the running kernel. */
void type_store_add_module(struct type_store *store, const char *module, struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".BTF");
	const struct btf *base = NULL;
	struct reader raw = { 0 };

	if (!section || elf_file_section(file, DISTILLED_BASE_SECTION) ||
	    map_get_string(&store->modules, module) || type_store_is_from_file(store, NULL))
		return;
	error_free(type_store_btf(store, NULL, &base)
			   ?: elf_file_read_section(file, section, &raw));

	AUTO_CLOSE int fd = memfd_create("btf", MFD_CLOEXEC);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	struct btf *btf = base && !file_write_all(fd, raw.bytes, raw.size)
				  ? btf__parse_raw_split(path, (struct btf *)base)
				  : NULL;

	if (btf)
		map_put_string(&store->modules, module, btf);
}

void type_store_close_btf(struct type_store *store)
{
	map_for_each(entry, &store->modules)
		btf__free(entry->value);
	map_free(&store->modules);
	map_free(&store->from_files);
	map_free(&store->sought_files);
	btf__free(store->running_btf);
}

static uint32_t first_own_id(const struct btf *btf)
{
	const struct btf *base = btf__base_btf(btf);

	return base ? btf__type_cnt(base) : 1;
}

static const char *name_of(const struct btf *btf, uint32_t id)
{
	return btf__name_by_offset(btf, btf__type_by_id(btf, id)->name_off) ?: "";
}

static size_t first_slot(const struct name_index *index, const char *name)
{
	return hash_bytes(name, strlen(name)) & index->mask;
}

/* One pass sorts the IDs of all kinds, as a kernel has 150,000 types. */
static id_list ids_of_kind(struct type_store *store, const struct btf *btf, uint32_t kind)
{
	void **kept = map_slot(&store->indexes, &btf, sizeof(btf));

	if (*kept)
		return ((id_list *)*kept)[kind];

	id_list *lists = *kept = arena_array(&store->arena, NR_BTF_KINDS, sizeof(*lists));

	for (uint32_t id = first_own_id(btf), end = btf__type_cnt(btf); id < end; id++) {
		const struct btf_type *raw = btf__type_by_id(btf, id);

		if (btf_is_any_enum(raw))
			vec_push_in(&store->arena, &lists[ANY_ENUM], id);
		if (raw->name_off && btf_kind(raw) < NR_BTF_KINDS)
			vec_push_in(&store->arena, &lists[btf_kind(raw)], id);
	}
	return lists[kind];
}

static struct name_index *build_index(struct arena *arena, const struct btf *btf, id_list ids)
{
	struct name_index *index = arena_alloc(arena, sizeof(*index));

	index->mask = next_power_of_two(ids.count * 2 + 1) - 1;
	index->slots = arena_array(arena, index->mask + 1, sizeof(*index->slots));
	vec_for_each(id, &ids) {
		size_t slot = first_slot(index, name_of(btf, *id));

		while (index->slots[slot])
			slot = (slot + 1) & index->mask;
		index->slots[slot] = *id;
	}
	return index;
}

uint32_t type_store_find_id(struct type_store *store, const struct btf *btf, uint32_t btf_kind,
			    const char *name)
{
	id_list ids = ids_of_kind(store, btf, btf_kind);
	uint64_t key[] = { (uintptr_t)btf, btf_kind };
	void **kept = map_slot(&store->indexes, key, sizeof(key));

	if (!*kept)
		*kept = build_index(&store->arena, btf, ids);

	const struct name_index *index = *kept;
	size_t slot = first_slot(index, name);

	while (index->slots[slot] && strcmp(name_of(btf, index->slots[slot]), name))
		slot = (slot + 1) & index->mask;
	return index->slots[slot];
}

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static uint32_t find_type(struct type_store *store, const struct btf *btf, const char *name)
{
	const char *tag;

	if ((tag = after(name, "struct ")))
		return type_store_find_id(store, btf, BTF_KIND_STRUCT, tag);
	if ((tag = after(name, "union ")))
		return type_store_find_id(store, btf, BTF_KIND_UNION, tag);
	if ((tag = after(name, "enum ")))
		return type_store_find_id(store, btf, BTF_KIND_ENUM, tag)
			       ?: type_store_find_id(store, btf, BTF_KIND_ENUM64, tag);
	return type_store_find_id(store, btf, BTF_KIND_TYPEDEF, name)
		       ?: type_store_find_id(store, btf, BTF_KIND_INT, name);
}

static uint32_t find_symbol(struct type_store *store, const struct btf *btf, const char *name)
{
	return type_store_find_id(store, btf, BTF_KIND_VAR, name)
		       ?: type_store_find_id(store, btf, BTF_KIND_FUNC, name);
}

/* Scripts name few enumerators, so a scan is cheaper than an index. */
static uint32_t find_enumerator(struct type_store *store, const struct btf *btf, const char *name)
{
	id_list enums = ids_of_kind(store, btf, ANY_ENUM);

	vec_for_each(id, &enums) {
		const struct btf_type *raw = btf__type_by_id(btf, *id);

		for (uint32_t i = 0; i < btf_vlen(raw); i++) {
			uint32_t offset = btf_is_enum(raw) ? btf_enum(raw)[i].name_off
							   : btf_enum64(raw)[i].name_off;

			if (!strcmp(btf__name_by_offset(btf, offset) ?: "", name))
				return *id;
		}
	}
	return 0;
}

/* A module that is unloaded meanwhile simply has no types. */
const struct map *type_store_modules(struct type_store *store)
{
	struct dirent **entries = NULL;
	int count = store->all_modules_open ? 0 : scandir(BTF_FOLDER, &entries, NULL, alphasort);
	const struct btf *btf;

	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			error_free(type_store_btf(store, entries[i]->d_name, &btf));
		free(entries[i]);
	}
	free(entries);
	store->all_modules_open = true;
	return &store->modules;
}

static const struct type *find_in(struct type_store *store, const struct btf *btf, finder *find,
				  const char *name)
{
	uint32_t id = find(store, btf, name);

	return id ? type_from_btf(store, btf, id, SPACE_KERNEL) : NULL;
}

static struct error *search(struct type_store *store, const char *module, finder *find,
			    const char *name, const struct type **type)
{
	const struct btf *btf;

	TRY(type_store_btf(store, module, &btf));
	*type = find_in(store, btf, find, name);
	if (*type)
		return NULL;
	if (module) {
		/* A module's BTF leaves out the types that it shares with the kernel. */
		if (btf__base_btf(btf) && find != find_symbol)
			*type = find_in(store, btf__base_btf(btf), find, name);
		return NULL;
	}
	map_for_each(entry, type_store_modules(store))
		if (!*type && entry->value != btf)
			*type = find_in(store, entry->value, find, name);
	return NULL;
}

struct error *type_find_kernel(struct type_store *store, const char *module, const char *name,
			       const struct type **type)
{
	return search(store, module, find_type, name, type);
}

struct error *type_of_kernel_symbol(struct type_store *store, const char *module, const char *name,
				    const struct type **type)
{
	return search(store, module, find_symbol, name, type);
}

struct error *type_of_kernel_enumerator(struct type_store *store, const char *module,
					const char *name, const struct type **type)
{
	return search(store, module, find_enumerator, name, type);
}

struct error *type_kernel_offset(struct type_store *store, const char *name, const char *paths,
				 uint64_t *offset)
{
	AUTO_FREE char *copy = xstrdup(paths);
	const struct type *outer;

	TRY(type_find_kernel(store, "vmlinux", name, &outer));
	for (char *rest = copy, *path; outer && (path = strsep(&rest, " "));) {
		struct member member = { .type = outer };

		for (*offset = 0; type_find_member(member.type, strsep(&path, "."), &member);) {
			*offset += member.bit_offset / 8;
			if (!path)
				return NULL;
		}
	}
	return error_new("this kernel's %s has none of: %s", name, paths);
}
