#include "engine/ustack/script_codes.h"

#include "engine/ustack/sent_cache.h"

enum {
	LARGEST_OBJECT = 64 << 20
};

struct code_key {
	const struct user_module *runtime;
	uint64_t key;
};

struct script_code {
	const void *code;
	struct user_module *runtime;
	uint8_t age;
	bool has_expired;
	VEC(struct script_code *) needs; /* the earlier ones that it points into */
	struct arena arena;
};

/* While a runtime reads one code. */
struct code_reading {
	struct sent_code sent;
	const struct script_codes *codes;
	struct script_code *made;
};

static void free_code(struct script_code *code)
{
	arena_free(&code->arena);
	free(code);
}

void script_codes_free(struct script_codes *codes)
{
	map_for_each(entry, &codes->by_key)
		free_code(entry->value);
	map_free(&codes->by_key);
}

static struct script_code *use_code(const struct script_codes *codes,
				    const struct user_module *runtime, uint64_t key)
{
	struct script_code *code = map_get(&codes->by_key, &(struct code_key){ runtime, key },
					   sizeof(struct code_key));

	if (code)
		code->age = 0;
	return code;
}

const void *script_codes_find(const struct script_codes *codes, const struct user_module *runtime,
			      uint64_t key)
{
	const struct script_code *code = use_code(codes, runtime, key);

	return code ? code->code : NULL;
}

static const void *find_earlier(const struct sent_code *sent, uint64_t key)
{
	const struct code_reading *reading = CONTAINER_OF(sent, struct code_reading, sent);
	struct script_code *made = reading->made,
			   *earlier = use_code(reading->codes, made->runtime, key);

	if (earlier)
		vec_push_in(&made->arena, &made->needs, earlier);
	return earlier ? earlier->code : NULL;
}

static bool free_if_expired(const struct map_entry *entry, UNUSED void *context)
{
	struct script_code *code = entry->value;

	if (!code->has_expired)
		return false;
	free_code(code);
	return true;
}

static void keep(struct script_code *code)
{
	if (!code->has_expired)
		return;
	code->has_expired = false;
	code->age--; /* so that it never overflows */
	vec_for_each(needed, &code->needs)
		keep(*needed);
}

void script_codes_forget(struct script_codes *codes, struct unwind_memory *memory)
{
	map_for_each(entry, &codes->by_key) {
		struct script_code *code = entry->value;

		code->has_expired =
			sent_cache_expire(memory, ((struct code_key *)entry->key)->key, &code->age);
		code->runtime->has_script_codes = false;
	}
	map_for_each(entry, &codes->by_key) {
		struct script_code *code = entry->value;

		if (code->has_expired)
			continue;
		code->runtime->has_script_codes = true;
		vec_for_each(needed, &code->needs)
			keep(*needed);
	}
	map_remove_if(&codes->by_key, free_if_expired, NULL);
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

static struct reader read_object(const struct user_module *runtime,
				 const struct code_message *message,
				 const struct sent_object *object, struct reader *chunks,
				 struct process_memory *memory, struct arena *copies)
{
	struct reader bytes = reader_slice(chunks, (uint64_t)object->chunks * CHUNK_SIZE);
	size_t size = MIN(object->size, LARGEST_OBJECT);

	if (reader_left(&bytes) >= size)
		return reader_slice(&bytes, size);

	void *copy = arena_alloc(copies, size);

	size = process_memory_read(memory, object->address, copy, size)
		       ?: read_from_file(runtime, object->address - message->load_bias, copy, size);
	return reader_over(copy, size, false);
}

void script_codes_add(struct script_codes *codes, struct user_module *runtime,
		      const struct code_message *message, struct reader chunks,
		      struct process_memory *memory)
{
	struct script_code *code = use_code(codes, runtime, message->key);

	if (code && code->code)
		return;
	code = code ?: xcalloc(1, sizeof(*code));
	code->runtime = runtime;
	runtime->has_script_codes = true;

	CLEANUP(arena_free) struct arena copies = { 0 };
	struct code_reading reading = {
		{ &runtime->runtime, message, .earlier = find_earlier, &code->arena }, codes, code
	};

	for (size_t i = 0; i < CODE_OBJECTS; i++)
		reading.sent.objects[i] = read_object(runtime, message, &message->objects[i],
						      &chunks, memory, &copies);
	code->code = runtime->runtime.runtime->read_code(&reading.sent);
	*map_slot(&codes->by_key, &(struct code_key){ runtime, message->key },
		  sizeof(struct code_key)) = code;
}
