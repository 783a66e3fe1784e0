#include "types/layout/layout.h"

#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/suggest.h"
#include "command/btf/btf.h"
#include "types/btf/spell.h"
#include "types/type.h"

static const char help[] =
	"usage: dowse layout [FLAG...] TYPE...\n"
	"       dowse layout [FLAG...] --sizes | --waste [PATTERN...]\n"
	"\n"
	"Shows the offsets, holes and cache lines of a struct, union, enum or typedef. By default "
	"it is\n"
	"one of the running kernel or its modules; MODULE`TYPE names the module.\n"
	"\n"
	"  --file FILE       take the types from DWARF or BTF\n"
	"  --base BTF        the kernel's BTF, if FILE has only a module's\n"
	"  --at OFFSET       name the member that holds this byte\n"
	"  --reorder         show an order of the members that takes less space\n"
	"  --expand          open the members that are named structs too\n"
	"  --cacheline BYTES 64 by default\n"
	"  --json            write JSON, one type a line\n"
	"  --sizes           list structs and unions, the largest first\n"
	"  --waste           list those with holes or padding, the most first\n";

enum task {
	SHOW,
	NAME_MEMBER,
	LIST_BY_SIZE,
	LIST_BY_WASTE,
};

struct type_source {
	const char *module; /* NULL for a file or the kernel itself */
	const struct btf *btf;
};

struct layout_request {
	enum task task;
	const char *file, *base;
	uint64_t offset;
	struct layout_style style;
	bool as_json;

	struct btf_input input;
	struct type_store *kernel;
	VEC(struct type_source) sources;
};

struct type_row {
	const struct type_source *source;
	uint32_t id;
	const char *name;
	uint64_t key, size, waste;
};

static void request_free(struct layout_request *request)
{
	btf_input_close(&request->input);
	if (request->kernel)
		type_store_destroy(request->kernel);
	vec_free(&request->sources);
}

static struct error *open_types(struct layout_request *request)
{
	struct load_request load = { FORMAT_DWARF,
				     .conversion = { .alignments = true, .source_names = true } };
	const struct btf *btf;

	if (request->file) {
		TRY(btf_input_open(request->file, request->base, load, &request->input));
		btf = request->input.btf;
	} else {
		request->kernel = type_store_create();
		TRY(type_store_btf(request->kernel, NULL, &btf));
	}
	vec_push(&request->sources, { NULL, btf });
	return NULL;
}

static void open_modules(struct layout_request *request)
{
	if (!request->kernel || request->sources.count > 1)
		return;
	map_for_each(entry, type_store_modules(request->kernel)) {
		if (entry->value != request->sources.items[0].btf)
			vec_push(&request->sources, { entry->key, entry->value });
	}
}

/* How closely a type's name fits the one that was typed. */
enum fit {
	FIT_NONE,
	FIT_TYPEDEF_IN_SCOPE,
	FIT_IN_SCOPE, /* "vector" for "std::vector" */
	FIT_TYPEDEF,
	FIT_EXACT,
};

struct query {
	const char *keyword; /* or NULL */
	const char *name;
	char *identifier; /* what a C++ name becomes in BTF, or NULL */
};

static bool is_shown(const struct btf_type *type)
{
	return type->name_off && (btf_is_composite(type) || btf_is_typedef(type) ||
				  (btf_is_any_enum(type) && btf_vlen(type)));
}

static bool ends_in_scope(const char *name, const struct query *query)
{
	const char *found = strstr(name, "::");

	while (found && strcmp(found + 2, query->name))
		found = strstr(found + 2, "::");
	return found;
}

static enum fit fit_of(const struct btf *btf, const struct btf_type *type,
		       const struct query *query)
{
	if (!is_shown(type))
		return FIT_NONE;

	const char *name = btf_name(btf, type);
	bool is_typedef = btf_is_typedef(type);

	if (query->keyword && strcmp(query->keyword, is_typedef ? "typedef" : btf_keyword(type)))
		return FIT_NONE;
	if (!strcmp(name, query->name) || (query->identifier && !strcmp(name, query->identifier)))
		return is_typedef ? FIT_TYPEDEF : FIT_EXACT;
	if (ends_in_scope(name, query))
		return is_typedef ? FIT_TYPEDEF_IN_SCOPE : FIT_IN_SCOPE;
	return FIT_NONE;
}

static void query_free(struct query *query)
{
	free(query->identifier);
}

static struct query parse_query(const char *text)
{
	static const char *const keywords[][2] = {
		{ "struct ", "struct" }, { "class ", "struct" },    { "union ", "union" },
		{ "enum ", "enum" },     { "typedef ", "typedef" },
	};
	struct query query = { .name = text };

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		size_t length = strlen(keywords[i][0]);

		if (!strncmp(text, keywords[i][0], length))
			query = (struct query){ keywords[i][1],
						text + length + strspn(text + length, " ") };
	}
	if (!is_c_identifier(query.name))
		query.identifier = c_identifier(query.name);
	return query;
}

typedef VEC(uint32_t) id_list;

