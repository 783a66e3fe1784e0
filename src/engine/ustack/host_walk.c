#include "engine/ustack/host_walk.h"

#define WALK_ROUTINE static
#define WALK_LOOP
#define at_most(value, limit) MIN((uint64_t)(value), (uint64_t)(limit))

#include "unwind/runtime/walks.h"

enum {
	MOST_STEPS = 1 << 20 /* for a chain of frames or threads that is a cycle */
};

/* Here a walk, a position in a table and a mapping's file are all plain pointers. */
struct host_walk {
	struct unwind_state state;
	const struct thread_image *image;
	struct split_stack *stack;
	struct script_work script;
	struct script_frame *script_frames;
	uint8_t row_hints[UNWIND_ROW_HINTS];
};

static struct host_walk *walk_at(uint64_t walk)
{
	return (struct host_walk *)walk;
}

UNWIND_INLINE struct unwind_state *unwind_state_of(uint64_t walk)
{
	return &walk_at(walk)->state;
}

UNWIND_INLINE const void *unwind_table_bytes(uint64_t position)
{
	return (const void *)position;
}

UNWIND_INLINE uint8_t *unwind_row_hints(uint64_t walk)
{
	return walk_at(walk)->row_hints;
}

static bool is_in_stack(const struct thread_image *image, uint64_t address)
{
	return address >= image->stack_start && address < image->stack_end;
}

static bool has_absent_part(const struct thread_image *image, uint64_t address, uint64_t size)
{
	uint64_t offset = address - image->stack_start;

	for (uint64_t i = offset / CHUNK_SIZE; i < MAX_CHUNKS && i * CHUNK_SIZE < offset + size;
	     i++) {
		if (image->is_absent[i])
			return true;
	}
	return false;
}

static bool read_image(const struct thread_image *image, void *to, uint64_t size, uint64_t address)
{
	struct reader stack = image->stack;

	if (!is_in_stack(image, address))
		return process_memory_read(image->memory, address, to, size) == size;
	reader_seek(&stack, address - image->stack_start);

	const void *bytes = reader_bytes(&stack, size);

	return bytes && !has_absent_part(image, address, size) && memcpy(to, bytes, size);
}

UNWIND_INLINE uint32_t unwind_load(uint64_t walk, uint64_t slot)
{
	struct unwind_state *state = unwind_state_of(walk);
	const struct thread_image *image = walk_at(walk)->image;
	uint8_t bytes[sizeof(uint64_t)];
	struct reader word = reader_over(bytes, state->word_size, BYTE_ORDER == BIG_ENDIAN);

	if (image->stack_end && !is_in_stack(image, state->values[slot]))
		return state->by_frame_pointer ? UNWIND_NO_TABLE : UNWIND_NOT_LOADED;
	if (!read_image(image, bytes, word.size, state->values[slot]))
		return image->stack_end && state->values[slot] - image->stack_start >=
						   (uint64_t)MAX_CHUNKS * CHUNK_SIZE
			       ? UNWIND_TOO_DEEP
			       : UNWIND_UNREADABLE;
	state->values[slot] = reader_unsigned(&word, word.size);
	return UNWIND_GOING;
}

/* With the table of one function, the mapping shrinks to that function. */
static bool open_mapping(const struct thread_image *image, const struct unwind_mapping *mapping,
			 uint64_t address, struct unwind_mapping *opened)
{
	struct user_module *module = image->module_of(image->context, mapping);

	if (!module)
		return false;

	uint64_t bias = mapping->start - mapping->offset;
	const struct function_table *function = user_module_function_table(module, address - bias);
	const struct text *table = function ? &function->table : user_module_table(module);

	*opened = *mapping;
	if (function) {
		opened->offset = MAX(function->start, mapping->offset);
		opened->start = bias + opened->offset;
		opened->end = MIN(bias + function->end, mapping->end);
	}
	opened->file = (uintptr_t)module;
	opened->table = table ? (uintptr_t)table->bytes : TABLE_ABSENT;
	return true;
}

UNWIND_INLINE bool unwind_locate(uint64_t walk, uint64_t address)
{
	const struct thread_image *image = walk_at(walk)->image;

	vec_for_each(mapping, image->mappings) {
		if (address >= mapping->start && address < mapping->end)
			return open_mapping(image, mapping, address,
					    &unwind_state_of(walk)->mapping);
	}
	return false;
}

