/* dowse symbolize: names the frames of a saved profile, on any machine and with no privilege. */
#include "command/command.h"

#include <getopt.h>

#include "command/symbolize/naming.h"
#include "output/profile/profile_file.h"

enum {
	DEFAULT_TOP = 20
};

struct symbolize_request {
	VEC(const char *) outputs;
	uint64_t top;
	bool as_json, help;
	struct debug_files files;
};

static const char help[] =
	"usage: dowse symbolize PROFILE [FOLDER | FILE]... [FLAG...]\n"
	"\n"
	"Adds functions, source lines and inlined frames to a saved pprof profile, and prints the\n"
	"hottest functions. It finds each file by its build ID: among the FILEs, anywhere in the\n"
	"FOLDERs, in /usr/lib/debug, and on the servers in DEBUGINFOD_URLS.\n"
	"\n"
	"  -o FILE      also write FILE.pb.gz (pprof), .html or .svg (a flame graph), or .folded;\n"
	"               may be repeated\n"
	"  --json       print every stack as JSON, in place of the hottest functions\n"
	"  -n COUNT     how many functions to print (20)\n";

static void request_free(struct symbolize_request *request)
{
	vec_free(&request->outputs);
	debug_files_free(&request->files);
}

static struct error *parse_flags(struct symbolize_request *request, int argc, char **argv)
{
	static const struct option words[] = { { "json", no_argument, NULL, 'j' },
					       { "help", no_argument, NULL, 'h' },
					       { 0 } };

	for (int flag; (flag = getopt_long(argc, argv, ":hn:o:", words, NULL)) != -1;) {
		if (flag == ':' || flag == '?')
			return flag_error(flag, argv);
		if (flag == 'n')
			TRY(parse_count("-n", optarg, 1, INT32_MAX, &request->top));
		if (flag == 'o') {
			TRY(profile_check_output(optarg));
			vec_push(&request->outputs, optarg);
		}
		request->as_json |= flag == 'j';
		request->help |= flag == 'h';
	}
	if (optind == argc && !request->help)
		return error_usage("usage: dowse symbolize PROFILE [FOLDER | FILE]...");
	return NULL;
}

/* pprof is written from the file itself, which has more than the profile that is made of it. */
static struct error *report(const struct symbolize_request *request, const struct pprof_file *file,
			    const struct profile *profile)
{
	CLEANUP(text_free) struct text text = { 0 };
	struct error *failure = NULL;

	vec_for_each(path, &request->outputs) {
		error_report(failure);
		failure = profile_writer_for(*path) == profile_write_pprof
				  ? pprof_save(file, *path)
				  : profile_save(profile, *path);
	}
	if (request->as_json)
		profile_write_json_of("symbolize", profile, &text);
	else
		profile_write_top(profile, request->top, &text);
	fputs(text_string(&text), stdout);
	return failure;
}

struct error *command_symbolize(int argc, char **argv, UNUSED int *status)
{
	CLEANUP(request_free) struct symbolize_request request = { .top = DEFAULT_TOP };
	CLEANUP(pprof_file_free) struct pprof_file file = { 0 };
	CLEANUP(profile_free) struct profile profile = { 0 };

	TRY(parse_flags(&request, argc, argv));
	if (request.help) {
		fputs(help, stdout);
		return NULL;
	}

	const char *path = argv[optind];

	TRY(pprof_load(path, &file));
	for (int i = optind + 1; i < argc; i++)
		TRY(debug_files_add_place(&request.files, argv[i]));
	name_locations(&file, &request.files);
	profile_set_title(&profile, path);
	TRY(error_wrap(pprof_to_profile(&file, &profile), "%s", path));
	return report(&request, &file, &profile);
}
