#include "probe/kernel.h"

#include <bpf/btf.h>

#include "arch/arch.h"
#include "base/file.h"
#include "symbolize/symbolizer.h"

#define MODULE_LIST "/proc/modules"

enum {
	MAX_MODULE_LIST_SIZE = 16 << 20
};

struct kernel_cache {
	unsigned generation;
	bool expects_modules;
	struct map modules; /* by name and address */
};

static void kernel_destroy(void *value)
{
	struct kernel_cache *kernel = value;

	map_free(&kernel->modules);
	free(kernel);
}

/* A line is NAME SIZE USERS DEPENDANTS STATE ADDRESS. */
static bool read_modules(struct kernel_cache *kernel)
{
	CLEANUP(text_free) struct text text = { 0 };
	struct map live = { 0 };
	bool has_new = false;

	error_free(file_read(MODULE_LIST, MAX_MODULE_LIST_SIZE, &text));
	for (char *rest = text_string(&text); rest;) {
		const char *line = strsep(&rest, "\n");
		const char *state = strstr(line, " Live ");

		if (!state)
			continue;

		AUTO_FREE char *key = xasprintf("%.*s%s", (int)strcspn(line, " "), line, state);

		has_new |= !map_get_string(&kernel->modules, key);
		map_put_string(&live, key, kernel);
	}
	map_free(&kernel->modules);
	kernel->modules = live;
	return has_new;
}

static struct kernel_cache *kernel_of(struct catalog *catalog)
{
	struct catalog_state *state = catalog_state(catalog, kernel_destroy);

	if (!state->value) {
		struct kernel_cache *kernel = xcalloc(1, sizeof(*kernel));

		kernel->generation = 1;
		state->value = kernel;
		state->destroy = kernel_destroy;
	}
	return state->value;
}

struct kallsyms *kernel_symbols(struct catalog *catalog)
{
	return catalog->symbolizer->kallsyms;
}

unsigned kernel_generation(struct catalog *catalog)
{
	return kernel_of(catalog)->generation;
}

void kernel_expect_modules(struct catalog *catalog)
{
	struct kernel_cache *kernel = kernel_of(catalog);

	if (!kernel->expects_modules && !access(MODULE_LIST, R_OK)) {
		kernel->expects_modules = true;
		read_modules(kernel);
	}
	catalog->may_match_later |= kernel->expects_modules;
}

bool kernel_expects_modules(struct catalog *catalog)
{
	return kernel_of(catalog)->expects_modules;
}

bool kernel_has_new_modules(struct catalog *catalog)
{
	struct kernel_cache *kernel = kernel_of(catalog);

	if (!kernel->expects_modules || !read_modules(kernel))
		return false;
	kernel->generation++;
	kallsyms_refresh(kernel_symbols(catalog));
	return true;
}

bool kernel_btf_has(struct catalog *catalog, uint32_t btf_kind, const char *name)
{
	const struct btf *btf = NULL;

	error_free(type_store_btf(catalog->types, NULL, &btf));
	return btf && btf__find_by_name_kind(btf, name, btf_kind) > 0;
}

struct error *kernel_error_if_named(const struct probe_name *pattern, struct error *error)
{
	if (glob_is_literal(pattern->provider))
		return error;
	error_free(error);
	return NULL;
}

const struct type *kernel_word_type(const struct type *type)
{
	if (type_is_scalar(type) && type->size <= sizeof(uint64_t))
		return type;
	return type_integer(MIN(next_power_of_two(type->size), sizeof(uint64_t)), false);
}

struct location location_of_type(struct location word, const struct type *type)
{
	type = kernel_word_type(type);
	if (type->size < sizeof(uint64_t)) {
		word.size = type->size;
		word.is_signed = type->is_signed;
	}
	return word;
}

struct location kernel_argument_location(size_t slot)
{
	const struct arch *arch = arch_host();

	if (slot < arch->argument_count)
		return (struct location){ LOCATION_VALUE, .base = arch->arguments[slot],
					  .index = NO_REGISTER };
	return (struct location){ LOCATION_MEMORY, .base = arch->sp, .index = NO_REGISTER,
				  .offset = arch->stack_arguments_offset +
					    (slot - arch->argument_count) * sizeof(uint64_t) };
}

bool kprobes_attach_in_bulk(struct catalog *catalog)
{
	return kallsyms_has(kernel_symbols(catalog), "register_fprobe_ips");
}
