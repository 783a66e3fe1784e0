/* D text, from the lexer to linked BPF. Nothing is loaded. */
#include "engine/tracer.h"
#include "fuzz.h"
#include "lang/script.h"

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

static struct error *compile(struct script *script, struct catalog *catalog, const char *path)
{
	CLEANUP(tracer_destroy_at) struct tracer *tracer = NULL;
	struct program *program;

	TRY(script_add_file(script, path));
	TRY(script_check(script, &program));
	return tracer_create(program, catalog, &tracer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* These options run a program, or read a folder, of the input's choosing. */
	if (memmem(data, size, "cpp", strlen("cpp")) ||
	    memmem(data, size, "libdir", strlen("libdir")))
		return 0;

	AUTO_CLOSE int fd = input_as_descriptor(data, size);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(options_free) struct options options = options_default();
	CLEANUP(catalog_destroy_at) struct catalog *catalog = catalog_create(&options, 0);

	keep_simple_providers(catalog);

	CLEANUP(script_destroy_at)
	struct script *script =
		script_create(&(struct script_settings){ catalog, &options, "fuzz" });

	error_free(compile(script, catalog, path));
	return 0;
}
