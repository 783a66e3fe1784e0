#include "types/btf/round_trip.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "types/btf/check.h"
#include "types/btf/diff.h"
#include "types/btf/header.h"
#include "types/dwarf/convert.h"

#define COMPILER_FLAGS "-std=gnu11 -w -g -fno-eliminate-unused-debug-types -c -x c -"

/* Both files are in memory, so nothing is left behind however this ends. */
static struct error *run_compiler(const char *compiler, int source, int object)
{
	AUTO_FREE char *command =
		xasprintf("%s " COMPILER_FLAGS " -o /proc/%d/fd/%d", compiler, getpid(), object);
	char *arguments[] = { "sh", "-c", command, NULL };
	posix_spawn_file_actions_t actions;
	pid_t child;
	int status;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, source, STDIN_FILENO);

	int code = posix_spawn(&child, "/bin/sh", &actions, NULL, arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (code || waitpid(child, &status, 0) < 0)
		return error_system(code ?: errno, "cannot run %s", compiler);
	return status ? error_new("%s could not compile the header", compiler) : NULL;
}

static struct error *compile_header(const char *header, const char *compiler,
				    struct elf_file **compiled)
{
	/* Without a variable there may be no DWARF at all. */
	AUTO_FREE char *program = xasprintf("%schar " FILLER_PREFIX "0;\n", header);
	AUTO_CLOSE int source = memfd_create("header", MFD_CLOEXEC);
	AUTO_CLOSE int object = memfd_create("object", MFD_CLOEXEC);

	if (source < 0 || object < 0 || file_write_all(source, program, strlen(program)) ||
	    lseek(source, 0, SEEK_SET))
		return error_system(errno, "cannot write the header");
	TRY(run_compiler(compiler, source, object));
	return elf_file_adopt(dup(object), "the compiled header", compiled);
}

struct error *btf_round_trip(const struct btf *btf, const char *name, const char *header,
			     const char *compiler, bool as_json, FILE *out, size_t *differences)
{
	AUTO_ELF_FILE struct elf_file *compiled = NULL;
	AUTO_BTF struct btf *again = NULL;
	struct omissions omitted = { 0 };

	TRY(compile_header(header, compiler, &compiled));
	if (compiled->address_size != btf__pointer_size(btf))
		return error_new("%s has pointers of %zu bytes, but %s makes them %u: set CC to a "
				 "compiler for its machine",
				 name, btf__pointer_size(btf), compiler, compiled->address_size);
	TRY(dwarf_convert(compiled, &(struct convert_options){ 0 }, &again, &omitted));

	struct diff_options options = { { name, compiled->path },
					{ false, true },
					.types_only = true,
					.round_trip = true,
					.as_json = as_json };

	*differences = btf_diff(btf, again, &options, out);
	return NULL;
}
