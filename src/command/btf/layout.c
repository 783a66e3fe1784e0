/* dowse layout */
#include <getopt.h>
#include <stdio.h>

#include "base/json.h"
#include "base/suggest.h"
#include "command/btf/btf.h"
#include "types/layout/lists.h"
#include "types/type.h"

static const char help[] =
	"usage: dowse layout [FLAG...] TYPE...\n"
	"       dowse layout [FLAG...] --sizes | --waste [PATTERN...]\n"
	"       dowse layout [FLAG...] --contains TYPE | --pointers-to TYPE [PATTERN...]\n"
	"\n"
	"Shows the offsets, holes and cache lines of a struct, union, enum or typedef, or the\n"
	"prototype of a function. By default it is one of the running kernel or its modules;\n"
	"MODULE`TYPE names the module.\n"
	"\n"
	"  --file FILE       take the types from DWARF or BTF\n"
	"  --base BTF        the kernel's BTF, if FILE has only a module's\n"
	"  --at OFFSET       name the member that holds this byte\n"
	"  --reorder         show an order of the members that takes less space\n"
	"  --expand          open the members that are named structs too\n"
	"  --cacheline BYTES 64 by default\n"
	"  --hex             write offsets and sizes in hexadecimal\n"
	"  --json            write JSON, one type a line\n"
	"  --sizes           list structs and unions, the largest first\n"
	"  --waste           list those with holes or padding, the most first\n"
	"  --contains TYPE   list the members that are a TYPE, or an array of them\n"
	"  --pointers-to TYPE  list the members that point to a TYPE\n";

enum task {
	SHOW,
	NAME_MEMBER,
	LIST_BY_SIZE,
	LIST_BY_WASTE,
	LIST_CONTAINERS,
	LIST_POINTERS,
};

struct layout_request {
	enum task task;
	const char *file, *base;
	uint64_t offset;
	struct layout_style style;
	const char *used; /* the type of --contains or --pointers-to */
	bool has_functions;

	struct btf_input input;
	struct type_store *kernel;
	type_source_list sources;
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
				     .conversion = { .functions = request->has_functions,
						     .alignments = true,
						     .bases = true,
						     .source_names = true } };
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

/* Converting a file's functions takes time, so that waits until a name is not a type's. */
static struct error *open_functions(struct layout_request *request)
{
	if (!request->file || request->has_functions || request->input.format != FORMAT_DWARF)
		return NULL;
	btf_input_close(&request->input);
	request->input = (struct btf_input){ 0 };
	request->sources.count = 0;
	request->has_functions = true;
	return open_types(request);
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

static struct error *describe(const struct layout_request *request, const struct btf *btf,
			      uint32_t id, const char *module, struct text *out)
{
	if (request->task == NAME_MEMBER && btf_is_func(btf__type_by_id(btf, id)))
		return error_new("%s is a function, so it has no members",
				 btf_name(btf, btf__type_by_id(btf, id)));
	if (request->task == NAME_MEMBER)
		return layout_print_offset(btf, id, request->offset, &request->style, out);
	if (request->style.as_json)
		layout_print_json(btf, id, module, &request->style, out);
	else
		layout_print(btf, id, &request->style, out);
	return NULL;
}

/* Types of one name that differ only in what they point to look the same, and are shown once. */
static struct error *show_from(const struct layout_request *request,
			       const struct type_source *source, uint32_t first,
			       const struct type_query *query, bool *found)
{
	AUTO_VEC type_id_list ids = { 0 };
	CLEANUP(map_free) struct map shown = { 0 };

	type_query_find(source->btf, first, query, &ids);
	vec_for_each(id, &ids) {
		CLEANUP(text_free) struct text text = { 0 };
		const char *module = *id >= btf_first_id(source->btf) ? source->module : NULL;

		TRY(describe(request, source->btf, *id, module, &text));
		if (map_get(&shown, text.bytes, text.length))
			continue;
		*map_slot(&shown, text.bytes, text.length) = id;
		if (module && !request->style.as_json)
			printf("/* in module %s */\n", module);
		fputs(text_string(&text), stdout);
		*found = true;
	}
	return NULL;
}

static struct error *not_found(const struct layout_request *request, const struct type_query *query)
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
			if (type_has_layout(type))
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
	CLEANUP(type_query_free) struct type_query query = type_query_parse(name);
	struct type_source source = { module };
	bool found = false;

