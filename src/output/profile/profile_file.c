#include "output/profile/profile_file.h"

#include <strings.h>

#include "base/atomic_file.h"
#include "base/file.h"
#include "elf/compress.h"

enum {
	FILE_LIMIT = 256 << 20 /* also once it is decompressed */
};

static const struct file_format {
	const char *suffix;
	profile_writer *write;
	bool is_compressed;
} formats[] = {
	{ ".html", profile_write_html },         { ".htm", profile_write_html },
	{ ".svg", profile_write_svg },           { ".folded", profile_write_folded },
	{ ".txt", profile_write_folded },        { ".pb.gz", profile_write_pprof, true },
	{ ".pprof", profile_write_pprof, true }, { ".pb", profile_write_pprof },
};

static const struct file_format *format_of(const char *path)
{
	for (size_t i = 0, length = strlen(path); i < ARRAY_SIZE(formats); i++) {
		size_t suffix = strlen(formats[i].suffix);

		if (length >= suffix && !strcasecmp(path + length - suffix, formats[i].suffix))
			return &formats[i];
	}
	return NULL;
}

struct error *profile_check_output(const char *path)
{
	if (!format_of(path))
		return error_usage(
			"%s must end in .html, .svg, .folded or .pb.gz, which tells the format",
			path);
	return atomic_file_check(path);
}

profile_writer *profile_writer_for(const char *path)
{
	return format_of(path) ? format_of(path)->write : NULL;
}

static struct error *save(const struct text *plain, const char *path)
{
	CLEANUP(text_free) struct text packed = { 0 };

	if (!format_of(path)->is_compressed)
		return file_replace(path, plain->bytes, plain->length);
	compress_gzip(plain->bytes, plain->length, &packed);
	return file_replace(path, packed.bytes, packed.length);
}

struct error *profile_save(const struct profile *profile, const char *path)
{
	CLEANUP(text_free) struct text plain = { 0 };

	format_of(path)->write(profile, &plain);
	return save(&plain, path);
}

struct error *pprof_save(const struct pprof_file *file, const char *path)
{
	CLEANUP(text_free) struct text plain = { 0 };

	pprof_write(file, &plain);
	return save(&plain, path);
}

/* pprof holds the empty string, and so a 0. Text has none, unless it is UTF-16. */
static bool is_text(const struct text *contents)
{
	return !contents->length || !memchr(contents->bytes, 0, contents->length);
}

static struct error *read_contents(const char *path, struct text *contents)
{
	TRY(file_read(path, FILE_LIMIT, contents));
	if (is_compressed(contents->bytes, contents->length)) {
		CLEANUP(text_free) struct text packed = *contents;

		*contents = (struct text){ 0 };
		TRY(error_wrap(decompress(packed.bytes, packed.length, FILE_LIMIT, contents), "%s",
			       path));
	}

	const char *start = text_string(contents);

	if (!strncmp(start, "\xff\xfe", 2) || !strncmp(start, "\xfe\xff", 2))
		return error_new("%s is UTF-16 text; save it as UTF-8", path);
	if (!strncmp(start, "{\"", 2) || !strncmp(start, "<svg", 4) || !strncmp(start, "<!", 2))
		return error_new("%s is %s; only pprof and folded stacks can be read back", path,
				 *start == '{' ? "JSON" : "a flame graph");
	return NULL;
}

struct error *profile_load(const char *path, struct profile *profile)
{
	CLEANUP(text_free) struct text contents = { 0 };
	CLEANUP(pprof_file_free) struct pprof_file file = { 0 };

	profile_set_title(profile, path);
	TRY(read_contents(path, &contents));
	return error_wrap(is_text(&contents)
				  ? profile_read_folded(text_string(&contents), profile)
				  : pprof_parse(&contents, &file) ?: pprof_to_profile(&file, profile),
			  "%s", path);
}

struct error *pprof_load(const char *path, struct pprof_file *file)
{
	CLEANUP(text_free) struct text contents = { 0 };

	TRY(read_contents(path, &contents));
	if (is_text(&contents))
		return error_new("%s is %s; only pprof (.pb.gz) has addresses and build IDs", path,
				 contents.length ? "text" : "empty");
	return error_wrap(pprof_parse(&contents, file), "%s", path);
}
