/* `dowse btf encode`, which also takes the flags that the kernel's build gives to pahole. */
#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>

#include "command/btf/btf.h"
#include "types/btf/distill.h"
#include "types/btf/rebase.h"
#include "types/btf/save.h"

/* Kbuild chooses its flags by pahole's version. From this one on it asks for a distilled base. */
#define PAHOLE_VERSION "v1.28"

static const char help[] =
	"usage: dowse btf encode [FLAG...] FILE\n"
	"\n"
	"Converts the DWARF of an ELF file to BTF, and puts that in its .BTF section.\n"
	"\n"
	"  -o OUT            write raw BTF to OUT instead, and leave FILE alone\n"
	"  --base BTF        leave out what BTF has: for a module, give its kernel\n"
	"  --variables WHICH all (the default), per-cpu or none\n"
	"  --alignments      record forced alignments as declaration tags\n"
	"  -jTHREADS         the default is one for each processor; the result is the same\n"
	"\n"
	"A link to dowse that is named dowse-pahole runs this command, so a kernel can be built\n"
	"with make PAHOLE=dowse-pahole. It takes pahole's -J, --btf_base, --btf_encode_detached,\n"
	"--btf_features, --lang_exclude, --skip_encoding_btf_*, --btf_gen_* and --version.\n";

enum {
	THREAD_LIMIT = 4096,
	FLAG_BASE = 256,
	FLAG_VARIABLES,
	FLAG_ALIGNMENTS,
	FLAG_VERSION,
	FLAG_FEATURES,
	FLAG_LANGUAGES,
	FLAG_NO_VARIABLES,
	FLAG_NO_ENUM64,
	FLAG_NO_DECLARATION_TAGS,
	FLAG_NO_TYPE_TAGS,
	FLAG_CONSISTENT,
	FLAG_ALWAYS_SO,
};

static const struct option flags[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "base", required_argument, NULL, FLAG_BASE },
	{ "variables", required_argument, NULL, FLAG_VARIABLES },
	{ "alignments", no_argument, NULL, FLAG_ALIGNMENTS },
	{ "jobs", optional_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, FLAG_VERSION },
	{ "btf_encode", no_argument, NULL, 'J' },
	{ "btf_encode_detached", required_argument, NULL, 'o' },
	{ "btf_base", required_argument, NULL, FLAG_BASE },
	{ "btf_features", required_argument, NULL, FLAG_FEATURES },
	{ "lang_exclude", required_argument, NULL, FLAG_LANGUAGES },
	{ "skip_encoding_btf_vars", no_argument, NULL, FLAG_NO_VARIABLES },
	{ "skip_encoding_btf_enum64", no_argument, NULL, FLAG_NO_ENUM64 },
	{ "skip_encoding_btf_decl_tag", no_argument, NULL, FLAG_NO_DECLARATION_TAGS },
	{ "skip_encoding_btf_type_tag", no_argument, NULL, FLAG_NO_TYPE_TAGS },
	{ "skip_encoding_btf_inconsistent_proto", no_argument, NULL, FLAG_CONSISTENT },
	{ "btf_gen_floats", no_argument, NULL, FLAG_ALWAYS_SO },
	{ "btf_gen_optimized", no_argument, NULL, FLAG_ALWAYS_SO },
	{ "btf_gen_all", no_argument, NULL, FLAG_ALWAYS_SO },
	{ "btf_encode_force", no_argument, NULL, FLAG_ALWAYS_SO },
	{ 0 },
};

struct encoding {
	struct convert_options options;
	const char *output, *base;
	struct text features; /* each between commas */
	bool in_kernel_build, chose_variables, distils, only_informs;
};

static bool lists(struct text *list, const char *word)
{
	AUTO_FREE char *wanted = xasprintf(",%s,", word), *added = xasprintf(",+%s,", word);

	return strstr(text_string(list), wanted) || strstr(text_string(list), added);
}

/*
 * As to pahole, a feature that is not named is off, unless a + adds to the usual ones. One that is
 * not known is ignored.
 */
static void apply_features(struct encoding *encoding)
{
	struct convert_options *options = &encoding->options;
	struct text *features = &encoding->features;
	bool usual = lists(features, "default") || lists(features, "all") ||
		     strstr(text_string(features), ",+");

	encoding->distils = lists(features, "distilled_base");
	options->no_floats = !usual && !lists(features, "float");
	options->no_enum64 |= !usual && !lists(features, "enum64");
	options->no_declaration_tags |= !usual && !lists(features, "decl_tag");
	options->no_type_tags |= !usual && !lists(features, "type_tag");
	options->consistent_functions |= usual || lists(features, "consistent_func");
	options->kfunc_tags = usual || lists(features, "decl_tag_kfuncs");
	if (!encoding->chose_variables)
		options->variables = lists(features, "global_var")     ? VARIABLES_ALL
				     : usual || lists(features, "var") ? VARIABLES_PER_CPU
								       : VARIABLES_NONE;
}

static struct error *exclude_languages(struct convert_options *options, char *list)
{
	for (const char *language; (language = strsep(&list, ","));) {
		if (!strcasecmp(language, "rust"))
			options->no_rust = true;
		else if (!strncasecmp(language, "c++", 3))
			options->no_cplusplus = true;
		else if (strcasecmp(language, "asm") && strcasecmp(language, "go"))
			return error_usage("--lang_exclude takes rust, c++, go or asm, not '%s'",
					   language);
	}
	return NULL;
}