	TRY(type_store_btf(request->kernel, module, &source.btf));
	source.module = strcmp(module, "vmlinux") ? module : NULL;
	TRY(show_from(request, &source, btf_first_id(source.btf), &query, &found));
	if (!found)
		TRY(show_from(request, &source, 1, &query, &found));
	return found ? NULL : error_new("module %s has no type %s", module, query.name);
}

/* The kernel's own type hides those of its modules. */
static struct error *show_from_any(struct layout_request *request, const struct type_query *query,
				   bool *found)
{
	TRY(show_from(request, request->sources.items, 1, query, found));
	if (*found)
		return NULL;
	open_modules(request);
	vec_for_each(source, &request->sources) {
		if (source->module)
			TRY(show_from(request, source, btf_first_id(source->btf), query, found));
	}
	return NULL;
}

static struct error *show(struct layout_request *request, char *text)
{
	char *scope = request->kernel ? strchr(text, '`') : NULL;

	if (scope) {
		*scope = 0;
		return show_in_module(request, *text ? text : "vmlinux", scope + 1);
	}

	CLEANUP(type_query_free) struct type_query query = type_query_parse(text);
	bool found = false;
	struct type_query function = { "function", query.name };
	bool wants_function = !query.keyword || !strcmp(query.keyword, function.keyword);

	query.types_only = true;
	TRY(show_from_any(request, &query, &found));
	if (!found && wants_function) {
		TRY(open_functions(request));
		TRY(show_from_any(request, &function, &found));
	}
	return found ? NULL : not_found(request, &query);
}

/* A typedef of a struct stands for the struct, so that members which spell it out are found too. */
static struct error *find_used_type(struct layout_request *request, struct type_query *query)
{
	vec_for_each(source, &request->sources) {
		const struct btf *btf = source->btf;

		for (uint32_t id = source->module ? btf_first_id(btf) : 0; id < btf__type_cnt(btf);
		     id++) {
			const struct btf_type *bare = btf_bare_type(btf, id);

			if (!type_query_names(btf, btf__type_by_id(btf, id), query))
				continue;
			if (btf_is_typedef(btf__type_by_id(btf, id)) && btf_is_tagged(bare) &&
			    bare->name_off) {
				query->keyword = btf_keyword(bare);
				query->name = btf_name(btf, bare);
			}
			return NULL;
		}
	}
	return not_found(request, query);
}

static struct error *list(struct layout_request *request, char **patterns)
{
	bool by_pointer = request->task == LIST_POINTERS;

	open_modules(request);
	if (!request->used) {
		layout_list_sizes(&request->sources, patterns, request->task == LIST_BY_WASTE,
				  &request->style);
		return NULL;
	}

	CLEANUP(type_query_free) struct type_query query = type_query_parse(request->used);

	TRY(find_used_type(request, &query));
	if (!layout_list_uses(&request->sources, patterns, &query, by_pointer, &request->style))
		notice("no member %s %s", by_pointer ? "points to" : "is of the type",
		       request->used);
	return NULL;
}

static struct error *choose_task(struct layout_request *request, enum task task)
{
	if (request->task != SHOW && request->task != task)
		return error_usage(
			"give only one of --at, --sizes, --waste, --contains and --pointers-to");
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
		request->style.as_json = true;
		return NULL;
	case 'e':
		request->style.expand = true;
		return NULL;
	case 'x':
		request->style.hex = true;
		return NULL;
	case 'C':
	case 'P':
		request->used = optarg;
		return choose_task(request, flag == 'C' ? LIST_CONTAINERS : LIST_POINTERS);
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

/* "struct file" may come as one word or as two. */
static void show_all(struct layout_request *request, char **words, int *status)
{
	while (*words) {
		bool joined = is_query_keyword(words[0]) && words[1];
		AUTO_FREE char *name =
			joined ? xasprintf("%s %s", words[0], words[1]) : xstrdup(*words);
		struct error *error = show(request, name);

		*status |= error != NULL;
		error_report(error);
		if (!request->sources.count)
			return; /* the file could not be read again */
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
		{ "contains", required_argument, NULL, 'C' },
		{ "pointers-to", required_argument, NULL, 'P' },
		{ "hex", no_argument, NULL, 'x' },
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

	bool lists = request.task >= LIST_BY_SIZE;

	if (!lists && optind == argc)
		return error_usage(
			"layout needs a type, --sizes or --waste; see dowse layout --help");
	if (request.base && !request.file)
		return error_usage("--base goes with --file");
	TRY(open_types(&request));
	if (request.style.as_json)
		print_json_start("layout");
	if (lists)
		return list(&request, argv + optind);
	show_all(&request, argv + optind, status);
	return NULL;
}
