#include "symbolize/frame_mapping.h"

#include <inttypes.h>

#include "base/file.h"
#include "elf/kernel_file.h"
#include "symbolize/user_module.h"

#define KERNEL_LINK_ADDRESS UINT64_C(0xffffffff81000000)
#define UNREAD_FILE_SIZE (UINT64_C(1) << 32)

enum {
	ATTRIBUTE_LIMIT = 64
};

struct kernel_mapping {
	struct frame_mapping mapping;
	uint64_t loaded_at;
};

void kernel_mappings_free(struct kernel_mappings *kernel)
{
	map_free(&kernel->known);
	arena_free(&kernel->arena);
}

/*
 * `go tool pprof` takes a mapping's start for the address of the file's first segment of code, and
 * its versions differ on whether to round that down. Where that matters, as it does after lld and
 * mold, the mapping spans all addresses. To pprof, that says that they need no adjusting.
 */
static void map_segment(struct frame_mapping *mapping, const struct elf_segment *segment,
			bool is_first)
{
	bool is_plain = is_first && segment->address % MAX(segment->alignment, 1) == 0;
	uint64_t end = segment->address + segment->memory_size;

	mapping->layout = LAYOUT_LINKED;
	mapping->start = is_plain ? segment->address : 0;
	mapping->limit = is_plain ? align_up(end, SMALLEST_PAGE) : UINT64_MAX;
	mapping->offset = is_plain ? segment->offset : 0;
}

static struct frame_mapping user_mapping(const struct user_module *module, uint64_t offset)
{
	struct frame_mapping mapping = { LAYOUT_FILE, module->path, module->build_id,
					 .limit = UNREAD_FILE_SIZE, .address = offset };

	vec_for_each(segment, &module->code_segments) {
		if (offset - segment->offset < segment->file_size) {
			map_segment(&mapping, segment, segment == module->code_segments.items);
			mapping.address = segment->address + (offset - segment->offset);
		}
	}
	return mapping;
}

static uint64_t kernel_address_of(struct kallsyms *kallsyms, const char *name)
{
	const struct kernel_symbol *symbol;

	error_free(kallsyms_find(kallsyms, "vmlinux", name, &symbol));
	return symbol ? symbol->address : 0;
}

static struct kernel_mapping read_vmlinux(struct kallsyms *kallsyms)
{
	uint64_t text = kernel_address_of(kallsyms, "_text");
	uint64_t base = text ?: kernel_address_of(kallsyms, "_stext");
	uint64_t end = kernel_address_of(kallsyms, "_etext");
	uint64_t start = KERNEL_LINK_ADDRESS + base % SMALLEST_PAGE;

	if (!base || end <= base)
		return (struct kernel_mapping){ { .path = KERNEL_MAPPING } };
	return (struct kernel_mapping){
		{ LAYOUT_LINKED, text ? KERNEL_MAPPING "_text" : KERNEL_MAPPING "_stext",
		  running_build_id("vmlinux"), start, start + (end - base) },
		base
	};
}

static uint64_t module_attribute(const char *module, const char *attribute)
{
	AUTO_FREE char *path = xasprintf("/sys/module/%s/%s", module, attribute);
	CLEANUP(text_free) struct text value = { 0 };

	error_free(file_read(path, ATTRIBUTE_LIMIT, &value));
	return strtoull(text_string(&value), NULL, 0);
}

/* kallsyms also lists BPF programs and trampolines as modules. Those have no file. */
static struct kernel_mapping read_module(struct arena *arena, const char *module)
{
	uint64_t text = module_attribute(module, "sections/.text");

	if (!text)
		return (struct kernel_mapping){ { .path = arena_strdup(arena, module) } };
	return (struct kernel_mapping){ { LAYOUT_LINKED, arena_printf(arena, "%s.ko", module),
					  running_build_id(module),
					  .limit = module_attribute(module, "coresize") },
					text };
}

/* A module may be loaded again elsewhere, so its mapping is cached for each function. */
static struct frame_mapping kernel_mapping(struct kallsyms *kallsyms,
					   struct kernel_mappings *kernel, uint64_t address,
					   const struct frame_name *name)
{
	bool is_vmlinux = !strcmp(name->module, "vmlinux");
	AUTO_FREE char *key = xasprintf("%s %" PRIx64, name->module,
					is_vmlinux ? 0 : name->address - name->offset);
	struct kernel_mapping *known = map_get_string(&kernel->known, key);

	if (!known) {
		known = arena_alloc(&kernel->arena, sizeof(*known));
		*known = is_vmlinux ? read_vmlinux(kallsyms)
				    : read_module(&kernel->arena, name->module);
		map_put_string(&kernel->known, key, known);
	}

	struct frame_mapping mapping = known->mapping;

	mapping.address = mapping.start + (address - known->loaded_at);
	return mapping;
}

struct frame_mapping frame_mapping(struct symbolizer *symbolizer, struct kernel_mappings *kernel,
				   struct frame frame, const struct frame_name *name)
{
	uint64_t place = frame.offset - frame.is_return;
	struct frame_mapping mapping = { 0 };

	if (frame.kind == FRAME_NATIVE && frame.module)
		mapping = user_mapping(frame_module(symbolizer, frame), place);
	else if (frame.kind == FRAME_KERNEL && name->module)
		mapping = kernel_mapping(symbolizer->kallsyms, kernel, place, name);
	if (mapping.address < mapping.start || mapping.address >= mapping.limit)
		return (struct frame_mapping){ .path = name->module };
	return mapping;
}