static struct error *choose_variables(struct encoding *encoding, const char *which)
{
	static const char *const names[] = {
		[VARIABLES_NONE] = "none", [VARIABLES_PER_CPU] = "per-cpu", [VARIABLES_ALL] = "all"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(which, names[i])) {
			encoding->options.variables = i;
			encoding->chose_variables = true;
			return NULL;
		}
	}
	return error_usage("--variables takes all, per-cpu or none, not '%s'", which);
}

/* pahole's -j may stand alone, so getopt() does not take "-j 4" for one flag. */
static struct error *choose_threads(struct convert_options *options, char **argv)
{
	const char *count = optarg, *next = argv[optind];
	uint64_t threads = 0;

	if (!count && next && *next && !next[strspn(next, "0123456789")])
		count = argv[optind++];
	if (count)
		TRY(parse_count("-j", count, 1, THREAD_LIMIT, &threads));
	options->threads = threads;
	return NULL;
}

static struct error *take_flag(struct encoding *encoding, int flag, char **argv)
{
	struct convert_options *options = &encoding->options;

	encoding->in_kernel_build |= flag == 'J';
	options->alignments |= flag == FLAG_ALIGNMENTS;
	options->no_enum64 |= flag == FLAG_NO_ENUM64;
	options->no_declaration_tags |= flag == FLAG_NO_DECLARATION_TAGS;
	options->no_type_tags |= flag == FLAG_NO_TYPE_TAGS;
	options->consistent_functions |= flag == FLAG_CONSISTENT;
	switch (flag) {
	case 'h':
	case FLAG_VERSION:
		fputs(flag == 'h' ? help : PAHOLE_VERSION "\n", stdout);
		encoding->only_informs = true;
		return NULL;
	case 'o':
		encoding->output = optarg;
		return NULL;
	case FLAG_BASE:
		encoding->base = optarg;
		return NULL;
	case FLAG_FEATURES:
		text_printf(&encoding->features, ",%s,", optarg);
		return NULL;
	case 'j':
		return choose_threads(options, argv);
	case FLAG_VARIABLES:
		return choose_variables(encoding, optarg);
	case FLAG_NO_VARIABLES:
		return choose_variables(encoding, "none");
	case FLAG_LANGUAGES:
		return exclude_languages(options, optarg);
	case ':':
	case '?':
		return flag_error(flag, argv);
	default:
		return NULL;
	}
}

static struct error *check_output(const char *output, const char *input)
{
	struct stat written, read;

	if (input && !stat(output, &written) && !stat(input, &read) &&
	    written.st_dev == read.st_dev && written.st_ino == read.st_ino)
		return error_usage("-o would overwrite %s, which is an input", input);
	return NULL;
}

/* A .BTF.base that is there already would give the new types the wrong meaning, so it is renewed.
 */
static struct error *save_in_elf(const struct encoding *encoding, const struct btf *btf,
				 struct elf_file *elf)
{
	bool has_distilled_base = elf_file_section(elf, DISTILLED_BASE_SECTION);
	AUTO_BTF struct btf *base = NULL, *split = NULL;

	if (has_distilled_base && !encoding->base)
		return error_usage("%s has a " DISTILLED_BASE_SECTION
				   ", so give its kernel with --base, or use -o",
				   elf->path);
	if (encoding->base && (encoding->distils || has_distilled_base))
		TRY(error_wrap(btf_distill(btf, &base, &split), "%s", elf->path));
	return btf_save_in_elf(split ?: btf, base, elf);
}

static struct error *encode(const struct encoding *encoding, const char *path)
{
	AUTO_ELF_FILE struct elf_file *elf = NULL;
	AUTO_BTF struct btf *base = NULL, *whole = NULL, *split = NULL;
	struct omissions omitted = { 0 };

	TRY(elf_file_open(path, &elf));
	if (encoding->output)
		TRY(check_output(encoding->output, path)
			    ?: check_output(encoding->output, encoding->base));
	else
		TRY(btf_check_room(elf));
	if (encoding->base)
		TRY(btf_load(encoding->base, &(struct load_request){ FORMAT_BTF, true }, &base));
	TRY(dwarf_convert(elf, &encoding->options, &whole, &omitted));
	if (base)
		TRY(error_wrap(btf_rebase(whole, base, &split), "%s", path));

	const struct btf *result = split ?: whole;

	TRY(error_wrap(btf_revalidate(result, BTF_VALID), "%s: its BTF would be malformed", path));
	TRY(encoding->output ? btf_save_raw(result, encoding->output)
			     : save_in_elf(encoding, result, elf));

	/* A kernel build would repeat the routine omissions for every module. */
	report_omissions(path, &omitted,
			 encoding->in_kernel_build ? OMIT_FIRST_ROUTINE : OMISSION_KINDS);
	return NULL;
}

static void encoding_free(struct encoding *encoding)
{
	text_free(&encoding->features);
}

struct error *command_btf_encode(int argc, char **argv, UNUSED int *status)
{
	CLEANUP(encoding_free)
	struct encoding encoding = {
		.options = { .variables = VARIABLES_ALL, .functions = true, .kfunc_tags = true },
	};

	argv[0] = "btf encode";
	for (int flag; (flag = getopt_long(argc, argv, ":ho:j::J", flags, NULL)) != -1;)
		TRY(take_flag(&encoding, flag, argv));
	if (encoding.only_informs)
		return NULL;
	if (optind + 1 != argc)
		return error_usage("btf encode takes one file; see dowse btf encode --help");
	if (encoding.features.length)
		apply_features(&encoding);
	else if (encoding.in_kernel_build && !encoding.chose_variables)
		encoding.options.variables = VARIABLES_PER_CPU;
	return encode(&encoding, argv[optind]);
}
