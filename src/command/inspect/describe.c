#include "command/inspect/describe.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>

#include "base/file.h"
#include "output/escape.h"
#include "process/regular_file.h"

enum {
	SOURCE_LIMIT = 64 << 20,
	SHOWN_LINE_LIMIT = 200,
};

typedef VEC(const char *) line_list;

struct error *sources_add_folder(struct source_cache *sources, const char *folder)
{
	AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_system(errno, "cannot look for source files in %s", folder);
	vec_push(&sources->folders, folder);
	return NULL;
}

void sources_free(struct source_cache *sources)
{
	vec_free(&sources->folders);
	map_free(&sources->files);
	arena_free(&sources->arena);
}

static char *trimmed(char *line)
{
	char *end = line + strlen(line);

	while (end > line && isspace((unsigned char)end[-1]))
		*--end = '\0';
	line += strspn(line, " \t");
	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	if (end - line > SHOWN_LINE_LIMIT)
		line[SHOWN_LINE_LIMIT] = '\0';
	return line;
}

/* Takes over `fd`, which may be -1. */
static bool read_lines(struct arena *arena, int fd, line_list *lines)
{
	AUTO_CLOSE int owned = fd;
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(text_free) struct text contents = { 0 };

	if (fd < 0 || !lseek(fd, 0, SEEK_END))
		return false;
	error_free(file_read(link, SOURCE_LIMIT, &contents));
	for (char *rest = arena_strdup(arena, text_string(&contents)), *line;
	     (line = strsep(&rest, "\n"));)
		vec_push_in(arena, lines, trimmed(line));
	return true;
}

/* The user's folder is read with our privileges, so an untrusted path must not escape it. */
static int open_in_folder(const char *folder, const char *path, const struct process *process)
{
	AUTO_CLOSE int directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return open_stored_file(directory, path, 0,
				process_is_trusted(process) ? 0 : RESOLVE_BENEATH);
}

static int open_as_named(const struct source_frame *frame)
{
	AUTO_FREE char *path = frame->directory && *frame->path != '/'
				       ? xasprintf("%s/%s", frame->directory, frame->path)
				       : xstrdup(frame->path);
	int fd = process_open_path(frame->process, path, 0);

	if (fd < 0 && errno == EACCES && !process_is_trusted(frame->process))
		notice("warning: %s is not shown, since user %u, whose program "
		       "names it, may not read it; name its folder with --source",
		       path, credentials_user(&frame->process->credentials));
	return fd;
}

/* In a folder that the user named, the longest end of the path that exists there. */
static void find_lines(struct source_cache *sources, const struct source_frame *frame,
		       line_list *lines)
{
	vec_for_each(folder, &sources->folders) {
		for (const char *end = frame->path; end; end = strchr(end, '/')) {
			end += strspn(end, "/");
			if (read_lines(&sources->arena,
				       open_in_folder(*folder, end, frame->process), lines))
				return;
		}
	}
	read_lines(&sources->arena, open_as_named(frame), lines);
}

const char *sources_line(struct source_cache *sources, const struct source_frame *frame)
{
	if (!frame->path || !frame->line)
		return NULL;

	AUTO_FREE char *key = xasprintf("%p %s//%s", (const void *)frame->process,
					frame->directory ?: "", frame->path);
	line_list *lines = map_get_string(&sources->files, key);

	if (!lines) {
		lines = arena_alloc(&sources->arena, sizeof(*lines));
		find_lines(sources, frame, lines);
		map_put_string(&sources->files, key, lines);
	}
	return frame->line <= lines->count ? lines->items[frame->line - 1] : NULL;
}

void describe_position(struct text *out, const struct source_frame *frame)
{
	text_printf(out, "%s:%u", basename(frame->path ?: "?"), frame->line);
}

static void name_target(struct text *out, const struct insn_ref *insn)
{
	uint64_t target = insn->node->instruction.target;
	const struct cfg_node *inside = cfg_node_around(insn->function->cfg, target);

	if (inside && insn->node->instruction.control == CONTROL_JUMP)
		text_printf(out, "%s+0x%" PRIx64, inside->piece->name,
			    target - inside->piece->address);
	else
		code_address_print(insn->function->module, target, out);
}

const uint8_t *stored_bytes(const struct insn_ref *insn)
{
	const struct instruction *instruction = &insn->node->instruction;
	struct code_module *module = insn->function->module;
	struct reader stored = { 0 };

	if (code_module_relocation(module, instruction, &(uint64_t){ 0 }))
		error_free(elf_file_read_address(code_module_debug_file(module),
						 instruction->address, instruction->length,
						 &stored));
	return stored.bytes ?: insn->node->piece->bytes + cfg_node_offset(insn->node);
}

void describe_instruction(struct text *out, const struct insn_ref *insn)
{
	const struct cfg_node *node = insn->node;
	struct code_module *module = insn->function->module;
	const uint8_t *bytes = node->piece->bytes + cfg_node_offset(node);
	CLEANUP(text_free) struct text target = { 0 };
	struct cfg_node plain = *node; /* decoded again, so that a call of a thunk shows as such */

	module->decoder->decode(bytes, node->instruction.length, node->instruction.address,
				&plain.instruction);

	const struct instruction *instruction = &plain.instruction;
	bool is_direct =
		(instruction->control == CONTROL_CALL || instruction->control == CONTROL_JUMP) &&
		!instruction->is_indirect;
	uint64_t data = instruction->reference;

	if (is_direct)
		name_target(&target, &(struct insn_ref){ insn->function, &plain });
	module->decoder->print(stored_bytes(insn), instruction->length, instruction->address,
			       is_direct ? text_string(&target) : NULL, out);
	if (!is_direct && (code_module_relocation(module, instruction, &data) || data) &&
	    code_module_label(module, data).name) {
		text_puts(out, "  # ");
		code_address_print(module, data, out);
	}
}

void describe_mnemonic(struct text *out, const struct insn_ref *insn)
{
	CLEANUP(text_free) struct text whole = { 0 };

	describe_instruction(&whole, insn);
	text_append(out, whole.bytes, strcspn(text_string(&whole), " "));
}

void print_escaped(struct text *out)
{
	CLEANUP(text_free) struct text safe = { 0 };

	escape_for_terminal(&safe, text_string(out), out->length);
	fputs(text_string(&safe), stdout);
	out->length = 0;
}
