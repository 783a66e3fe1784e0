#include "unwind/runtime/runtime.h"

#include <iconv.h>

#include "elf/symbols.h"

static const struct runtime *const runtimes[] = { &cpython_runtime, &hotspot_runtime, &perl_runtime,
						  &v8_runtime };

static uint64_t code_delta(const struct elf_file *file)
{
	vec_for_each(segment, &file->segments) {
		if (segment->type == PT_LOAD && segment->flags & PF_X)
			return segment->address - segment->offset;
	}
	return 0;
}

void runtime_recognize(struct elf_file *file, struct runtime_instance *instance)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		if (!runtimes[i]->recognize(file, instance))
			continue;
		instance->runtime = runtimes[i];
		instance->description.code_delta = code_delta(file);
		if (instance->shortfall)
			instance->description.kind = RUNTIME_UNSUPPORTED;
		return;
	}
}

void runtime_describe(const struct runtime_instance *instance, struct text *table)
{
	if (!instance->runtime || !table->length)
		return;
	text_repeat(table, 0, align_up(table->length, sizeof(uint64_t)) - table->length);
	((struct unwind_table *)table->bytes)->runtime_at = table->length;
	text_append(table, &instance->description, sizeof(instance->description));
}

uint64_t runtime_symbol(struct elf_file *file, const char *name)
{
	const struct symbol *symbol = symbol_named(elf_file_symbols(file), name);

	return symbol ? symbol->address : 0;
}

uint64_t runtime_variable(const struct elf_file *file, uint64_t address, unsigned size)
{
	uint8_t bytes[sizeof(uint64_t)] = { 0 };
	struct reader value = reader_over(bytes, size, file->big_endian);
	uint64_t offset;

	if (address && elf_file_offset_of(file, address, &offset))
		error_free(elf_file_copy(file, offset, bytes, size));
	return reader_unsigned(&value, size);
}

const char *runtime_require_x86_64(const struct elf_file *file)
{
	return file->machine == EM_X86_64 && file->address_size == sizeof(uint64_t)
		       ? NULL
		       : "Dowse reads only its builds for x86-64";
}

const char *sent_text(const struct sent_code *sent, struct reader characters, const char *encoding)
{
	size_t left = reader_left(&characters), room = 2 * left;

	if (!left)
		return NULL;

	char *from = (char *)reader_bytes(&characters, left);
	char *text = arena_alloc(sent->arena, room + 1), *to = text;
	iconv_t converter = iconv_open("UTF-8", encoding);

	if ((intptr_t)converter == -1)
		return NULL;
	iconv(converter, &from, &left, &to, &room);
	iconv_close(converter);
	return text;
}

struct reader sent_copy(const struct sent_code *sent, struct reader bytes)
{
	size_t size = reader_left(&bytes);

	return reader_over(size ? arena_copy(sent->arena, reader_bytes(&bytes, size), size) : NULL,
			   size, false);
}
