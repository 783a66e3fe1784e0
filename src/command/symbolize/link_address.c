#include "command/symbolize/link_address.h"

#include "elf/symbols.h"

static bool is_code(const struct elf_segment *segment)
{
	return segment->type == PT_LOAD && segment->flags & PF_X;
}

/* The kernel puts a module's sections of code one after another, except those that it frees. */
static void add_module_ranges(const struct elf_file *file, const struct pprof_mapping *mapping,
			      mapped_range_list *ranges)
{
	const struct elf_section *text = elf_file_section(file, ".text");
	uint64_t next = mapping->start;
	GElf_Shdr header;

	for (size_t i = text ? text->index : file->sections.count; i < file->sections.count; i++) {
		const struct elf_section *section = &file->sections.items[i];

		if (!(section->flags & SHF_EXECINSTR) ||
		    string_starts_with(section->name, ".init") ||
		    !gelf_getshdr(elf_getscn(file->elf, section->index), &header))
			continue;
		next = align_up(next, MAX(header.sh_addralign, 1));
		vec_push(ranges, { next, section->address, section->size });
		next += section->size;
	}
}

static void add_vmlinux_range(struct elf_file *file, const struct pprof_mapping *mapping,
			      mapped_range_list *ranges)
{
	const char *first = mapping->path + strlen(KERNEL_MAPPING);
	const struct symbol *symbol =
		symbol_named(elf_file_symbols(file), *first ? first : "_text");

	if (symbol)
		vec_push(ranges,
			 { mapping->start, symbol->address, mapping->limit - mapping->start });
}

/*
 * objcopy gives a debug file's segments new offsets. A linker puts each segment at the first offset
 * after the one before that agrees with its address, so the old ones can be worked out.
 */
static uint64_t original_offset(const struct elf_file *file, const struct elf_segment *wanted)
{
	uint64_t offset = 0;

	if (wanted->file_size == wanted->memory_size)
		return wanted->offset;
	for (const struct elf_segment *segment = file->segments.items;; segment++) {
		if (segment->type != PT_LOAD)
			continue;
		offset += (segment->address - offset) % MAX(segment->alignment, 1);
		if (segment == wanted)
			return offset;
		offset += segment->memory_size;
	}
}

static uint64_t mapped_address(const struct elf_file *file, const struct elf_segment *segment,
			       const struct pprof_mapping *mapping)
{
	if (mapping->is_linked)
		return segment->address;
	return mapping->start + (original_offset(file, segment) - mapping->offset);
}

mapped_range_list mapped_ranges_of(struct elf_file *file, const struct pprof_mapping *mapping)
{
	mapped_range_list ranges = { 0 };

	if (file->type == ET_REL) {
		add_module_ranges(file, mapping, &ranges);
	} else if (pprof_mapping_is_vmlinux(mapping) && mapping->start) {
		add_vmlinux_range(file, mapping, &ranges);
	} else {
		vec_for_each(segment, &file->segments) {
			if (is_code(segment))
				vec_push(&ranges, { mapped_address(file, segment, mapping),
						    segment->address, segment->memory_size });
		}
	}
	return ranges;
}

bool link_address(const mapped_range_list *ranges, uint64_t mapped, uint64_t *linked)
{
	vec_for_each(range, ranges) {
		if (mapped - range->mapped < range->size) {
			*linked = range->linked + (mapped - range->mapped);
			return true;
		}
	}
	return false;
}