UNWIND_INLINE void unwind_record(uint64_t walk, uint64_t offset, bool is_return)
{
	struct host_walk *self = walk_at(walk);

	vec_push(&self->stack->native,
		 user_frame((struct user_module *)self->state.mapping.file, offset, is_return));
	vec_push(&self->stack->stack_pointers, self->state.values[SLOT_SP]);
}

UNWIND_INLINE uint32_t unwind_call_apply(uint64_t walk, uint64_t rule)
{
	return unwind_apply(walk, rule);
}

UNWIND_INLINE struct script_work *script_of(uint64_t walk)
{
	return &walk_at(walk)->script;
}

UNWIND_INLINE struct script_frame *script_frame_at(uint64_t walk, uint64_t index)
{
	return &walk_at(walk)->script_frames[index];
}

UNWIND_INLINE bool script_read(uint64_t walk, void *to, uint64_t size, uint64_t address)
{
	if (read_image(walk_at(walk)->image, to, size, address))
		return true;
	memset(to, 0, size);
	return false;
}

UNWIND_INLINE uint64_t script_load(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static struct user_module *runtime_of(const struct host_walk *walk)
{
	return (struct user_module *)walk->script.message.runtime;
}

UNWIND_INLINE bool script_knows(uint64_t walk, uint64_t key)
{
	return script_codes_find(walk_at(walk)->image->codes, runtime_of(walk_at(walk)), key);
}

static void take_introduced(struct host_walk *walk)
{
	if (walk->script.code.key)
		script_codes_add(walk->image->codes, runtime_of(walk), &walk->script.code,
				 (struct reader){ 0 }, walk->image->memory);
	walk->script.code.key = 0;
}

static void find_runtime(struct host_walk *walk)
{
	struct unwind_mapping opened;

	vec_for_each(mapping, walk->image->mappings) {
		struct user_module *module =
			walk->script.runtime.kind
				? NULL
				: walk->image->module_of(walk->image->context, mapping);

		if (module && user_module_has_runtime(module) &&
		    open_mapping(walk->image, mapping, mapping->start, &opened))
			script_take_runtime((uintptr_t)walk, &opened);
	}
}

static enum unwind_end walk_stack(struct host_walk *walk)
{
	for (int i = 0; i < MOST_STEPS; i++) {
		uint64_t end =
			walk->image->script ? script_step_generated((uintptr_t)walk) : STEP_NATIVE;

		if (end == STEP_NATIVE)
			end = unwind_step((uintptr_t)walk);
		if (end == STEP_FIND_RUNTIME)
			find_runtime(walk);
		else if (end)
			return end;
		take_introduced(walk);
	}
	return UNWIND_FRAME_LIMIT;
}

static enum script_end walk_chain(struct host_walk *walk)
{
	for (int i = 0; i < MOST_STEPS; i++) {
		enum script_end end = script_step_chain((uintptr_t)walk);

		if (end)
			return end;
		take_introduced(walk);
	}
	return SCRIPT_UNREADABLE;
}

/* A thread that has run on has changed its chain of frames. */
static enum script_end finish_script(struct host_walk *walk)
{
	uint64_t kind = walk->script.runtime.kind;

	if (!walk->image->stack_end || kind <= RUNTIME_UNSUPPORTED)
		return walk_chain(walk);
	if (kind >= RUNTIME_HOTSPOT)
		return process_memory_is_gone(walk->image->memory) ? SCRIPT_NOT_LOADED
								   : SCRIPT_COMPLETE;
	return walk->stack->runtime ? walk->stack->script_end : SCRIPT_NOT_LOADED;
}

void host_walk(const struct thread_image *image, struct split_stack *stack)
{
	struct host_walk walk = { image->state, image, stack };
	struct script_work *script = &walk.script;

	walk.state.mapping = (struct unwind_mapping){ 0 };
	if (!image->script) {
		stack->end = walk_stack(&walk);
		return;
	}
	script->message = *image->script;
	script->message.runtime = (uintptr_t)stack->runtime;
	script->message.count = 0;
	script->capacity = walk.state.limit;
	if (stack->runtime)
		script->runtime = stack->runtime->runtime.description;

	AUTO_FREE struct script_frame *frames = xcalloc(script->capacity + 1, sizeof(*frames));

	walk.script_frames = frames;
	stack->end = walk_stack(&walk);
	stack->script_end = finish_script(&walk);
	stack->runtime = runtime_of(&walk);
	for (size_t i = 0; i < script->message.count; i++)
		vec_push(&stack->script, frames[i]);
}

void split_stack_free(struct split_stack *stack)
{
	vec_free(&stack->native);
	vec_free(&stack->stack_pointers);
	vec_free(&stack->script);
}
