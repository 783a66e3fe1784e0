#include "command/trace/provider.h"

#include "base/file.h"
#include "command/trace/empty_object.h"
#include "command/trace/usdt_header.h"

/* As in dtrace, probes.d gives probes.h or probes.o in the current directory. */
static char *default_output(const struct provider_request *request)
{
	const char *name = basename(request->script);
	size_t length = strlen(name);
	bool has_suffix = length > 2 && !strcmp(name + length - 2, ".d");

	if (!has_suffix)
		return xstrdup(request->flag == 'h' ? "d.h" : "d.out");
	return xasprintf("%.*s%c", (int)length - 1, name, request->flag == 'h' ? 'h' : 'o');
}

static struct error *make_header(const char *script, const struct options *options,
				 struct text *header)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct source source = { 0 };

	TRY(source_from_file(&arena, script, &source));
	if (options->cpp)
		TRY(source_preprocess(&arena, options, &source));
	return usdt_header_write(&source, header);
}

/* The object is empty: the header from -h already emits the probes' notes. */
static struct error *make_object(const char *const *objects, struct text *object)
{
	AUTO_ELF_FILE struct elf_file *model = NULL;

	TRY(elf_file_open(objects[0] ?: "/proc/self/exe", &model));
	return empty_object_write(model, object);
}

struct error *provider_build(const struct provider_request *request, const struct options *options)
{
	CLEANUP(text_free) struct text contents = { 0 };

	if (!request->script)
		return error_usage("-%c needs one -s FILE that defines the provider",
				   request->flag);
	TRY(make_header(request->script, options, &contents));
	if (request->flag == 'G') {
		contents.length = 0;
		TRY(make_object(request->objects, &contents));
	}

	AUTO_FREE char *path = request->output ? xstrdup(request->output) : default_output(request);

	return file_replace(path, contents.bytes, contents.length);
}
