#include "symbolize/symbolizer.h"

#include <inttypes.h>

#include "symbolize/perf_map.h"
#include "symbolize/script_function.h"
#include "symbolize/stripped_function.h"
#include "symbolize/user_module.h"
#include "symbolize/user_stack.h"

void symbolizer_free(struct symbolizer *symbolizer)
{
	user_stack_forget_unkept(symbolizer);
	script_function_forget_unkept(symbolizer);
	vec_for_each(module, &symbolizer->modules.objects)
		user_module_destroy(*module);
	numbered_free(&symbolizer->modules);
	numbered_free(&symbolizer->script_functions);
	map_free(&symbolizer->modules_by_key);
	map_free(&symbolizer->script_functions_by_name);
	map_free(&symbolizer->stacks);
	map_free(&symbolizer->kept_names);
	arena_free(&symbolizer->arena);
}

static bool is_of_unused_module(const struct map_entry *kept_name, void *symbolizer)
{
	return user_module_is_unused(frame_module(symbolizer, *(struct frame *)kept_name->key));
}

void symbolizer_forget(struct symbolizer *symbolizer)
{
	vec_for_each(module, &symbolizer->modules.objects) {
		if (*module)
			map_free(&((struct user_module *)*module)->frames);
	}
	user_stack_forget_unkept(symbolizer);
	script_function_forget_unkept(symbolizer);
	map_remove_if(&symbolizer->kept_names, is_of_unused_module, symbolizer);
	user_module_forget_unused(symbolizer);
	if (symbolizer->kallsyms)
		kallsyms_forget(symbolizer->kallsyms);
}

static void set_symbol(struct frame_name *name, const char *symbol, uint64_t start)
{
	name->symbol = symbol;
	name->offset = name->address - start;
	name->has_start = true;
}

static bool name_awaited(struct symbolizer *symbolizer, uint64_t address, struct frame_name *name)
{
	uint64_t in_file;
	struct code_module *module =
		symbolizer->kernel ? kernel_code_awaited_at(symbolizer->kernel, address, &in_file)
				   : NULL;
	const struct symbol *symbol = module ? symbol_at(module->symbols, in_file) : NULL;

	if (!symbol)
		return false;
	name->module = module->name;
	set_symbol(name, symbol->name, address - (in_file - symbol->address));
	if (symbolizer->with_source_lines)
		name->source_count = code_module_source_at(module, in_file, name->source);
	return true;
}

static void name_kernel(struct symbolizer *symbolizer, uint64_t address, struct frame_name *name)
{
	if (name_awaited(symbolizer, address, name))
		return;

	const struct kernel_symbol *symbol =
		name->address ? kallsyms_at(symbolizer->kallsyms, address) : NULL;
	const code_module_list *modules;

	if (!symbol)
		return;
	name->module = symbol->module;
	set_symbol(name, symbol->name, symbol->address);
	if (!symbolizer->with_source_lines || !symbolizer->kernel)
		return;
	error_free(kernel_code_modules(symbolizer->kernel, &modules));
	vec_for_each(module, modules) {
		if (!strcmp((*module)->name, symbol->module))
			name->source_count = code_module_source_at(*module, address, name->source);
	}
}

/* A call of a library's function goes to a PLT stub, which has no symbol. */
static bool name_stub(struct user_module *module, uint64_t address, struct frame_name *name)
{
	const struct elf_section *section = elf_file_section_at(module->file, address);

	if (!section || strncmp(section->name, ".plt", strlen(".plt")))
		return false;
	if (!module->code)
		error_free(code_module_of_file(module->file, &module->code));
	if (!module->code)
		return false;

	struct address_label label = code_module_label(module->code, address);

	set_symbol(name, label.name, address - label.offset);
	name->is_stub = label.name != section->name;
	return true;
}

/* Only the symbols are in memory, so nothing else is read from a file that was overwritten. */
static void name_native(struct user_module *module, uint64_t address, struct frame_name *name)
{
	const struct symbol *symbol = symbol_at(elf_file_symbols(module->file), address);

	if (!symbol && user_module_is_unchanged(module) && !name_stub(module, address, name))
		symbol = stripped_function_at(module->file, address);
	if (symbol)
		set_symbol(name, symbol->name, symbol->address);
	if (module->symbolizer->with_source_lines && user_module_is_unchanged(module))
		name->source_count = elf_file_source_at(module->file, address, name->source);
}

static void name_user(struct user_module *module, struct frame frame, struct frame_name *name)
{
	uint64_t offset = frame.offset - frame.is_return, address;

	name->module = module->name;
	name->is_generated = frame.kind == FRAME_GENERATED;
	if (module->is_unreadable && module->build_id.size)
		name->build_id = &module->build_id;
	if (module->symbolizer->without_user_names) {
		user_module_address(module, frame.offset, &name->address);
	} else if (module->perf_map) {
		const struct perf_symbol *symbol = perf_map_find(module->perf_map, offset);

		if (symbol)
			set_symbol(name, symbol->name, symbol->start);
	} else if (user_module_address(module, offset, &address)) {
		name->address = address + frame.is_return;
		name_native(module, address, name);
	}
}

