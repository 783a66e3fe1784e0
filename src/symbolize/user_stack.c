#include "symbolize/user_stack.h"

#include "abi/unwind_table.h"
#include "symbolize/user_module.h"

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
	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		struct user_module *module = frame_module(symbolizer, *frame);

		if (module && !module->is_unreadable)
			map_slot(&module->frames, frame, sizeof(*frame));
	}
	return *slot = arena_copy(&symbolizer->arena, wanted, size);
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
	return ((struct user_stack *)stack)->text =
		       arena_strdup(&stack->symbolizer->arena, text_string(&text));
}
