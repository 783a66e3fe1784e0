/* dowse disasm: a function's instructions, named as probes name them. */
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/json.h"
#include "command/command.h"
#include "command/inspect/describe.h"
#include "command/inspect/inspected_program.h"

static const char help[] =
	"usage: dowse disasm [FLAG...] [FILE | -p PID] PLACE\n"
	"\n"
	"Lists a function of a program, a library, a module or vmlinux; with no FILE, of the\n"
	"running kernel. PLACE is [MODULE`]FUNCTION, which may be a glob; or an address; or\n"
	"FUNCTION+0x1c/0x50 from an oops. => marks the instruction that it names.\n"
	"\n"
	"  -p PID          read the files of a process, and show its addresses\n"
	"  -b, --bytes     show each instruction's bytes\n"
	"  --json          write JSON, one instruction a line\n"
	"  --object FILE   take debug information from this vmlinux, module or debug file\n"
	"  --source FOLDER also look for source files in a folder\n";

enum {
	BYTES_WIDTH = 21
};

struct disasm_request {
	struct inspected_program inspected;
	struct source_cache sources;
	struct kallsyms *kallsyms;
	struct kernel_code *kernel;
	VEC(const char *) objects;
	pid_t pid;
	bool as_json, show_bytes, show_help;

	struct function_match match;
	struct code_module *loaded; /* what the file is in the running kernel, or NULL */
	struct text out;
};

static void request_free(struct disasm_request *request)
{
	inspected_program_free(&request->inspected);
	sources_free(&request->sources);
	kernel_code_destroy_at(&request->kernel);
	kallsyms_destroy_at(&request->kallsyms);
	vec_free(&request->objects);
	text_free(&request->out);
}

/* Where the instruction is now or, failing that, where it was linked to be. */
static bool address_of(struct disasm_request *request, const struct insn_ref *insn,
		       uint64_t *address)
{
	struct code_module *module = insn->function->module;
	uint64_t own = insn->node->instruction.address;

	if (inspected_program_run_time_address(&request->inspected, module, own, address) ||
	    (request->loaded && code_module_from_debug_address(request->loaded, own, address)))
		return true;
	*address = own;
	return module->is_live || request->inspected.files.items[0].file->type != ET_REL;
}

static void print_source(struct disasm_request *request, const struct insn_ref *insn,
			 struct source_frame *last)
{
	struct source_frame frames[SOURCE_FRAMES_MAX];
	size_t count = code_module_source_at(insn->function->module,
					     insn->node->instruction.address, frames);
	struct text *out = &request->out;

	if (!count || !frames->line || (frames->line == last->line && frames->path == last->path))
		return;
	*last = frames[0];
	describe_position(out, frames);
	if (count > 1) {
		text_printf(out, " (%s, inlined at ", frames->function ?: "?");
		describe_position(out, &frames[count - 1]);
		text_putc(out, ')');
	}
	if (sources_line(&request->sources, frames))
		text_printf(out, ": %s", sources_line(&request->sources, frames));
	text_putc(out, '\n');
}

static void print_bytes(struct text *out, const struct insn_ref *insn)
{
	const uint8_t *bytes = stored_bytes(insn);
	int width = 0;

	for (unsigned i = 0; i < insn->node->instruction.length; i++, width += 3)
		text_printf(out, "%02x ", bytes[i]);
	text_repeat(out, ' ', MAX(BYTES_WIDTH - width, 0) + 1);
}

static void print_node(struct disasm_request *request, const struct insn_ref *insn)
{
	const struct cfg_node *node = insn->node;
	const char *hazard = cfg_node_is_filler(node)
				     ? NULL
				     : cfg_node_hazard(node, insn->function->module->is_kernel);
	struct text *out = &request->out;
	uint64_t address;

	text_puts(out, node == request->match.node ? "=> " : "   ");
	if (address_of(request, insn, &address))
		text_printf(out, "%" PRIx64 "  ", address);
	text_printf(out, "%s+0x%-*" PRIx64 "  ", node->piece->name,
		    snprintf(NULL, 0, "%zx", node->piece->size), cfg_node_offset(node));
	if (request->show_bytes)
		print_bytes(out, insn);
	describe_instruction(out, insn);
	if (hazard)
		text_printf(out, "  # no probe: it is %s", hazard);
	text_putc(out, '\n');
}

