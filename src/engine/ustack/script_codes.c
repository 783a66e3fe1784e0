#include "engine/ustack/script_codes.h"

enum {
	LARGEST_OBJECT = 64 << 20
};

void script_codes_free(struct script_codes *codes)
{
	map_for_each(entry, &codes->by_module)
		map_free(entry->value);
	map_free(&codes->by_module);
	arena_free(&codes->arena);
}

const void *script_codes_find(const struct script_codes *codes, const struct user_module *runtime,
			      uint64_t key)
{
	const struct map *by_key = map_get(&codes->by_module, &runtime, sizeof(void *));

	return by_key ? map_get(by_key, &key, sizeof(key)) : NULL;
}

/* A runtime's own modules are data of its file, whose pages the process may never have touched. */
static size_t read_from_file(const struct user_module *runtime, uint64_t address, void *to,
			     size_t size)
{
	uint64_t offset;

	if (!runtime->file || !user_module_is_unchanged(runtime) ||
	    !elf_file_offset_of(runtime->file, address, &offset) || offset > runtime->file->size)
		return 0;
	size = MIN(size, runtime->file->size - offset);

	struct error *error = elf_file_copy(runtime->file, offset, to, size);

	size = error ? 0 : size;
	error_free(error);
	return size;
}

void script_codes_add(struct script_codes *codes, const struct user_module *runtime,
		      const struct code_message *message, struct reader chunks,
		      struct process_memory *memory)
{
	void **by_key = map_slot(&codes->by_module, &runtime, sizeof(void *));
	CLEANUP(arena_free) struct arena copies = { 0 };

	*by_key = *by_key ?: arena_alloc(&codes->arena, sizeof(struct map));
	if (map_get(*by_key, &message->key, sizeof(message->key)))
		return;

	struct sent_code sent = { &runtime->runtime, message, .earlier = *by_key, &codes->arena };

	for (size_t i = 0; i < CODE_OBJECTS; i++) {
		const struct sent_object *object = &message->objects[i];
		struct reader bytes = reader_slice(&chunks, (uint64_t)object->chunks * CHUNK_SIZE);
		size_t size = MIN(object->size, LARGEST_OBJECT);

		if (reader_left(&bytes) < size) {
			void *copy = arena_alloc(&copies, size);

			size = process_memory_read(memory, object->address, copy, size)
				       ?: read_from_file(runtime,
							 object->address - message->load_bias, copy,
							 size);
			bytes = reader_over(copy, size, false);
		}
		sent.objects[i] = reader_slice(&bytes, size);
	}

	const void *code = runtime->runtime.runtime->read_code(&sent);

	*map_slot(*by_key, &message->key, sizeof(message->key)) = (void *)code;
}