static void find_best(const struct btf *btf, uint32_t first, const struct query *query,
		      id_list *ids)
{
	enum fit best = FIT_NONE;

	for (uint32_t id = first, end = btf__type_cnt(btf); id < end; id++) {
		enum fit fit = fit_of(btf, btf__type_by_id(btf, id), query);

		if (fit > best)
			ids->count = 0;
		best = MAX(best, fit);
		if (fit && fit == best)
			vec_push(ids, id);
	}
}

static struct error *describe(const struct layout_request *request, const struct btf *btf,
			      uint32_t id, const char *module, struct text *out)
{
	if (request->task == NAME_MEMBER)
		return layout_print_offset(btf, id, request->offset, request->as_json, out);
	if (request->as_json)
		layout_print_json(btf, id, module, &request->style, out);
	else
		layout_print(btf, id, &request->style, out);
	return NULL;
}

/* Types of one name that differ only in what they point to look the same, and are shown once. */
static struct error *show_from(const struct layout_request *request,
			       const struct type_source *source, uint32_t first,
			       const struct query *query, bool *found)
{
	AUTO_VEC id_list ids = { 0 };
	CLEANUP(map_free) struct map shown = { 0 };

	find_best(source->btf, first, query, &ids);
	vec_for_each(id, &ids) {
		CLEANUP(text_free) struct text text = { 0 };
		const char *module = *id >= btf_first_id(source->btf) ? source->module : NULL;

		TRY(describe(request, source->btf, *id, module, &text));
		if (map_get(&shown, text.bytes, text.length))
			continue;
		*map_slot(&shown, text.bytes, text.length) = id;
		if (module && !request->as_json)
			printf("/* in module %s */\n", module);
		fputs(text_string(&text), stdout);
		*found = true;
	}
	return NULL;
}

static struct error *not_found(const struct layout_request *request, const struct query *query)
{
	struct suggestion near = { .wanted = query->name };
	const char *where = request->file ?: "the running kernel";

	vec_for_each(source, &request->sources) {
		const struct btf *btf = source->btf;

		for (uint32_t id = source->module ? btf_first_id(btf) : 1; id < btf__type_cnt(btf);
		     id++) {
			const struct btf_type *type = btf__type_by_id(btf, id);

			if (btf_is_fwd(type) && !strcmp(btf_name(btf, type), query->name))
				return error_new("%s declares %s %s, but does not define it", where,
						 btf_keyword(type), query->name);
			if (is_shown(type))
				suggestion_offer(&near, btf_name(btf, type));
		}
	}
	if (near.best)
		return error_new("%s has no %s %s; did you mean %s?", where,
				 query->keyword ?: "type", query->name, near.best);
	return error_new("%s has no %s %s", where, query->keyword ?: "type", query->name);
}

static struct error *show_in_module(struct layout_request *request, const char *module,
				    const char *name)
{
	CLEANUP(query_free) struct query query = parse_query(name);
	struct type_source source = { module };
	bool found = false;

	TRY(type_store_btf(request->kernel, module, &source.btf));
	source.module = strcmp(module, "vmlinux") ? module : NULL;
	TRY(show_from(request, &source, btf_first_id(source.btf), &query, &found));
	if (!found)
		TRY(show_from(request, &source, 1, &query, &found));
	return found ? NULL : error_new("module %s has no type %s", module, query.name);
}

static struct error *show(struct layout_request *request, char *text)
{
	char *scope = request->kernel ? strchr(text, '`') : NULL;

	if (scope) {
		*scope = 0;
		return show_in_module(request, *text ? text : "vmlinux", scope + 1);
	}

	CLEANUP(query_free) struct query query = parse_query(text);
	bool found = false;

	TRY(show_from(request, request->sources.items, 1, &query, &found));
	if (found)
		return NULL;
	open_modules(request);
	vec_for_each(source, &request->sources) {
		if (source->module)
			TRY(show_from(request, source, btf_first_id(source->btf), &query, &found));
	}
	return found ? NULL : not_found(request, &query);
}

static bool matches_any(const char *name, char **patterns)
{
	for (char **pattern = patterns; *pattern; pattern++) {
		if (!fnmatch(*pattern, name, 0))
			return true;
	}
	return !*patterns;
}

/* The struct or union that a type gives a name to, or 0. */
static uint32_t named_composite(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	uint32_t named = btf_is_typedef(type) ? btf_unqualified(btf, type->type) : id;
	const struct btf_type *composite = btf__type_by_id(btf, named);

	return btf_is_composite(composite) && !composite->name_off == (named != id) ? named : 0;
}

static int compare_rows(const void *a, const void *b)
{
	const struct type_row *left = a, *right = b;

	if (left->key != right->key)
		return left->key > right->key ? -1 : 1;
	return strcmp(left->name, right->name)
		       ?: left->source != right->source ? (left->source > right->source) * 2 - 1
							: (left->id > right->id) * 2 - 1;
}

static void print_row(const struct type_row *row)
{
	const struct btf_type *type = btf__type_by_id(row->source->btf, row->id);
	const char *module = row->source->module;

	printf("%10" PRIu64 " %8" PRIu64 "  %s%s%s %s\n", row->size, row->waste, module ?: "",
	       module ? "`" : "", btf_is_typedef(type) ? "typedef" : btf_keyword(type), row->name);
}

