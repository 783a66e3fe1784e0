/* The kernel's types from a file, where the running kernel or a module has no BTF of its own. */
#include <errno.h>

#include "elf/kernel_file.h"
#include "types/btf/load.h"
#include "types/type_store.h"

static const struct convert_options conversion = {
	.variables = VARIABLES_ALL,
	.functions = true,
	.consistent_functions = true,
};

struct btf *btf_of_installed_file(const char *module)
{
	AUTO_ELF_FILE struct elf_file *file = running_kernel_file(module);
	struct btf *btf = NULL;
	struct error *error =
		file ? dwarf_convert(file, &conversion, &btf, &(struct omissions){ 0 }) : NULL;

	if (error && error->code == ENODATA)
		error_free(TAKE(error));
	error_report(error);
	return btf;
}

/* As the kernel's build derives it. */
static char *module_named_by(const char *path)
{
	char *name = xstrdup(basename(path));

	*strchrnul(name, '.') = 0;
	for (char *hyphen; (hyphen = strchr(name, '-'));)
		*hyphen = '_';
	return name;
}

static char *name_in_modinfo(struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".modinfo");
	struct reader fields = { 0 };

	if (section)
		error_free(elf_file_read_section(file, section, &fields));
	while (reader_left(&fields)) {
		const char *field = reader_string(&fields);

		if (!strncmp(field, "name=", strlen("name=")))
			return xstrdup(field + strlen("name="));
	}
	return NULL;
}

/* Sets *module for an ELF file. Offsets from another build would be silently wrong. */
static struct error *identify(const char *path, char **module)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;

	error_free(elf_file_open(path, &file));
	if (!file)
		return NULL;
	*module = file->type != ET_REL ? xstrdup(KERNEL_NAME)
				       : name_in_modinfo(file) ?: module_named_by(path);

	struct build_id running = running_build_id(*module);

	if (running.size && file->build_id.size && !build_id_equal(&running, &file->build_id))
		return error_new("%s is not the %s that is running: their build IDs differ", path,
				 *module);
	return NULL;
}

static struct error *load(struct type_store *store, const char *path, struct btf **btf)
{
	struct load_request request = { FORMAT_BTF, .conversion = conversion };
	struct error *error = btf_load(path, &request, btf);

	if (!error || error->code != ENOLINK)
		return error;
	error_free(error);
	TRY(type_store_btf(store, NULL, &request.base));
	return btf_load(path, &request, btf);
}

static bool is_whole_kernel(const struct btf *btf)
{
	return !btf__base_btf(btf) &&
	       btf__find_by_name_kind(btf, "start_kernel", BTF_KIND_FUNC) > 0;
}

struct error *type_store_add_file(struct type_store *store, const char *path)
{
	AUTO_FREE char *module = NULL;
	AUTO_BTF struct btf *btf = NULL;

	TRY(identify(path, &module));
	TRY(load(store, path, &btf));
	if (!module)
		module = is_whole_kernel(btf) ? xstrdup(KERNEL_NAME) : module_named_by(path);
	if (map_get_string(&store->modules, module))
		return error_new("%s comes too late: the types of %s are already in use", path,
				 module);
	map_put_string(&store->from_files, module, btf);
	map_put_string(&store->modules, module, TAKE(btf));
	return NULL;
}

bool type_store_is_from_file(const struct type_store *store, const char *module)
{
	return map_get_string(&store->from_files, module ?: KERNEL_NAME);
}
