#include "lang/source.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <libgen.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/output_path.h"
#include "lang/diagnostic.h"

#define UTF8_MARK "\xef\xbb\xbf"
#define DOS_END_OF_FILE '\x1a'

static bool starts_with(const char *bytes, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && !memcmp(bytes, prefix, strlen(prefix));
}

static struct error *too_large(const char *name)
{
	return error_new("%s is larger than a script may be, which is %d MiB", name,
			 MAX_SOURCE_BYTES >> 20);
}

/* Notepad's "Unicode" and PowerShell's redirections are UTF-16. */
static struct error *from_utf16(const char *name, const char *bytes, size_t size, struct text *text)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t room = size * 2;
	char *in = (char *)bytes, *out = text_extend(text, room);

	if (converter == (iconv_t)-1)
		return error_system(errno, "%s is in UTF-16, which cannot be converted", name);

	size_t result = iconv(converter, &in, &size, &out, &room);

	iconv_close(converter);
	text->length -= room;
	return result == (size_t)-1 ? error_new("%s starts as UTF-16, but is not", name) : NULL;
}

static const char *with_plain_newlines(struct arena *arena, const char *bytes, size_t size)
{
	char *start = arena_alloc(arena, size + 2), *out = start;

	*out++ = '\n';
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] != '\r')
			*out++ = bytes[i];
		else if (i + 1 == size || (bytes[i + 1] != '\n' && bytes[i + 1] != '\r'))
			*out++ = '\n';
	}
	return start + 1;
}

struct error *source_from_bytes(struct arena *arena, const char *name, const char *bytes,
				size_t size, struct source *source)
{
	CLEANUP(text_free) struct text converted = { 0 };

	if (size > MAX_SOURCE_BYTES)
		return too_large(name);
	if (starts_with(bytes, size, "\xff\xfe") || starts_with(bytes, size, "\xfe\xff")) {
		TRY(from_utf16(name, bytes, size, &converted));
		bytes = converted.bytes;
		size = converted.length;
	}
	if (starts_with(bytes, size, UTF8_MARK)) {
		bytes += strlen(UTF8_MARK);
		size -= strlen(UTF8_MARK);
	}
	if (size && bytes[size - 1] == DOS_END_OF_FILE)
		size--;
	if (memchr(bytes, '\0', size))
		return error_new("%s is not text: it holds a NUL byte", name);
	source->name = arena_strdup(arena, name);
	source->text = with_plain_newlines(arena, bytes, size);
	return NULL;
}

static struct error *read_source(struct arena *arena, const char *path, const char *name,
				 struct source *source)
{
	CLEANUP(text_free) struct text contents = { 0 };
	struct error *error = file_read(path, MAX_SOURCE_BYTES, &contents);

	if (error && error->code == EFBIG) {
		error_free(error);
		return too_large(name);
	}
	TRY(error);

	const char *bytes = text_string(&contents);

	return source_from_bytes(arena, name, bytes, contents.length, source);
}

struct error *source_from_file(struct arena *arena, const char *path, struct source *source)
{
	const char *real_path = strcmp(path, "-") ? path : "/dev/stdin";

	source->is_file = true;
	return read_source(arena, real_path, real_path, source);
}

/* cpp is told the file's name, since it reads the cleaned text, and is spared a `#!` line. */
static int preprocessor_input(const struct source *source)
{
	CLEANUP(text_free) struct text input = { 0 };
	const char *text = source->text;
	int fd = memfd_create("script", MFD_CLOEXEC);

	text_puts(&input, "#line 1 \"");
	for (const char *at = source->name; *at; at++) {
		if (*at == '"' || *at == '\\' || *at == '\n' || *at == '?')
			text_printf(&input, "\\%03o", *at);
		else
			text_putc(&input, *at);
	}
	text_printf(&input, "\"\n%s\n", strncmp(text, "#!", 2) ? text : strchrnul(text, '\n'));
	if (fd >= 0 && pwrite(fd, input.bytes, input.length, 0) != (ssize_t)input.length) {
		close(fd);
		return -1;
	}
	return fd;
}

static char *const *preprocessor_command(struct arena *arena, const struct options *options,
					 const struct source *source)
{
	static const char *const fixed[] = {
		"-std=c99", "-Wno-trigraphs", "-D__DOWSE__=1", "-D__SUNW_D=1", "-D__SUNW_D_64=1",
	};
	string_list words = { 0 };
	struct stat current;

	vec_push_in(arena, &words, options->cpppath ?: "cpp");
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		vec_push_in(arena, &words, fixed[i]);
	vec_push_in(arena, &words,
		    arena_printf(arena, "-iquote%s", dirname(arena_strdup(arena, source->name))));
	vec_for_each(word, &options->cpp_arguments)
		vec_push_in(arena, &words, *word);
	/* Given no file's name, cpp looks for headers first in the current folder, be it /tmp. */
	if (stat(".", &current) || others_can_add(&current))
		vec_push_in(arena, &words, "/proc/self/fd/0");
	vec_push_in(arena, &words, NULL);
	return (char *const *)words.items;
}

static int spawn(char *const *command, int input, int output, pid_t *child)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

	int code = posix_spawnp(child, command[0], &actions, NULL, command, environ);

	posix_spawn_file_actions_destroy(&actions);
	return code;
}

struct error *source_preprocess(struct arena *arena, const struct options *options,
				struct source *source)
{
	char *const *command = preprocessor_command(arena, options, source);
	AUTO_CLOSE int input = preprocessor_input(source);
	int ends[2], status = 0;
	pid_t child;

	if (input < 0 || pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot prepare the preprocessor's input");

	int code = spawn(command, input, ends[1], &child);

	close(ends[1]);
	if (code) {
		close(ends[0]);
		return error_system(code, "-C needs the C preprocessor, but %s cannot be run",
				    command[0]);
	}

	struct error *error = read_source(arena, arena_printf(arena, "/proc/self/fd/%d", ends[0]),
					  source->name, source);

	close(ends[0]);
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	TRY(error);
	if (status)
		return error_new("the preprocessor refused %s", source->name);

	return NULL;
}