static void print_json_row(const struct type_row *row)
{
	const struct btf_type *type = btf__type_by_id(row->source->btf, row->id);
	CLEANUP(text_free) struct text line = { 0 };
	struct json json = { &line };

	json_open_line(&json, "size");
	json_string(&json, "kind", btf_is_typedef(type) ? "typedef" : btf_keyword(type));
	json_string(&json, "name", row->name);
	json_string(&json, "module", row->source->module);
	json_unsigned(&json, "size", row->size);
	json_unsigned(&json, "waste", row->waste);
	json_close(&json);
	json_flush(&json, stdout);
}

static void list(struct layout_request *request, char **patterns)
{
	AUTO_VEC VEC(struct type_row) rows = { 0 };

	open_modules(request);
	vec_for_each(source, &request->sources) {
		const struct btf *btf = source->btf;

		for (uint32_t id = btf_first_id(btf); id < btf__type_cnt(btf); id++) {
			uint32_t composite = named_composite(btf, id);
			struct type_row row = { source, id,
						btf_name(btf, btf__type_by_id(btf, id)) };

			if (!composite || !matches_any(row.name, patterns))
				continue;
			row.size = btf_size(btf, composite);
			row.waste = layout_waste(btf, composite);
			row.key = request->task == LIST_BY_SIZE ? row.size : row.waste;
			if (row.waste || request->task == LIST_BY_SIZE)
				vec_push(&rows, row);
		}
	}
	vec_sort(&rows, compare_rows);
	if (!request->as_json)
		printf("%10s %8s  %s\n", "SIZE", "WASTE", "TYPE");
	vec_for_each(row, &rows)
		(request->as_json ? print_json_row : print_row)(row);
}

static struct error *choose_task(struct layout_request *request, enum task task)
{
	if (request->task != SHOW && request->task != task)
		return error_usage("give only one of --at, --sizes and --waste");
	request->task = task;
	return NULL;
}

static struct error *take_flag(struct layout_request *request, int flag, char **argv)
{
	uint64_t size;

	switch (flag) {
	case 'f':
		request->file = optarg;
		return NULL;
	case 'b':
		request->base = optarg;
		return NULL;
	case 'r':
		request->style.reorder = true;
		return NULL;
	case 'j':
		request->as_json = true;
		return NULL;
	case 'e':
		request->style.expand = true;
		return NULL;
	case 'c':
		TRY(parse_count("--cacheline", optarg, 1, 1 << 30, &size));
		request->style.cache_line = size;
		return NULL;
	case 'a':
		TRY(parse_count("--at", optarg, 0, UINT32_MAX, &request->offset));
		return choose_task(request, NAME_MEMBER);
	case 's':
		return choose_task(request, LIST_BY_SIZE);
	case 'w':
		return choose_task(request, LIST_BY_WASTE);
	default:
		return flag_error(flag, argv);
	}
}

static bool is_keyword(const char *word)
{
	return !strcmp(word, "struct") || !strcmp(word, "union") || !strcmp(word, "enum") ||
	       !strcmp(word, "class") || !strcmp(word, "typedef");
}

/* "struct file" may come as one word or as two. */
static void show_all(struct layout_request *request, char **words, int *status)
{
	while (*words) {
		bool joined = is_keyword(words[0]) && words[1];
		AUTO_FREE char *name =
			joined ? xasprintf("%s %s", words[0], words[1]) : xstrdup(*words);
		struct error *error = show(request, name);

		*status |= error != NULL;
		error_report(error);
		words += 1 + joined;
	}
}

struct error *command_layout(int argc, char **argv, int *status)
{
	static const struct option flags[] = {
		{ "file", required_argument, NULL, 'f' },
		{ "base", required_argument, NULL, 'b' },
		{ "at", required_argument, NULL, 'a' },
		{ "reorder", no_argument, NULL, 'r' },
		{ "expand", no_argument, NULL, 'e' },
		{ "cacheline", required_argument, NULL, 'c' },
		{ "sizes", no_argument, NULL, 's' },
		{ "waste", no_argument, NULL, 'w' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	CLEANUP(request_free) struct layout_request request = { .style.cache_line = 64 };

	for (int flag; (flag = getopt_long(argc, argv, ":hf:", flags, NULL)) != -1;) {
		if (flag == 'h') {
			fputs(help, stdout);
			return NULL;
		}
		TRY(take_flag(&request, flag, argv));
	}

	bool lists = request.task == LIST_BY_SIZE || request.task == LIST_BY_WASTE;

	if (!lists && optind == argc)
		return error_usage(
			"layout needs a type, --sizes or --waste; see dowse layout --help");
	if (request.base && !request.file)
		return error_usage("--base goes with --file");
	TRY(open_types(&request));
	if (request.as_json)
		print_json_start("layout");
	if (lists)
		list(&request, argv + optind);
	else
		show_all(&request, argv + optind, status);
	return NULL;
}
