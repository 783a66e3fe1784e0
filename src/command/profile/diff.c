#include "command/profile/diff.h"

#include <getopt.h>

#include "command/command.h"
#include "output/profile/comparison.h"
#include "output/profile/profile_file.h"

enum {
	DEFAULT_TOP = 20
};

struct diff_request {
	VEC(const char *) outputs;
	uint64_t top; /* 0 unless it was given */
	bool as_json, help;
};

static const char help[] =
	"usage: dowse profile --diff BEFORE AFTER [FLAG...]\n"
	"\n"
	"Compares two saved profiles, pprof or folded, and prints the functions whose share of\n"
	"the whole changed most.\n"
	"\n"
	"  -o FILE      also write FILE.html or .svg, a differential flame graph; may be repeated\n"
	"  --json       print every change as JSON, in place of the table\n"
	"  -n COUNT     how many functions to print (20)\n";

static void request_free(struct diff_request *request)
{
	vec_free(&request->outputs);
}

static struct error *add_output(struct diff_request *request, const char *path)
{
	profile_writer *writer = profile_writer_for(path);

	if (writer != profile_write_html && writer != profile_write_svg)
		return error_usage("%s must end in .html or .svg, since --diff draws a flame graph",
				   path);
	vec_push(&request->outputs, path);
	return profile_check_output(path);
}

static struct error *parse_flags(struct diff_request *request, int argc, char **argv)
{
	static const struct option words[] = { { "diff", no_argument, NULL, 'D' },
					       { "json", no_argument, NULL, 'j' },
					       { "help", no_argument, NULL, 'h' },
					       { 0 } };

	optind = 0;
	for (int flag; (flag = getopt_long(argc, argv, ":hn:o:", words, NULL)) != -1;) {
		if (flag == ':')
			return flag_error(flag, argv);
		if (flag == '?')
			return error_usage(
				"--diff compares saved profiles, so it takes only -o, -n "
				"and --json");
		if (flag == 'n')
			TRY(parse_count("-n", optarg, 1, INT32_MAX, &request->top));
		if (flag == 'o')
			TRY(add_output(request, optarg));
		request->as_json |= flag == 'j';
		request->help |= flag == 'h';
	}
	if (argc - optind != SIDE_COUNT && !request->help)
		return error_usage("--diff takes two saved profiles, BEFORE and AFTER");
	return NULL;
}

static struct error *report(const struct diff_request *request, const struct comparison *comparison)
{
	CLEANUP(text_free) struct text text = { 0 };
	struct error *failure = NULL;

	if (request->as_json)
		comparison_write_json(comparison, request->top ?: SIZE_MAX, &text);
	else
		comparison_write_top(comparison, request->top ?: DEFAULT_TOP, &text);
	vec_for_each(path, &request->outputs) {
		error_report(failure);
		failure = profile_save(&comparison->merged, *path);
	}
	fputs(text_string(&text), stdout);
	return failure;
}

struct error *profile_diff(int argc, char **argv)
{
	CLEANUP(request_free) struct diff_request request = { 0 };
	CLEANUP(comparison_free) struct comparison comparison = { 0 };

	TRY(parse_flags(&request, argc, argv));
	if (request.help) {
		fputs(help, stdout);
		return NULL;
	}
	for (enum profile_side side = 0; side < SIDE_COUNT; side++)
		TRY(profile_load(argv[optind + side], &comparison.sides[side]));
	TRY(comparison_make(&comparison));
	return report(&request, &comparison);
}
