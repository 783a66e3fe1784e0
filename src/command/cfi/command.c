/* dowse cfi: how each function of a file finds its caller. */
#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/suggest.h"
#include "command/cfi/listing.h"
#include "command/command.h"
#include "elf/symbols.h"

static const char help[] =
	"usage: dowse cfi [--json] FILE [FUNCTION]\n"
	"\n"
	"Prints the call-frame instructions of an ELF file, and the table that they make.\n"
	"FUNCTION is a name, a glob, or an address such as 0x1139.\n"
	"\n"
	"In a table, cfa is the caller's stack pointer and ra the return address. [X] is what\n"
	"lies at address X, {X} comes from an expression, and - means that there is no rule.\n";

static bool is_named(const char *pattern, const char *name)
{
	AUTO_FREE char *plain = demangle(name, false);

	return !fnmatch(pattern, name, 0) || (plain && !fnmatch(pattern, plain, 0));
}

/* A signal trampoline's FDE starts one byte before its code. */
static struct error *print_entry(struct elf_file *file, const struct cfi_fde *fde, bool is_first,
				 bool as_json)
{
	uint64_t start = fde->start + fde->cie->is_signal_frame;
	const struct symbol *symbol = symbol_at(elf_file_symbols(file), start);
	const struct elf_section *section = elf_file_section_at(file, start);
	AUTO_FREE char *plain = symbol ? demangle(symbol->name, true) : NULL;
	CLEANUP(text_free) struct text text = { 0 };
	const char *name = plain ?: symbol ? symbol->name : section ? section->name : "?";

	text_puts(&text, is_first || as_json ? "" : "\n");

	struct error *error = (as_json ? cfi_listing_json : cfi_listing)(&text, fde, name);

	fwrite(text.bytes, 1, text.length, stdout);
	return error;
}

/* Marks the FDEs of each function of that name, and of its .cold part. */
static struct error *choose_by_name(struct elf_file *file, const struct cfi *cfi, const char *name,
				    bool *chosen)
{
	AUTO_FREE char *parts = xasprintf("%s.*", name);
	struct suggestion near = { .wanted = name };
	bool exists = false, is_described = false;

	vec_for_each(symbol, &elf_file_symbols(file)->symbols) {
		suggestion_offer(&near, symbol->name);
		if (!is_named(name, symbol->name) && fnmatch(parts, symbol->name, 0))
			continue;
		exists = true;
		for (uint64_t at = symbol->address, end = at + MAX(symbol->size, 1); at < end;) {
			const struct cfi_fde *fde = cfi_find(cfi, at);

			if (!fde)
				break;
			chosen[fde - cfi->fdes.items] = is_described = true;
			at = fde->end;
		}
	}
	if (is_described)
		return NULL;
	if (exists)
		return error_new("%s has no call-frame information for %s", file->path, name);
	if (near.best)
		return error_new("%s has no function %s; did you mean %s?", file->path, name,
				 near.best);
	return error_new("%s has no function %s", file->path, name);
}

static struct error *choose(struct elf_file *file, const struct cfi *cfi, const char *function,
			    bool *chosen)
{
	char *end;

	if (strncmp(function, "0x", 2))
		return choose_by_name(file, cfi, function, chosen);

	const struct cfi_fde *fde = cfi_find(cfi, strtoull(function, &end, 16));

	if (*end)
		return error_usage("'%s' is not an address", function);
	if (!fde)
		return error_new("%s has no call-frame information for %s", file->path, function);
	chosen[fde - cfi->fdes.items] = true;
	return NULL;
}

static struct error *print_entries(struct elf_file *file, const struct cfi *cfi,
				   const char *function, bool as_json, int *status)
{
	AUTO_FREE bool *chosen = xcalloc(cfi->fdes.count + 1, sizeof(bool));
	size_t printed = 0;

	if (!cfi->fdes.count)
		return error_new("%s has no call-frame information", file->path);
	if (function)
		TRY(choose(file, cfi, function, chosen));
	if (as_json)
		print_json_start("cfi");
	for (size_t i = 0; i < cfi->fdes.count; i++) {
		struct error *error =
			!function || chosen[i]
				? print_entry(file, &cfi->fdes.items[i], !printed++, as_json)
				: NULL;

		*status |= error != NULL;
		error_report(error);
	}
	return NULL;
}

struct error *command_cfi(int argc, char **argv, int *status)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;
	static const struct option words[] = { { "json", no_argument, NULL, 'j' },
					       { "help", no_argument, NULL, 'h' },
					       { 0 } };
	bool as_json = false;

	for (int flag; (flag = getopt_long(argc, argv, ":h", words, NULL)) != -1;) {
		if (flag == 'h') {
			fputs(help, stdout);
			return NULL;
		}
		if (flag != 'j')
			return flag_error(flag, argv);
		as_json = true;
	}
	if (optind == argc || argc - optind > 2)
		return error_usage("usage: dowse cfi FILE [FUNCTION]");
	TRY(elf_file_open(argv[optind], &file));

	CLEANUP(cfi_free) struct cfi cfi = { 0 };
	struct error *damage = cfi_read(file, &cfi);

	if (damage && !cfi.fdes.count)
		return damage;
	*status = damage != NULL;
	error_report(damage);
	return print_entries(file, &cfi, argv[optind + 1], as_json, status);
}
