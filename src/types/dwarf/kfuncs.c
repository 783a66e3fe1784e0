/*
 * The format is that of the kernel's include/linux/btf_ids.h. A set is a count, flags, and pairs of
 * an ID and flags. The IDs are still 0 here; a symbol on each says whose it will be.
 */
#include "types/dwarf/kfuncs.h"

#include "elf/symbols.h"

#define SET_PREFIX "__BTF_ID__set8__"
#define FUNCTION_PREFIX "__BTF_ID__func__"

enum {
	SET_OF_KFUNCS = 1 << 0,
	KFUNC_FASTCALL = 1 << 12,
};

#define PRESENT ((uintptr_t)1 << 31)

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* The name is followed by "__" and a serial number. */
static void add_function(struct kfuncs *kfuncs, const char *name, uint32_t flags)
{
	size_t length = strlen(name);

	while (length >= 2 && memcmp(name + length - 2, "__", 2))
		length--;
	if (length <= 2)
		return;

	void **slot = map_slot(&kfuncs->flags, name, length - 2);

	*slot = (void *)((uintptr_t)*slot | flags | PRESENT);
}

struct error *kfuncs_read(struct elf_file *elf, struct kfuncs *kfuncs)
{
	const struct elf_section *section = elf_file_section(elf, ".BTF_ids");
	uint64_t set_end = 0;
	struct reader ids;

	if (!section || section->type == SHT_NOBITS)
		return NULL;
	TRY(elf_file_read_section(elf, section, &ids));
	vec_for_each(symbol, &elf_file_symbols(elf)->symbols) {
		const char *function = after(symbol->name, FUNCTION_PREFIX);
		uint64_t offset = symbol->address - section->address;

		if (offset >= section->size || (!function && !after(symbol->name, SET_PREFIX)))
			continue;

		struct reader pair = ids;

		reader_seek(&pair, offset + 4);

		uint32_t flags = reader_unsigned(&pair, 4);

		if (!function)
			set_end = flags & SET_OF_KFUNCS ? offset + symbol->size : 0;
		else if (offset < set_end)
			add_function(kfuncs, function, flags);
	}
	return NULL;
}

size_t kfunc_tags(const struct kfuncs *kfuncs, const char *function,
		  const char *tags[static KFUNC_TAG_LIMIT])
{
	uintptr_t flags = (uintptr_t)map_get_string(&kfuncs->flags, function);
	size_t count = 0;

	if (flags)
		tags[count++] = "bpf_kfunc";
	if (flags & KFUNC_FASTCALL)
		tags[count++] = "bpf_fastcall";
	return count;
}

void kfuncs_free(struct kfuncs *kfuncs)
{
	map_free(&kfuncs->flags);
}
