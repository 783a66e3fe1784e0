#include "output/profile/stack_builder.h"

#include <inttypes.h>

#include "elf/symbols.h"

void stack_builder_free(struct stack_builder *builder)
{
	vec_free(&builder->stack);
	vec_free(&builder->labels);
	map_free(&builder->named);
}

static void add_function(struct stack_builder *builder, profile_frame_list *frames,
			 struct profile_frame frame)
{
	AUTO_FREE char *plain = demangle(frame.function, false);

	frame.function = plain ?: frame.function;
	vec_push_in(&builder->profile->arena, frames, profile_frame(builder->profile, frame));
}

/* Code with no symbol is named by its function's address or its file, so its samples merge. */
static char *function_name(const struct frame_name *name, enum frame_kind kind)
{
	const char *file = name->module ?: kind == FRAME_KERNEL ? "kernel" : "unknown";
	int length = (int)strlen(file);

	/* Scripts use the same few names in many files. */
	if (kind == FRAME_SCRIPT && name->source->path)
		return xasprintf("%s (%s)", name->symbol, basename(name->source->path));
	if (name->symbol)
		return xasprintf("%s%s", name->symbol, name->is_stub ? "@plt" : "");
	if (*file == '[' && file[length - 1] == ']') {
		file++;
		length -= 2;
	}
	if (!name->has_start)
		return xasprintf("[%.*s]", length, file);
	return xasprintf("[%.*s 0x%" PRIx64 "]", length, file, name->address - name->offset);
}

/* One for the function, and with source lines one more for each that was inlined there. */
static const profile_frame_list *profile_frames_of(struct stack_builder *builder,
						   struct frame frame)
{
	static const enum profile_frame_kind kinds[] = { [FRAME_NATIVE] = PROFILE_USER,
							 [FRAME_GENERATED] = PROFILE_JIT,
							 [FRAME_KERNEL] = PROFILE_KERNEL,
							 [FRAME_SCRIPT] = PROFILE_SCRIPT };
	void **frames = map_slot(&builder->named, &frame, sizeof(frame));
	struct frame_name name;

	if (*frames)
		return *frames;
	*frames = arena_alloc(&builder->profile->arena, sizeof(profile_frame_list));
	symbolize(builder->symbolizer, frame, &name);

	AUTO_FREE char *function = function_name(&name, frame.kind);
	const char *module = name.module ?: frame.kind == FRAME_KERNEL ? NULL : "unknown";

	if (!name.source_count)
		add_function(builder, *frames,
			     (struct profile_frame){ kinds[frame.kind], function, module });
	for (size_t i = name.source_count; i--;) {
		const struct source_frame *source = &name.source[i];
		const char *inlined = i + 1 < name.source_count ? source->function : NULL;

		add_function(builder, *frames,
			     (struct profile_frame){ kinds[frame.kind], inlined ?: function, module,
						     source->path, source->line });
	}
	return *frames;
}

static void push_frames(struct stack_builder *builder, const profile_frame_list *frames)
{
	vec_for_each(frame, frames)
		vec_push(&builder->stack, *frame);
}

void stack_builder_push_name(struct stack_builder *builder, enum profile_frame_kind kind,
			     const char *name)
{
	vec_push(&builder->stack,
		 profile_frame(builder->profile, (struct profile_frame){ kind, name }));
}

void stack_builder_push_user(struct stack_builder *builder, const struct user_stack *stack)
{
	const char *truncation = stack ? user_stack_truncation(stack) : NULL;

	if (truncation) {
		AUTO_FREE char *note = xasprintf("[%s]", truncation);

		stack_builder_push_name(builder, PROFILE_NOTE, note);
	}
	for (size_t i = stack ? stack->count : 0; i--;)
		push_frames(builder, profile_frames_of(builder, stack->frames[i]));
}

/* The kernel counts the probe itself among the frames of a wait. */
static bool is_tracing(const struct profile_frame *frame)
{
	return strstr(frame->function, "bpf_trace_") ||
	       !strncmp(frame->function, "__traceiter_", strlen("__traceiter_"));
}

void stack_builder_push_kernel(struct stack_builder *builder, const uint64_t *addresses,
			       size_t limit, bool starts_with_return)
{
	size_t count = 0;

	while (count < limit && addresses[count])
		count++;
	while (count--) {
		const profile_frame_list *frames = profile_frames_of(
			builder, kernel_frame(addresses[count], count || starts_with_return));

		if (builder->profile->is_off_cpu && is_tracing(frames->items[0]))
			break;
		push_frames(builder, frames);
	}
}

void stack_builder_label(struct stack_builder *builder, const char *key, const char *string)
{
	if (string && *string)
		vec_push(&builder->labels,
			 profile_label(builder->profile, (struct profile_label){ key, string }));
}

void stack_builder_label_number(struct stack_builder *builder, const char *key, int64_t number)
{
	vec_push(&builder->labels,
		 profile_label(builder->profile, (struct profile_label){ key, .number = number }));
}

void stack_builder_finish(struct stack_builder *builder, uint64_t weight)
{
	profile_add(builder->profile, builder->stack.items, builder->stack.count,
		    (struct profile_part){ .labels = builder->labels.items,
					   .label_count = builder->labels.count,
					   .weight = weight });
	builder->stack.count = builder->labels.count = 0;
}
