#include "engine/ustack/mixed_stack.h"

#include "symbolize/script_function.h"
#include "symbolize/stripped_function.h"

typedef VEC(struct symbol) piece_list;

/* One stack, while its two kinds of frame are joined. */
struct stack_merge {
	struct mixed_stacks *stacks;
	struct user_module *module; /* the runtime's */
	const frame_list *native;
	size_t native_taken;
	frame_list mixed;
};

void mixed_stacks_free(struct mixed_stacks *stacks)
{
	map_free(&stacks->codes);
	map_free(&stacks->interpreters);
	map_free(&stacks->warned);
	arena_free(&stacks->arena);
}

/* NULL unless the key is that of a file with a runtime. */
static struct user_module *runtime_module(struct mixed_stacks *stacks, uint64_t key)
{
	const struct user_file *file = user_files_use(stacks->files, key);

	return file && file->module->runtime.runtime ? file->module : NULL;
}

void mixed_stacks_take_code(struct mixed_stacks *stacks, const struct code_message *message,
			    const struct text *bytes)
{
	const struct user_module *module = runtime_module(stacks, message->runtime);
	struct reader chunks = reader_over(bytes->bytes, bytes->length, false);

	if (!module || map_get(&stacks->codes, &message->key, sizeof(message->key)))
		return;

	struct sent_code sent = { message, .file = module->file && user_module_is_unchanged(module)
							   ? module->file
							   : NULL };
	struct script_code *code = arena_alloc(&stacks->arena, sizeof(*code));

	for (size_t i = 0; i < CODE_OBJECTS; i++) {
		struct reader object =
			reader_slice(&chunks, (uint64_t)message->objects[i].chunks * CHUNK_SIZE);

		sent.objects[i] = reader_slice(&object, message->objects[i].size);
	}
	module->runtime.runtime->read_code(&module->runtime, &sent, &stacks->arena, code);
	*map_slot(&stacks->codes, &message->key, sizeof(message->key)) = code;
}

/* A compiler moves a function's rare paths to a piece of their own, which may have no symbol. */
static void find_pieces(struct mixed_stacks *stacks, struct user_module *module, piece_list *pieces)
{
	const struct symbol *symbol =
		symbol_named(elf_file_symbols(module->file), module->runtime.interpreter);
	const struct code_function *function = NULL;

	if (!module->code)
		error_free(code_module_of_file(module->file, &module->code));
	if (symbol && module->code)
		error_free(code_module_function(module->code, symbol, &function));
	if (!function)
		return;
	vec_for_each(piece, &function->cfg->pieces)
		vec_push_in(&stacks->arena, pieces,
			    { .address = piece->address, .size = piece->size });
	vec_for_each(node, &function->cfg->nodes) {
		const struct symbol *cold =
			node->exit == EXIT_TAIL_CALL && !node->target_name
				? stripped_function_at(module->file, node->instruction.target)
				: NULL;

		if (cold && cold->address != vec_last(pieces).address)
			vec_push_in(&stacks->arena, pieces, *cold);
	}
}

static bool is_interpreter(struct stack_merge *merge, struct frame frame)
{
	struct user_module *module = merge->module;
	uint64_t address;

	if (frame_module(module->symbolizer, frame) != module ||
	    !user_module_address(module, frame.offset - frame.is_return, &address))
		return false;

	void **pieces = map_slot(&merge->stacks->interpreters, &module, sizeof(void *));

	if (!*pieces)
		find_pieces(merge->stacks, module,
			    *pieces = arena_alloc(&merge->stacks->arena, sizeof(piece_list)));
	vec_for_each(piece, (piece_list *)*pieces) {
		if (address - piece->address < piece->size)
			return true;
	}
	return false;
}

static void take_native_until(struct stack_merge *merge, size_t end)
{
	for (; merge->native_taken < end; merge->native_taken++) {
		struct frame frame = merge->native->items[merge->native_taken];

		if (!merge->stacks->hides_interpreter ||
		    frame_module(merge->module->symbolizer, frame) != merge->module)
			vec_push(&merge->mixed, frame);
	}
}

static void add_note(struct stack_merge *merge, const char *note)
{
	vec_push(&merge->mixed, script_frame(merge->module->symbolizer,
					     merge->module->runtime.runtime->name, note, NULL, 0));
}

static void add_script_frame(struct stack_merge *merge, const struct script_frame *frame)
{
	const struct runtime_instance *instance = &merge->module->runtime;
	const struct script_code *code =
		map_get(&merge->stacks->codes, &frame->code, sizeof(frame->code));

	if (!code || !code->function)
		add_note(merge, "[name not in memory]");
	else if (frame->position >= code->first_position)
		vec_push(&merge->mixed,
			 script_frame(merge->module->symbolizer, instance->runtime->name,
				      code->function, code->path,
				      instance->runtime->line_at(instance, code, frame->position)));
}