static void print_piece(struct disasm_request *request, const struct code_function *function,
			const struct code_piece *piece)
{
	struct source_frame last = { 0 };
	uint64_t end = 0;

	vec_for_each(node, &function->cfg->nodes) {
		if (node->piece != piece)
			continue;
		print_source(request, &(struct insn_ref){ function, node }, &last);
		print_node(request, &(struct insn_ref){ function, node });
		end = cfg_node_offset(node) + node->instruction.length;
	}
	if (end < piece->size)
		text_printf(&request->out,
			    "   the %" PRIu64 " bytes from %s+0x%" PRIx64 " on do not decode\n",
			    piece->size - end, piece->name, end);
}

static void print_functions(struct disasm_request *request)
{
	vec_for_each(function, &request->match.functions) {
		vec_for_each(piece, &(*function)->cfg->pieces) {
			AUTO_FREE char *plain = demangle(piece->name, true);
			bool is_first = function == request->match.functions.items &&
					piece == (*function)->cfg->pieces.items;

			text_printf(&request->out, "%s%s in %s, %#zx bytes\n", is_first ? "" : "\n",
				    plain ?: piece->name, (*function)->module->name, piece->size);
			print_piece(request, *function, piece);
			print_escaped(&request->out);
		}
	}
}

static void print_copies(struct disasm_request *request)
{
	vec_for_each(copy, &request->match.copies) {
		struct source_frame last = { 0 };

		text_printf(&request->out, "%s%s in %s, inlined into %s\n",
			    copy == request->match.copies.items ? "" : "\n", copy->entry.inlined,
			    copy->entry.function->module->name, copy->entry.node->piece->name);
		vec_for_each(insn, &copy->insns) {
			print_source(request, insn, &last);
			print_node(request, insn);
		}
		print_escaped(&request->out);
	}
}

static void print_json_node(struct disasm_request *request, const struct insn_ref *insn)
{
	const struct cfg_node *node = insn->node;
	struct code_module *module = insn->function->module;
	struct source_frame frames[SOURCE_FRAMES_MAX];
	CLEANUP(text_free) struct text bytes = { 0 }, assembly = { 0 };
	struct json json = { &request->out };
	uint64_t address;

	for (unsigned i = 0; i < node->instruction.length; i++)
		text_printf(&bytes, "%02x", node->piece->bytes[cfg_node_offset(node) + i]);
	describe_instruction(&assembly, insn);
	json_open_line(&json, "instruction");
	json_string(&json, "module", module->name);
	json_string(&json, "function", node->piece->name);
	json_unsigned(&json, "offset", cfg_node_offset(node));
	if (address_of(request, insn, &address))
		json_address(&json, "address", address);
	json_string(&json, "hex", text_string(&bytes));
	json_string(&json, "text", text_string(&assembly));
	if (code_module_source_at(module, node->instruction.address, frames) && frames->line) {
		json_string(&json, "file", frames->path);
		json_unsigned(&json, "line", frames->line);
	}
	json_bool(&json, "marked", node == request->match.node);
	json_string(&json, "hazard",
		    cfg_node_is_filler(node) ? NULL : cfg_node_hazard(node, module->is_kernel));
	json_close(&json);
	json_flush(&json, stdout);
}

static void print_json(struct disasm_request *request)
{
	print_json_start("disasm");
	if (request->match.is_inlined) {
		vec_for_each(copy, &request->match.copies) {
			vec_for_each(insn, &copy->insns)
				print_json_node(request, insn);
		}
		return;
	}
	vec_for_each(function, &request->match.functions) {
		vec_for_each(node, &(*function)->cfg->nodes)
			print_json_node(request, &(struct insn_ref){ *function, node });
	}
}

