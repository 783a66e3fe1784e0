#include "unwind/runtime/vm_structs.h"

#include "elf/data_search.h"
#include "unwind/runtime/runtime.h"

enum {
	MOST_ENTRIES = 2048,
	LONGEST_NAME = 128,
	LONGEST_INITIALIZER = 64 * 1024,
	MOST_STARTUP_CODE = 16 << 20,
	STORE_SIZE = 11, /* of movq $constant, offset(%rip) */
};

struct member_entry {
	uint64_t class_name, member_name, type_name, is_static, offset, address;
};

struct class_entry {
	uint64_t name, base_name, flags[2], size;
};

struct member_table {
	uint64_t address;
	struct member_entry entries[MOST_ENTRIES];
};

/* The span of the functions that run when the library is loaded. The linker keeps them together. */
static struct reader startup_code(struct elf_file *file, uint64_t *start)
{
	const struct elf_section *array = elf_file_section_of_type(file, SHT_INIT_ARRAY);
	size_t count = array ? MIN(array->size, MOST_STARTUP_CODE) / sizeof(uint64_t) : 0;
	AUTO_FREE uint64_t *functions = xcalloc(count + 1, sizeof(*functions));
	struct reader code = { 0 };
	uint64_t last = 0;

	*start = UINT64_MAX;
	if (count)
		elf_file_read_words(file, array->address, functions, count);
	for (size_t i = 0; i < count; i++) {
		*start = MIN(*start, functions[i]);
		last = MAX(last, functions[i]);
	}
	if (count && last - *start < MOST_STARTUP_CODE)
		error_free(elf_file_read_address(file, *start, last - *start + LONGEST_INITIALIZER,
						 &code));
	return code;
}

/*
 * HotSpot's offset_of() is no constant expression, so the offsets are stored when the library is
 * loaded. Reading those stores, and not the result, works for a process that has gone.
 */
static void apply_stores(struct elf_file *file, struct member_table *table)
{
	static const uint8_t store[] = { 0x48, 0xc7, 0x05 };
	uint64_t start;
	struct reader code = startup_code(file, &start);

	for (const uint8_t *found;
	     reader_left(&code) && (found = memmem(code.bytes + code.offset, reader_left(&code),
						   store, sizeof(store)));) {
		reader_seek(&code, found - code.bytes + sizeof(store));

		struct reader operands = code;
		uint64_t target = start + (found - code.bytes) + STORE_SIZE +
				  reader_signed(&operands, sizeof(int32_t)) - table->address;

		if (target < sizeof(table->entries) &&
		    target % sizeof(struct member_entry) == offsetof(struct member_entry, offset))
			table->entries[target / sizeof(struct member_entry)].offset =
				reader_unsigned(&operands, sizeof(int32_t));
	}
}

static void put_name(const struct elf_file *file, uint64_t address, struct text *out)
{
	char name[LONGEST_NAME + 1] = "";
	uint64_t offset;

	if (elf_file_offset_of(file, address, &offset))
		error_free(elf_file_copy(file, offset, name, LONGEST_NAME));
	text_puts(out, name);
}

static void add_value(struct vm_structs *structs, const struct elf_file *file, uint64_t class_name,
		      uint64_t member_name, uint64_t value)
{
	CLEANUP(text_free) struct text name = { 0 };

	put_name(file, class_name, &name);
	if (member_name) {
		text_puts(&name, "::");
		put_name(file, member_name, &name);
	}
	map_put_string(&structs->values, text_string(&name),
		       arena_copy(&structs->arena, &value, sizeof(value)));
}

/* `name` is that of a variable that points to the table. Returns the table's address. */
static uint64_t read_table(struct elf_file *file, const char *name, void *entries, size_t size)
{
	uint64_t address = elf_file_word_at(file, runtime_symbol(file, name));

	elf_file_read_words(file, address, entries, size / sizeof(uint64_t));
	return address;
}

void vm_structs_read(struct elf_file *file, struct vm_structs *structs)
{
	AUTO_FREE struct member_table *members = xcalloc(1, sizeof(*members));
	AUTO_FREE struct class_entry *classes = xcalloc(MOST_ENTRIES, sizeof(*classes));

	members->address =
		read_table(file, "gHotSpotVMStructs", members->entries, sizeof(members->entries));
	read_table(file, "gHotSpotVMTypes", classes, MOST_ENTRIES * sizeof(*classes));
	apply_stores(file, members);
	for (const struct member_entry *each = members->entries;
	     each < members->entries + MOST_ENTRIES && each->class_name; each++)
		add_value(structs, file, each->class_name, each->member_name,
			  (uint32_t)each->is_static ? each->address : each->offset);
	for (size_t i = 0; i < MOST_ENTRIES && classes[i].name; i++)
		add_value(structs, file, classes[i].name, 0, classes[i].size);
}

void vm_structs_free(struct vm_structs *structs)
{
	map_free(&structs->values);
	arena_free(&structs->arena);
}

bool vm_structs_find(const struct vm_structs *structs, const char *name, uint64_t *value)
{
	const uint64_t *found = map_get_string(&structs->values, name);

	*value = found ? *found : 0;
	return found;
}