/* The native frame that holds an address. Past the last if the native walk stopped short of it. */
static size_t frame_holding(const struct stack_merge *merge, const address_list *pointers,
			    uint64_t address)
{
	for (size_t i = merge->native_taken; i + 1 < MIN(pointers->count, merge->native->count);
	     i++) {
		if (pointers->items[i] <= address && address < pointers->items[i + 1])
			return i;
	}
	return merge->native->count;
}

static void merge_by_address(struct stack_merge *merge, const address_list *pointers,
			     const struct script_frame *frames, size_t count)
{
	for (size_t first = 0, last; first < count; first = last + 1) {
		for (last = first; last + 1 < count && !frames[last].stack_address;)
			last++;
		take_native_until(merge,
				  frame_holding(merge, pointers, frames[last].stack_address));
		for (size_t i = first; i <= last; i++)
			add_script_frame(merge, &frames[i]);
	}
}

/* The innermost call of the interpreter may not have linked its frame yet. Whole stacks show that.
 */
static void merge_by_calls(struct stack_merge *merge, bool is_whole,
			   const struct script_frame *frames, size_t count)
{
	AUTO_VEC VEC(size_t) calls = { 0 };

	for (size_t i = 0; i < merge->native->count; i++) {
		if (is_interpreter(merge, merge->native->items[i]))
			vec_push(&calls, i);
	}
	for (size_t i = 0, call = is_whole && calls.count > count ? calls.count - count : 0;
	     i < count; i++, call++) {
		take_native_until(merge,
				  call < calls.count ? calls.items[call] : merge->native->count);
		add_script_frame(merge, &frames[i]);
	}
}

/* For a runtime that only the engine's part of the walk has met. */
static struct user_module *first_runtime(struct mixed_stacks *stacks, const frame_list *frames)
{
	vec_for_each(frame, frames) {
		struct user_module *module = frame_module(stacks->files->symbolizer, *frame);

		if (module && module->runtime.runtime)
			return module;
	}
	return NULL;
}

static void warn_once(struct mixed_stacks *stacks, const struct user_module *module)
{
	const struct runtime_instance *instance = &module->runtime;
	void **has_warned = map_slot(&stacks->warned, &module, sizeof(void *));

	if (!*has_warned && instance->shortfall)
		notice("warning: stacks lack the %s frames of %s: %s", instance->runtime->name,
		       module->path, instance->shortfall);
	else if (!*has_warned)
		notice("warning: the first stacks of %s lack their %s frames, since that file had "
		       "not been read yet",
		       module->path, instance->runtime->name);
	*has_warned = stacks;
}

/* The mark goes where the missing frames would be at the earliest. */
static void mark_missing(struct stack_merge *merge, enum script_end end)
{
	static const char *const notes[] = {
		[SCRIPT_UNREADABLE] = "[frame half built or not in memory]",
		[SCRIPT_LOST] = "[stack buffer full]",
		[SCRIPT_UNSUPPORTED] = "[version not supported]",
		[SCRIPT_NOT_LOADED] = "[runtime not read yet]",
	};
	size_t next = merge->native_taken;

	if (end >= ARRAY_SIZE(notes) || !notes[end])
		return;
	while (next < merge->native->count &&
	       frame_module(merge->module->symbolizer, merge->native->items[next]) != merge->module)
		next++;
	take_native_until(merge, next);
	add_note(merge, notes[end]);
	if (end == SCRIPT_UNSUPPORTED || end == SCRIPT_NOT_LOADED)
		warn_once(merge->stacks, merge->module);
}

enum unwind_end mixed_stack_merge(struct mixed_stacks *stacks, const struct message_parts *parts,
				  enum unwind_end end, size_t limit, frame_list *frames)
{
	const struct script_message *script = (const struct script_message *)parts->bytes.bytes;
	const struct script_frame *script_frames = (const struct script_frame *)(script + 1);
	struct user_module *module = runtime_module(stacks, script->runtime);
	struct stack_merge merge = { stacks, module ?: first_runtime(stacks, frames), frames };

	if (!merge.module)
		return end;
	if (merge.module->runtime.interpreter)
		merge_by_calls(&merge, end == UNWIND_COMPLETE && script->end == SCRIPT_COMPLETE,
			       script_frames, script->count);
	else
		merge_by_address(&merge, &parts->stack_pointers, script_frames, script->count);
	mark_missing(&merge, module                            ? script->end
			     : merge.module->runtime.shortfall ? SCRIPT_UNSUPPORTED
							       : SCRIPT_NOT_LOADED);
	take_native_until(&merge, frames->count);
	vec_free(frames);
	*frames = merge.mixed;
	if (frames->count <= limit && script->end != SCRIPT_FRAME_LIMIT)
		return end;
	frames->count = MIN(frames->count, limit);
	return UNWIND_FRAME_LIMIT;
}