/* A name is kept without the source frames that it does not use. */
static size_t size_of_name(const struct frame_name *name)
{
	return offsetof(struct frame_name, source) + name->source_count * sizeof(*name->source);
}

void symbolize(struct symbolizer *symbolizer, struct frame frame, struct frame_name *name)
{
	const struct frame_name *kept = map_get(&symbolizer->kept_names, &frame, sizeof(frame));

	if (kept) {
		memcpy(name, kept, size_of_name(kept));
		return;
	}
	memset(name, 0, offsetof(struct frame_name, source));
	name->address = frame.offset;
	if (frame.kind == FRAME_KERNEL)
		name_kernel(symbolizer, frame.offset - frame.is_return, name);
	else if (frame.kind == FRAME_SCRIPT)
		script_frame_name(symbolizer, frame, name);
	else if (frame.module)
		name_user(frame_module(symbolizer, frame), frame, name);
}

static const char *copy_string(struct arena *arena, const char *string)
{
	return string ? arena_strdup(arena, string) : NULL;
}

void symbolize_for_later(struct symbolizer *symbolizer, struct frame frame)
{
	struct arena *arena = &frame_module(symbolizer, frame)->arena;
	struct frame_name name;

	if (map_get(&symbolizer->kept_names, &frame, sizeof(frame)))
		return;
	symbolize(symbolizer, frame, &name);
	name.symbol = copy_string(arena, name.symbol);
	for (struct source_frame *each = name.source; each < name.source + name.source_count;
	     each++)
		*each = (struct source_frame){ copy_string(arena, each->function),
					       copy_string(arena, each->path), .line = each->line,
					       .column = each->column };
	*map_slot(&symbolizer->kept_names, &frame, sizeof(frame)) =
		arena_copy(arena, &name, size_of_name(&name));
}

static void put_function(struct text *out, const char *module, const char *symbol)
{
	AUTO_FREE char *plain = demangle(symbol, true);

	text_printf(out, "%s`%s", module, plain ?: symbol);
}

static void put_offset(struct text *out, uint64_t offset)
{
	if (offset)
		text_printf(out, "+0x%" PRIx64, offset);
}

static void put_name(struct text *out, const struct frame_name *name, enum frame_form form)
{
	char hex[2 * BUILD_ID_MAX + 1];

	if (!name->module || (name->is_generated && !name->symbol)) {
		text_printf(out, "0x%" PRIx64, name->address);
	} else if (form == FORM_MODULE) {
		text_puts(out, name->module);
	} else if (!name->symbol) {
		text_printf(out, "%s`0x%" PRIx64, name->module,
			    name->address - (form == FORM_FUNCTION ? name->offset : 0));
		if (name->build_id)
			text_printf(out, " (build ID %s)", build_id_hex(name->build_id, hex));
	} else {
		put_function(out, name->module, name->symbol);
		text_puts(out, name->is_stub ? "@plt" : "");
		put_offset(out, form == FORM_FUNCTION ? 0 : name->offset);
	}
}

static void put_source(struct text *out, const struct frame_name *name, size_t level,
		       enum frame_form form)
{
	const struct source_frame *source = &name->source[level];

	if (!source->path || !source->line)
		return;
	if (form == FORM_BRIEF)
		text_printf(out, " (%s:%u)", basename(source->path), source->line);
	else if (form == FORM_STACK || form == FORM_ADDRESS)
		text_printf(out, " %s %s:%u", name->is_near ? "near" : "at", source->path,
			    source->line);
}

/* A name must not pass for several lines. */
static void hide_newlines(struct text *out, size_t start)
{
	for (char *newline = text_string(out) + start; (newline = strchr(newline, '\n'));)
		*newline = '?';
}

void frame_print(struct symbolizer *symbolizer, struct frame frame, enum frame_form form,
		 struct text *out)
{
	struct frame_name name;
	size_t start = out->length, level = 0;

	symbolize(symbolizer, frame, &name);
	for (; form == FORM_STACK && level + 1 < name.source_count; level++, start = out->length) {
		put_function(out, name.module, name.source[level].function ?: "?");
		text_puts(out, " (inlined)");
		put_source(out, &name, level, form);
		hide_newlines(out, start);
		text_putc(out, '\n');
	}
	put_name(out, &name, form);
	if (name.source_count)
		put_source(out, &name, level, form);
	hide_newlines(out, start);
}

void code_address_print(struct code_module *module, uint64_t address, struct text *out)
{
	struct address_label label = code_module_label(module, address);

	if (label.name) {
		text_puts(out, label.name);
		put_offset(out, label.offset);
	} else {
		text_printf(out, "0x%" PRIx64, address);
	}
}
