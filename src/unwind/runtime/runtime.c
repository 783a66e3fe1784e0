#include "unwind/runtime/runtime.h"

static const struct runtime *const runtimes[] = { &cpython_runtime };

static uint64_t code_delta(const struct elf_file *file)
{
	vec_for_each(segment, &file->segments) {
		if (segment->type == PT_LOAD && segment->flags & PF_X)
			return segment->address - segment->offset;
	}
	return 0;
}

void runtime_describe(struct elf_file *file, struct text *table, struct runtime_instance *instance)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes) && table->length; i++) {
		if (!runtimes[i]->recognize(file, instance))
			continue;
		instance->runtime = runtimes[i];
		instance->description.code_delta = code_delta(file);
		if (instance->shortfall)
			instance->description.kind = RUNTIME_UNSUPPORTED;
		text_repeat(table, 0, align_up(table->length, sizeof(uint64_t)) - table->length);
		((struct unwind_table *)table->bytes)->runtime_at = table->length;
		text_append(table, &instance->description, sizeof(instance->description));
		return;
	}
}
