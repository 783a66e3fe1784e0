#include "output/profile/stack_builder.h"

#include "elf/symbols.h"

void stack_builder_free(struct stack_builder *builder)
{
	vec_free(&builder->stack);
	vec_free(&builder->labels);
	map_free(&builder->located);
	kernel_mappings_free(&builder->kernel);
}

enum profile_frame_kind profile_kind_of(struct frame frame)
{
	static const enum profile_frame_kind kinds[] = { [FRAME_NATIVE] = PROFILE_USER,
							 [FRAME_GENERATED] = PROFILE_JIT,
							 [FRAME_KERNEL] = PROFILE_KERNEL,
							 [FRAME_SCRIPT] = PROFILE_SCRIPT };

	return kinds[frame.kind];
}

static const struct profile_frame *demangled_frame(struct profile *profile,
						   struct profile_frame frame)
{
	AUTO_FREE char *plain = demangle(frame.function, false);

	frame.function = plain ?: frame.function;
	return profile_frame(profile, frame);
}

static uint64_t stripped_function_start(const struct frame_name *name)
{
	return !name->symbol && name->has_start ? name->address - name->offset : 0;
}

/* Code with no symbol is named by its function's address or its file, so its samples merge. */
static char *function_name(const struct frame_name *name, enum frame_kind kind)
{
	/* Scripts use the same few names in many files. */
	if (kind == FRAME_SCRIPT && name->source->path)
		return xasprintf("%s (%s)", name->symbol, basename(name->source->path));
	if (name->symbol)
		return xasprintf("%s%s", name->symbol, name->is_stub ? "@plt" : "");
	return profile_placeholder(name->module
					   ?: kind == FRAME_KERNEL ? "kernel"
								   : "unknown",
				   stripped_function_start(name));
}

/* One for the function, and with source lines one more for each that was inlined there. */
static size_t list_frames(struct profile *profile, struct frame frame,
			  const struct frame_name *name, const struct profile_frame **frames)
{
	AUTO_FREE char *function = function_name(name, frame.kind);
	const char *module = name->module ?: frame.kind == FRAME_KERNEL ? NULL : "unknown";
	struct profile_frame wanted = { profile_kind_of(frame), function, module };

	if (!name->source_count)
		frames[0] = demangled_frame(profile, wanted);
	for (size_t i = 0; i < name->source_count; i++) {
		const struct source_frame *source = &name->source[name->source_count - 1 - i];

		wanted.function = i && source->function ? source->function : function;
		wanted.file = source->path;
		wanted.line = source->line;
		frames[i] = demangled_frame(profile, wanted);
	}
	return MAX(name->source_count, 1);
}

static const struct profile_mapping *add_mapping(struct profile *profile,
						 const struct frame_mapping *mapping)
{
	char hex[2 * BUILD_ID_MAX + 1];

	if (!mapping->path)
		return NULL;
	return profile_mapping(profile, (struct profile_mapping){
						mapping->layout, mapping->path,
						build_id_hex(&mapping->build_id, hex),
						mapping->start, mapping->limit, mapping->offset });
}

static const struct profile_location *locate(struct stack_builder *builder, struct frame frame)
{
	const struct profile_frame *frames[SOURCE_FRAMES_MAX];
	void **slot = map_slot(&builder->located, &frame, sizeof(frame));
	struct frame_name name;

	if (*slot)
		return *slot;
	symbolize(builder->symbolizer, frame, &name);

	struct frame_mapping mapping =
		frame_mapping(builder->symbolizer, &builder->kernel, frame, &name);
	struct profile_location location = { frames,
					     list_frames(builder->profile, frame, &name, frames),
					     add_mapping(builder->profile, &mapping),
					     mapping.address, stripped_function_start(&name) };

	return *slot = (void *)profile_location(builder->profile, location);
}

void stack_builder_push_name(struct stack_builder *builder, enum profile_frame_kind kind,
			     const char *name)
{
	vec_push(&builder->stack,
		 profile_location_of(builder->profile, (struct profile_frame){ kind, name }));
}

void stack_builder_push_user(struct stack_builder *builder, const struct user_stack *stack)
{
	const char *truncation = stack ? user_stack_truncation(stack) : NULL;

	if (truncation) {
		AUTO_FREE char *note = xasprintf("[%s]", truncation);

		stack_builder_push_name(builder, PROFILE_NOTE, note);
	}
	for (size_t i = stack ? stack->count : 0; i--;)
		vec_push(&builder->stack, locate(builder, stack->frames[i]));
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
		const struct profile_location *location = locate(
			builder, kernel_frame(addresses[count], count || starts_with_return));

		if (builder->profile->is_off_cpu && is_tracing(location->frames[0]))
			break;
		vec_push(&builder->stack, location);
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
	profile_add(builder->profile,
		    (struct profile_part){ builder->stack.items, builder->stack.count,
					   builder->labels.items, builder->labels.count, weight });
	builder->stack.count = builder->labels.count = 0;
}
