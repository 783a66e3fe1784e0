#include "command/btf/btf.h"

#include <getopt.h>

#include "base/json.h"
#include "base/suggest.h"
#include "types/btf/diff.h"
#include "types/btf/header.h"
#include "types/btf/round_trip.h"
#include "types/btf/shape.h"

static const char help[] =
	"usage: dowse btf encode FILE [-o OUT] [--base BTF]    see dowse btf encode --help\n"
	"       dowse btf diff [--common] [--types] A [B]\n"
	"       dowse btf header FILE\n"
	"       dowse btf check [--round-trip] FILE\n"
	"\n"
	"  encode         convert DWARF to BTF\n"
	"  diff           print each difference of structure, and exit with 1 if there is one;\n"
	"                 given one file, compare its BTF with its DWARF, which may have more\n"
	"  header         print the types as C, with every size and offset kept\n"
	"  check          validate BTF, and name the first malformed type\n"
	"\n"
	"  --base BTF     the kernel's BTF, for that of a module\n"
	"  --common       ignore what only one side has\n"
	"  --types        ignore functions and variables\n"
	"  --json         have diff or check write JSON\n"
	"  --round-trip   also compile the header with $CC, and compare the result\n"
	"\n"
	"A file is raw BTF, or ELF with BTF or DWARF. Of an ELF file with both, header reads the "
	"DWARF\n"
	"and the others the BTF; dwarf:FILE and btf:FILE choose.\n";

struct btf_request {
	const char *base;
	bool common, types, round_trip, as_json;
	char **files;
	int file_count;
};

