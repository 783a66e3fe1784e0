#include "symbolize/user_stack.h"

#include "abi/unwind_table.h"
#include "symbolize/script_function.h"
#include "symbolize/user_module.h"

static void note_in_module(const struct symbolizer *symbolizer, const struct frame *frame)
{
	struct user_module *module = frame_module(symbolizer, *frame);

	if (module)
		map_slot(&module->frames, frame, sizeof(*frame));
}

const struct user_stack *user_stack_intern(struct symbolizer *symbolizer, enum frame_form form,
					   unsigned end, const struct frame *frames, size_t count)
{
	size_t size = sizeof(struct user_stack) + count * sizeof(*frames);
	AUTO_FREE struct user_stack *wanted = xcalloc(1, size);

	wanted->symbolizer = symbolizer;
	wanted->form = form;
	wanted->end = end;
	wanted->count = count;
	for (size_t i = 0; i < count; i++)
		wanted->frames[i] = frames[i];

	void **slot = map_slot(&symbolizer->stacks, wanted, size);

	if (*slot)
		return *slot;
	for (size_t i = 0; i < count; i++)
		note_in_module(symbolizer, &frames[i]);
	return *slot = TAKE(wanted);
}

static bool free_unless_kept(const struct map_entry *entry, void *symbolizer)
{
	struct user_stack *stack = entry->value;

	if (!stack->is_kept) {
		free(stack->text);
		free(stack);
		return true;
	}
	stack->is_kept = false;
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count;
	     frame++) {
		if (frame->kind == FRAME_SCRIPT)
			script_frame_keep(symbolizer, *frame);
		note_in_module(symbolizer, frame);
	}
	return false;
}

void user_stack_keep(const struct user_stack *stack)
{
	((struct user_stack *)stack)->is_kept = true;
}

void user_stack_forget_unkept(struct symbolizer *symbolizer)
{
	map_remove_if(&symbolizer->stacks, free_unless_kept, symbolizer);
}

const char *user_stack_truncation(const struct user_stack *stack)
{
	static const char *const reasons[] = {
		[UNWIND_FRAME_LIMIT] = "frame limit reached",
		[UNWIND_NO_TABLE] = "no unwind table or frame pointer",
		[UNWIND_UNSUPPORTED] = "unwind rule not supported",
		[UNWIND_UNREADABLE] = "stack page not in memory",
		[UNWIND_NOT_CODE] = "next address is not code",
		[UNWIND_TOO_DEEP] = "too deep to finish before its table was loaded",
		[UNWIND_NOT_LOADED] = "unwind table not loaded yet",
		[UNWIND_LOST] = "stack buffer full",
		[UNWIND_HALF_BUILT] = "frame half built or not in memory",
		[UNWIND_CONTINUATION] = "rest of virtual thread is on the heap",
		[UNWIND_LOCKED] = "memory map is locked",
	};

	return stack->end < ARRAY_SIZE(reasons) ? reasons[stack->end] : NULL;
}

const char *user_stack_text(const struct user_stack *stack)
{
	CLEANUP(text_free) struct text text = { 0 };

	if (!stack || stack->text)
		return stack ? stack->text : "";
	for (size_t i = 0; i < stack->count; i++) {
		text_puts(&text, i ? "\n" : "");
		frame_print(stack->symbolizer, stack->frames[i], stack->form, &text);
	}
	if (user_stack_truncation(stack))
		text_printf(&text, "%s[%s]", stack->count ? "\n" : "",
			    user_stack_truncation(stack));
	return ((struct user_stack *)stack)->text = xstrdup(text_string(&text));
}
