#include "engine/ustack/mixed_stack.h"

#include "symbolize/script_function.h"

#define HALF_BUILT "[frame half built or not in memory]"

enum {
	NESTING_HELPER_FRAMES = 2 /* at most, between two calls of an interpreter that nests */
};

typedef VEC(size_t) index_list;

/* One stack, while its two kinds of frame are joined. */
struct stack_merge {
	struct mixed_stacks *stacks;
	struct user_module *module; /* the runtime's */
	const frame_list *native;
	size_t native_taken;
	frame_list mixed;
};

/* A compiler moves a function's rare paths to a piece of their own. */
static void find_pieces(struct user_module *module)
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
		vec_push_in(&module->arena, &module->interpreter_pieces,
			    { .address = piece->address, .size = piece->size });
}

static bool is_interpreter(struct stack_merge *merge, struct frame frame)
{
	struct user_module *module = merge->module;
	uint64_t address;

	if (frame_module(module->symbolizer, frame) != module ||
	    !user_module_address(module, frame.offset - frame.is_return, &address))
		return false;
	if (!module->has_sought_interpreter)
		find_pieces(module);
	module->has_sought_interpreter = true;
	vec_for_each(piece, &module->interpreter_pieces) {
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

/* The next native frame in the runtime's file; past the last if there is none. */
static size_t first_of_runtime(const struct stack_merge *merge)
{
	size_t next = merge->native_taken;

	while (next < merge->native->count &&
	       frame_module(merge->module->symbolizer, merge->native->items[next]) != merge->module)
		next++;
	return next;
}

static void add_place(struct stack_merge *merge, struct script_place place)
{
	if (place.is_internal && merge->stacks->hides_interpreter)
		return;
	if (place.is_near && !merge->stacks->has_explained_near) {
		notice("some compiled code has lines and inlined functions only for its calls, so "
		       "a sample "
		       "between two gets those of the next; a stack then says \"near\" for \"at\"");
		merge->stacks->has_explained_near = true;
	}
	place.function = place.function ?: "[name not in memory]";
	vec_push(&merge->mixed, script_frame(merge->module->symbolizer,
					     merge->module->runtime.runtime->name, &place));
}

static void add_script_frame(struct stack_merge *merge, const struct script_frame *frame)
{
	const void *code = script_codes_find(&merge->stacks->codes, merge->module, frame->code);
	AUTO_VEC script_place_list places = { 0 };

	if (code)
		merge->module->runtime.runtime->name_frame(code, frame->position, &places);
	else
		vec_push(&places, { frame->code ? NULL : HALF_BUILT });
	vec_for_each(place, &places)
		add_place(merge, *place);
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
		for (last = first; last + 1 < count && !frames[last].place;)
			last++;
		take_native_until(merge, frame_holding(merge, pointers, frames[last].place));
		for (size_t i = first; i <= last; i++)
			add_script_frame(merge, &frames[i]);
	}
}

/* Of the two calls that are closest, drops the outer one, if only a helper lies between them. */
static bool drop_nesting_call(index_list *calls)
{
	size_t closest = 0, gap = NESTING_HELPER_FRAMES + 2;

	for (size_t i = 1; i < calls->count; i++) {
		if (calls->items[i] - calls->items[i - 1] < gap) {
			gap = calls->items[i] - calls->items[i - 1];
			closest = i;
		}
	}
	if (closest)
		memmove(&calls->items[closest], &calls->items[closest + 1],
			(--calls->count - closest) * sizeof(*calls->items));
	return closest;
}

/* The innermost call of the interpreter may not have linked its frame yet. Whole stacks show that.
 */
static void merge_by_calls(struct stack_merge *merge, bool is_whole,
			   const struct script_frame *frames, size_t count)
{
	AUTO_VEC index_list calls = { 0 };
	size_t runs = 0;

	for (size_t i = 0; i < merge->native->count; i++) {
		if (is_interpreter(merge, merge->native->items[i]))
			vec_push(&calls, i);
	}
	for (size_t i = 0; i < count; i++)
		runs += frames[i].place;
	while (merge->module->runtime.nests_interpreter && calls.count > runs &&
	       drop_nesting_call(&calls))
		continue;

	/* Code that is being compiled has frames but no call. They follow the last call. */
	size_t rest = !is_whole     ? merge->native->count
		      : calls.count ? vec_last(&calls) + 1
				    : first_of_runtime(merge);

	for (size_t i = 0, call = is_whole && calls.count > runs ? calls.count - runs : 0;
	     i < count; call += frames[i++].place) {
		take_native_until(merge, call < calls.count ? calls.items[call] : rest);
		add_script_frame(merge, &frames[i]);
	}
}

static void merge_by_index(struct stack_merge *merge, const struct script_frame *frames,
			   size_t count)
{
	for (size_t i = 0; i < count; i++) {
		take_native_until(merge, MIN(frames[i].place, merge->native->count));
		add_script_frame(merge, &frames[i]);
	}
}

static void warn_once(struct user_module *module)
{
	const struct runtime_instance *instance = &module->runtime;

	if (!module->has_warned && instance->shortfall)
		notice("warning: stacks lack the %s frames of %s: %s", instance->runtime->name,
		       module->path, instance->shortfall);
	else if (!module->has_warned)
		notice("warning: the first stacks of %s lack their %s frames, since that file had "
		       "not been read yet",
		       module->path, instance->runtime->name);
	module->has_warned = true;
}

/* The mark goes where the missing frames would be at the earliest. */
static void mark_missing(struct stack_merge *merge, enum script_end end)
{
	static const char *const notes[] = {
		[SCRIPT_UNREADABLE] = HALF_BUILT,
		[SCRIPT_LOST] = "[stack buffer full]",
		[SCRIPT_UNSUPPORTED] = "[version not supported]",
		[SCRIPT_NOT_LOADED] = "[runtime not read yet]",
	};

	if (end >= ARRAY_SIZE(notes) || !notes[end])
		return;
	take_native_until(merge, first_of_runtime(merge));
	add_place(merge, (struct script_place){ notes[end] });
	if (end == SCRIPT_UNSUPPORTED || end == SCRIPT_NOT_LOADED)
		warn_once(merge->module);
}

void mixed_stack_merge(struct mixed_stacks *stacks, struct split_stack *stack, size_t limit)
{
	struct stack_merge merge = { stacks, stack->runtime, &stack->native };
	const struct script_frame *frames = stack->script.items;
	size_t count = stack->script.count;

	if (!merge.module)
		return;
	if (merge.module->runtime.placement == PLACE_BY_INDEX)
		merge_by_index(&merge, frames, count);
	else if (merge.module->runtime.placement == PLACE_BY_ADDRESS)
		merge_by_address(&merge, &stack->stack_pointers, frames, count);
	else
		merge_by_calls(&merge,
			       stack->end == UNWIND_COMPLETE &&
				       stack->script_end == SCRIPT_COMPLETE,
			       frames, count);
	mark_missing(&merge, stack->script_end);
	take_native_until(&merge, stack->native.count);
	vec_free(&stack->native);
	stack->native = merge.mixed;
	if (stack->native.count > limit || stack->script_end == SCRIPT_FRAME_LIMIT) {
		stack->native.count = MIN(stack->native.count, limit);
		stack->end = UNWIND_FRAME_LIMIT;
	}
}
