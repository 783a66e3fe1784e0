/* A saved profile: read, given new names, compared with another, and written in every format. */
#include "fuzz.h"
#include "output/profile/comparison.h"
#include "output/profile/profile_file.h"

static void write_every_format(const struct profile *profile)
{
	static profile_writer *const writers[] = { profile_write_json, profile_write_folded,
						   profile_write_html, profile_write_pprof };
	CLEANUP(text_free) struct text out = { 0 };

	profile_write_top(profile, SIZE_MAX, &out);
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		writers[i](profile, &out);
}

/* Whatever could be read must still be readable after an edit. */
static void rename_and_reread(const char *path)
{
	CLEANUP(pprof_file_free) struct pprof_file file = { 0 };
	CLEANUP(pprof_file_free) struct pprof_file again = { 0 };
	struct error *error = pprof_load(path, &file);
	struct text edited = { 0 };

	error_free(error);
	if (error)
		return;
	vec_for_each(location, &file.locations) {
		if ((*location)->mapping && !pprof_location_has_name(*location))
			pprof_add_line(&file, *location, "f", "_Z1fv", "f.cc", 1);
	}
	pprof_write(&file, &edited);
	if (pprof_parse(&edited, &again) || again.locations.count != file.locations.count)
		abort();
}

static struct error *compare(const char *path, const char *other_path)
{
	CLEANUP(comparison_free) struct comparison comparison = { 0 };
	CLEANUP(text_free) struct text out = { 0 };

	TRY(profile_load(path, &comparison.sides[SIDE_BEFORE]));
	write_every_format(&comparison.sides[SIDE_BEFORE]);
	TRY(profile_load(other_path, &comparison.sides[SIDE_AFTER]));
	TRY(comparison_make(&comparison));
	comparison_write_top(&comparison, SIZE_MAX, &out);
	comparison_write_json(&comparison, SIZE_MAX, &out);
	profile_write_svg(&comparison.merged, &out);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char folded[] = "spin;main;[spin 0x10] 2\nspin;main;read_[k] 1\n";
	AUTO_CLOSE int input = input_as_descriptor(data, size);
	AUTO_CLOSE int fixed = input_as_descriptor((const uint8_t *)folded, strlen(folded));
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", input);
	AUTO_FREE char *fixed_path = xasprintf("/proc/self/fd/%d", fixed);

	rename_and_reread(path);
	error_free(compare(path, size % 2 ? path : fixed_path));
	return 0;
}