static struct error *parse_flags(struct disasm_request *request, int argc, char **argv)
{
	static const struct option words[] = {
		{ "bytes", no_argument, NULL, 'b' },
		{ "help", no_argument, NULL, 'h' },
		{ "json", no_argument, NULL, 'j' },
		{ "object", required_argument, NULL, 'O' },
		{ "source", required_argument, NULL, 'S' },
		{ 0 },
	};
	char *end;

	for (int flag; (flag = getopt_long(argc, argv, ":bhp:", words, NULL)) != -1;) {
		if (flag == ':' || flag == '?')
			return flag_error(flag, argv);
		if (flag == 'O')
			vec_push(&request->objects, optarg);
		if (flag == 'S')
			TRY(sources_add_folder(&request->sources, optarg));
		request->as_json |= flag == 'j';
		request->show_bytes |= flag == 'b';
		request->show_help |= flag == 'h';
		if (flag != 'p')
			continue;

		long pid = strtol(optarg, &end, 10);

		if (*end || pid <= 0 || pid > INT_MAX)
			return error_usage("invalid pid: '%s'", optarg);
		request->pid = (pid_t)pid;
	}
	return NULL;
}

static void open_kernel(struct disasm_request *request)
{
	request->kallsyms = kallsyms_create(NULL);
	request->kernel = kernel_code_create(request->kallsyms);
}

static struct error *open_file(struct disasm_request *request, const char *path)
{
	TRY(inspected_program_add_file(&request->inspected, path, request->objects.items,
				       request->objects.count));

	const struct elf_file *file = request->inspected.files.items[0].file;

	if (!request->inspected.files.items[0].module->is_kernel)
		return NULL;
	open_kernel(request);
	error_free(kernel_code_add_object(request->kernel, path));
	request->loaded = kernel_code_module_of(request->kernel, file);
	return NULL;
}

static struct error *open_inspected(struct disasm_request *request, const char *path)
{
	AUTO_PROCESS struct process *process = NULL;

	if (request->pid) {
		TRY(process_open(request->pid, &process));
		return inspected_program_add_process(&request->inspected, process,
						     request->objects.items,
						     request->objects.count);
	}
	if (path)
		return open_file(request, path);
	open_kernel(request);
	request->inspected.name = "the running kernel";
	request->inspected.kernel = request->kernel;
	vec_for_each(object, &request->objects)
		TRY(kernel_code_add_object(request->kernel, *object));
	return NULL;
}

/* An address that was copied from the running kernel means that place in the file. */
static void unload_address(struct disasm_request *request, struct location_spec *name)
{
	uint64_t in_file;

	if (!name->function && request->loaded &&
	    code_module_to_debug_address(request->loaded, name->address, &in_file))
		name->address = in_file;
}

struct error *command_disasm(int argc, char **argv, UNUSED int *status)
{
	CLEANUP(request_free) struct disasm_request request = { 0 };
	struct arena *arena = &request.inspected.arena;
	struct location_spec name;

	TRY(parse_flags(&request, argc, argv));
	if (request.show_help) {
		fputs(help, stdout);
		return NULL;
	}

	/* The shell splits "f+0x1c/0x50 [module]" in two. */
	bool is_split =
		argc - optind > 1 && argv[argc - 1][0] == '[' && strchr(argv[argc - 2], '+');
	int count = argc - optind - is_split;

	if (count < 1 || count > (request.pid ? 1 : 2))
		return error_usage("usage: dowse disasm [FILE | -p PID] FUNCTION");
	if (count == 1 && !request.pid && !access(argv[optind], F_OK) &&
	    strpbrk(argv[optind], "/."))
		return error_usage("name a function of %s too, or '*' for all", argv[optind]);
	TRY(location_spec_parse(arena,
				arena_printf(arena, "%s %s", argv[optind + count - 1],
					     is_split ? argv[argc - 1] : ""),
				&name));
	TRY(open_inspected(&request, count == 2 ? argv[optind] : NULL));
	unload_address(&request, &name);
	TRY(inspected_program_find(&request.inspected, &name, &request.match));
	if (request.as_json)
		print_json(&request);
	else if (request.match.is_inlined)
		print_copies(&request);
	else
		print_functions(&request);
	return NULL;
}