/* The letters are those of the flags that a subcommand takes. */
static const struct option flags[] = {
	{ "base", required_argument, NULL, 'b' },
	{ "common", no_argument, NULL, 'c' },
	{ "types", no_argument, NULL, 't' },
	{ "round-trip", no_argument, NULL, 'r' },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static struct load_request request_of_all(enum type_format preferred)
{
	return (struct load_request){
		preferred,
		.conversion = { .variables = VARIABLES_ALL, .functions = true, .kfunc_tags = true },
	};
}

static struct error *diff(const struct btf_request *arguments, int *status)
{
	CLEANUP(btf_input_close) struct btf_input first = { 0 }, second = { 0 };
	char *const *files = arguments->files;
	bool with_itself = arguments->file_count == 1;
	AUTO_FREE char *first_name = xasprintf("%s%s", with_itself ? "dwarf:" : "", files[0]);
	AUTO_FREE char *second_name =
		with_itself ? xasprintf("btf:%s", files[0]) : xstrdup(files[1]);
	struct diff_options options = { { first_name, second_name },
					{ arguments->common || with_itself, arguments->common },
					.types_only = arguments->types,
					.as_json = arguments->as_json };
	struct load_request of_first = request_of_all(FORMAT_BTF);

	/* Encoders differ in which function of a name they take, so any that the DWARF has will do.
	 */
	of_first.conversion.all_descriptions = with_itself;
	TRY(btf_input_open(first_name, arguments->base, of_first, &first));
	TRY(btf_input_open(second_name, arguments->base, request_of_all(FORMAT_BTF), &second));
	options.has_distilled_base[0] = first.is_distilled;
	options.has_distilled_base[1] = second.is_distilled;
	*status = btf_diff(first.btf, second.btf, &options, stdout) > 0;
	return NULL;
}

static struct error *header(const struct btf_request *arguments, UNUSED int *status)
{
	CLEANUP(btf_input_close) struct btf_input input = { 0 };
	CLEANUP(text_free) struct text text = { 0 };
	struct load_request request = { FORMAT_DWARF, .conversion.alignments = true };

	TRY(btf_input_open(arguments->files[0], arguments->base, request, &input));
	TRY(error_wrap(btf_revalidate(input.btf, BTF_VALID), "%s", arguments->files[0]));
	TRY(btf_header(input.btf, input.format == FORMAT_DWARF, &text));
	fwrite(text.bytes, 1, text.length, stdout);
	return NULL;
}

static struct error *round_trip(const struct btf_input *input, const char *name, bool as_json,
				size_t *differences)
{
	CLEANUP(text_free) struct text text = { 0 };
	const char *compiler = getenv("CC");

	TRY(btf_header(input->btf, input->format == FORMAT_DWARF, &text));
	return btf_round_trip(input->btf, name, text_string(&text),
			      compiler && *compiler ? compiler : "cc", as_json, stdout,
			      differences);
}

static void print_json_verdict(const struct btf_input *input, const char *name)
{
	CLEANUP(text_free) struct text line = { 0 };
	struct json json = { &line };

	json_open_line(&json, "valid");
	json_string(&json, "file", name);
	json_string(&json, "format", input->format == FORMAT_DWARF ? "dwarf" : "btf");
	json_unsigned(&json, "types", btf__type_cnt(input->btf) - btf_first_id(input->btf));
	json_close(&json);
	json_flush(&json, stdout);
}

static struct error *check(const struct btf_request *arguments, int *status)
{
	CLEANUP(btf_input_close) struct btf_input input = { 0 };
	struct load_request request = request_of_all(FORMAT_BTF);
	const char *name = arguments->files[0];
	size_t differences = 0;

	request.standard = BTF_VALID;
	request.conversion.alignments = arguments->round_trip;
	TRY(btf_input_open(name, arguments->base, request, &input));
	if (input.format == FORMAT_DWARF)
		TRY(error_wrap(btf_revalidate(input.btf, BTF_VALID), "%s", name));
	if (arguments->round_trip)
		TRY(round_trip(&input, name, arguments->as_json, &differences));
	*status = differences > 0;
	if (!differences && arguments->as_json)
		print_json_verdict(&input, name);
	else if (!differences)
		printf("%s: %u valid types%s%s\n", name,
		       btf__type_cnt(input.btf) - btf_first_id(input.btf),
		       input.format == FORMAT_DWARF ? ", converted from DWARF" : "",
		       arguments->round_trip ? "; the round trip changes nothing" : "");
	return NULL;
}

static const struct subcommand {
	const char *name;
	struct error *(*run)(const struct btf_request *arguments, int *status);
	const char *letters;
	int most_files;
} subcommands[] = {
	{ "diff", diff, "bcjt", 2 },
	{ "header", header, "b", 1 },
	{ "check", check, "bjr", 1 },
};

static struct error *run_subcommand(const struct subcommand *subcommand, int argc, char **argv,
				    int *status)
{
	struct btf_request arguments = { 0 };
	int flag, index;

	argv[0] = "btf";
	while ((flag = getopt_long(argc, argv, ":h", flags, &index)) != -1) {
		if (flag == 'h') {
			fputs(help, stdout);
			return NULL;
		}
		if (flag == ':' || flag == '?')
			return flag_error(flag, argv);
		if (!strchr(subcommand->letters, flag))
			return error_usage("btf %s has no flag --%s", subcommand->name,
					   flags[index].name);
		arguments.base = flag == 'b' ? optarg : arguments.base;
		arguments.as_json |= flag == 'j';
		arguments.common |= flag == 'c';
		arguments.types |= flag == 't';
		arguments.round_trip |= flag == 'r';
	}
	arguments.files = argv + optind;
	arguments.file_count = argc - optind;
	if (!arguments.file_count || arguments.file_count > subcommand->most_files)
		return error_usage("btf %s takes %s; see dowse btf --help", subcommand->name,
				   subcommand->most_files == 1 ? "one file" : "one file or two");
	if (arguments.as_json)
		print_json_start("btf");
	return subcommand->run(&arguments, status);
}

struct error *command_btf(int argc, char **argv, int *status)
{
	if (argc < 2)
		return error_usage("btf needs encode, diff, header or check; see dowse btf --help");

	struct suggestion near = { .wanted = argv[1] };

	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		fputs(help, stdout);
		return NULL;
	}
	if (!strcmp(argv[1], "encode"))
		return command_btf_encode(argc - 1, argv + 1, status);
	suggestion_offer(&near, "encode");
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++) {
		if (!strcmp(argv[1], subcommands[i].name))
			return run_subcommand(&subcommands[i], argc - 1, argv + 1, status);
		suggestion_offer(&near, subcommands[i].name);
	}
	if (near.best)
		return error_usage("btf cannot '%s'; did you mean '%s'?", argv[1], near.best);
	return error_usage("btf cannot '%s'; see dowse btf --help", argv[1]);
}
