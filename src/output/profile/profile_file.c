#include "output/profile/profile_file.h"

#include <strings.h>

#include "base/atomic_file.h"
#include "base/file.h"
#include "elf/compress.h"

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

struct error *profile_save(const struct profile *profile, const char *path)
{
	const struct file_format *format = format_of(path);
	CLEANUP(text_free) struct text plain = { 0 };
	CLEANUP(text_free) struct text packed = { 0 };

	format->write(profile, &plain);
	if (!format->is_compressed)
		return file_replace(path, plain.bytes, plain.length);
	compress_gzip(plain.bytes, plain.length, &packed);
	return file_replace(path, packed.bytes, packed.length);
}
