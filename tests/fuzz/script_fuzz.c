/*
 * D text, from the lexer to linked BPF. Nothing is loaded. What no input can change is read once:
 * the kernel's BTF and symbols, and the BPF runtime.
 */
#include <bpf/btf.h>

#include "compile/object.h"
#include "engine/tracer.h"
#include "fuzz.h"
#include "lang/library.h"
#include "lang/script.h"
#include "probe/kernel.h"
#include "types/type_store.h"

/* The linker's --wrap sends calls of NAME to __wrap_NAME, and those of __real_NAME to NAME. */
#define WRAP(name)                                             \
	__typeof__(name) real_##name __asm__("__real_" #name); \
	__typeof__(name) wrap_##name __asm__("__wrap_" #name)

WRAP(library_offer);
WRAP(library_provider_names);
WRAP(runtime_load);

/*
 * libFuzzer notes the operands of each comparison, to plant them in the input. No 64-bit number
 * stands in D text as bytes, and the sanitizers' own checks make millions of such comparisons.
 */
#ifdef __clang__
void ignore_cmp8(uint64_t, uint64_t) __asm__("__wrap___sanitizer_cov_trace_cmp8");
void ignore_const_cmp8(uint64_t, uint64_t) __asm__("__wrap___sanitizer_cov_trace_const_cmp8")
	__attribute__((alias("__wrap___sanitizer_cov_trace_cmp8")));

__attribute__((no_sanitize("coverage"))) void ignore_cmp8(UNUSED uint64_t a, UNUSED uint64_t b)
{
}
#endif

static void borrow_entries(struct map *to, const struct map *from)
{
	map_for_each(entry, from)
		*map_slot(to, entry->key, entry->key_size) = entry->value;
}

/*
 * A misspelt name or probe has the whole library parsed in search of a suggestion, which costs more
 * than all the rest. So one input in 256 gets that, and the others see the providers that they
 * name.
 */
static struct {
	const uint8_t *data;
	size_t size;
	bool sees_whole_library;
} input;

void wrap_library_offer(struct library *library, struct suggestion *suggestion)
{
	if (input.sees_whole_library)
		real_library_offer(library, suggestion);
}

string_list wrap_library_provider_names(struct library *library)
{
	static string_list all, named;

	if (input.sees_whole_library)
		return real_library_provider_names(library);
	if (!all.count) {
		string_list names = real_library_provider_names(library);

		vec_for_each(name, &names)
			vec_push(&all, xstrdup(*name));
	}
	named.count = 0;
	vec_for_each(name, &all) {
		AUTO_FREE char *field = xasprintf("%s:", *name);

		if (memmem(input.data, input.size, field, strlen(field)))
			vec_push(&named, *name);
	}
	return named;
}

struct error *wrap_runtime_load(UNUSED struct arena *arena, struct map *functions)
{
	static struct arena lasting;
	static struct map loaded;

	if (!loaded.entries.count)
		TRY(real_runtime_load(&lasting, &loaded));
	borrow_entries(functions, &loaded);
	return NULL;
}

/* A catalog that has the kernel's BTF open and indexed, and keeps its symbols. */
static const struct catalog *lender(void)
{
	static struct options options;
	static struct catalog *catalog;
	const struct btf *btf = NULL;

	if (catalog)
		return catalog;
	options = options_default();
	catalog = catalog_create(&options, 0);
	kernel_symbols(catalog);
	error_free(type_store_btf(catalog->types, NULL, &btf));
	for (uint32_t kind = 0; btf && kind < NR_BTF_KINDS; kind++)
		type_store_find_id(catalog->types, btf, kind, "");
	return catalog;
}

static void borrow_kernel(struct catalog *catalog)
{
	borrow_entries(&catalog->types->modules, &lender()->types->modules);
	borrow_entries(&catalog->types->indexes, &lender()->types->indexes);
	vec_for_each(state, &lender()->states)
		catalog_state(catalog, state->key)->value = state->value;
}

static void destroy_borrower(struct catalog **catalog)
{
	map_remove(&(*catalog)->types->modules, KERNEL_NAME, strlen(KERNEL_NAME));
	catalog_destroy(*catalog);
}

/* The others would open the files of processes, or spend the time on the kernel's lists. */
static void keep_simple_providers(struct catalog *catalog)
{
	size_t kept = 0;

	vec_for_each(provider, &catalog->providers) {
		const char *name = (*provider)->name ?: "";

		if (!strcmp(name, "dtrace") || !strcmp(name, "syscall") || !strcmp(name, "profile"))
			catalog->providers.items[kept++] = *provider;
	}
	catalog->providers.count = kept;
}

static struct error *add_as_file(struct script *script, const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = input_as_descriptor(data, size);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	return script_add_file(script, path);
}

static struct error *add_as_argument(struct script *script, const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = allocated(strndup((const char *)data, size));

	return script_add_text(script, "input", text, DESCRIBES_NAME);
}

/* A file, as for -s, costs more than the text of -n. Its size picks which an input is. */
static struct error *compile(struct script *script, struct catalog *catalog, const uint8_t *data,
			     size_t size)
{
	CLEANUP(tracer_destroy_at) struct tracer *tracer = NULL;
	struct program *program;

	TRY((size % 8 ? add_as_argument : add_as_file)(script, data, size));
	TRY(script_check(script, &program));
	return tracer_create(program, catalog, &tracer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* These options run a program, or read a folder, of the input's choosing. */
	if (memmem(data, size, "cpp", strlen("cpp")) ||
	    memmem(data, size, "libdir", strlen("libdir")))
		return 0;
	input.data = data;
	input.size = size;
	input.sees_whole_library = hash_bytes(data, size) % 256 == 0;

	CLEANUP(options_free) struct options options = options_default();
	CLEANUP(destroy_borrower) struct catalog *catalog = catalog_create(&options, 0);

	borrow_kernel(catalog);
	keep_simple_providers(catalog);

	CLEANUP(script_destroy_at)
	struct script *script =
		script_create(&(struct script_settings){ catalog, &options, "fuzz" });

	error_free(compile(script, catalog, data, size));
	return 0;
}
