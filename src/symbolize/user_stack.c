#include <inttypes.h>

#include "abi/unwind_table.h"
#include "symbolize/perf_map.h"
#include "symbolize/stripped_function.h"
#include "symbolize/user_module.h"

typedef VEC(const char *) line_list;

const struct user_stack *user_stack_intern(struct user_modules *modules, enum user_stack_form form,
					   unsigned end, const struct user_frame *frames,
					   size_t count)
{
	size_t size = sizeof(struct user_stack) + count * sizeof(*frames);
	AUTO_FREE struct user_stack *wanted = xcalloc(1, size);

	wanted->owner = modules;
	wanted->form = form;
	wanted->end = end;
	wanted->count = count;
	for (size_t i = 0; i < count; i++)
		wanted->frames[i] = frames[i];

	void **slot = map_slot(&modules->stacks, wanted, size);

	if (*slot)
		return *slot;
	for (const struct user_frame *frame = frames; frame < frames + count; frame++) {
		if (frame->module && !frame->module->is_unreadable)
			map_slot(&frame->module->frames, frame, sizeof(*frame));
	}
	return *slot = arena_copy(&modules->arena, wanted, size);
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
	};

	return stack->end < ARRAY_SIZE(reasons) ? reasons[stack->end] : NULL;
}

/* A place is kept without the source frames that it does not use. */
static size_t size_of_place(const struct user_place *place)
{
	return offsetof(struct user_place, source) + place->source_count * sizeof(*place->source);
}

static const char *copy_string(struct arena *arena, const char *string)
{
	return string ? arena_strdup(arena, string) : NULL;
}

void user_frame_keep_place(const struct user_frame *frame)
{
	struct user_modules *modules = frame->module->owner;
	struct arena *arena = &modules->arena;
	struct user_place place;

	if (map_get(&modules->kept_places, frame, sizeof(*frame)))
		return;
	user_frame_locate(frame, &place);
	place.symbol = copy_string(arena, place.symbol);
	for (struct source_frame *each = place.source; each < place.source + place.source_count;
	     each++)
		*each = (struct source_frame){ copy_string(arena, each->function),
					       copy_string(arena, each->path), .line = each->line,
					       .column = each->column };
	*map_slot(&modules->kept_places, frame, sizeof(*frame)) =
		arena_copy(arena, &place, size_of_place(&place));
}

static bool recall_place(const struct user_frame *frame, struct user_place *place)
{
	const struct user_place *kept =
		frame->module ? map_get(&frame->module->owner->kept_places, frame, sizeof(*frame))
			      : NULL;

	if (kept)
		memcpy(place, kept, size_of_place(kept));
	return kept;
}

void user_frame_locate(const struct user_frame *frame, struct user_place *place)
{
	const struct user_module *module = frame->module;
	uint64_t offset = frame->offset, call = offset - frame->is_return, address;

	if (recall_place(frame, place))
		return;
	place->symbol = NULL;
	place->has_start = false;
	place->address = offset;
	place->offset = place->source_count = 0;
	if (module && module->owner->without_names) {
		user_module_address(module, offset, &place->address);
	} else if (module && module->perf_map) {
		const struct perf_symbol *symbol = perf_map_find(module->perf_map, call);

		if (symbol) {
			place->symbol = symbol->name;
			place->offset = offset - symbol->start;
			place->has_start = true;
		}
	} else if (module && user_module_address(module, call, &address)) {
		const struct symbol *symbol = symbol_at(elf_file_symbols(module->file), address);

		if (!symbol && user_module_is_unchanged(module))
			symbol = stripped_function_at(module->file, address);
		place->address = address + frame->is_return;
		if (symbol) {
			place->has_start = true;
			place->symbol = symbol->name;
			place->offset = place->address - symbol->address;
		}
		if (module->owner->with_source_lines && user_module_is_unchanged(module))
			place->source_count =
				elf_file_source_at(module->file, address, place->source);
	}
}

static void put_function(struct text *line, const struct user_module *module, const char *symbol)
{
	AUTO_FREE char *plain = demangle(symbol, true);

	text_printf(line, "%s`%s", module->name, plain ?: symbol);
}

static void put_source(struct text *line, const struct source_frame *source)
{
	if (source->path && source->line)
		text_printf(line, " at %s:%u", source->path, source->line);
}

static void put_place(struct text *line, const struct user_module *module,
		      const struct user_place *place, enum user_stack_form form)
{
	char hex[2 * BUILD_ID_MAX + 1];

	if (!module || (module->perf_map && !place->symbol)) {
		text_printf(line, "0x%" PRIx64, place->address);
	} else if (form == USER_MODULE) {
		text_puts(line, module->name);
	} else if (!place->symbol) {
		text_printf(line, "%s`0x%" PRIx64, module->name,
			    place->address - (form == USER_FUNCTION ? place->offset : 0));
		if (module->is_unreadable && module->build_id.size)
			text_printf(line, " (build ID %s)", build_id_hex(&module->build_id, hex));
	} else {
		put_function(line, module, place->symbol);
		if (place->offset && form != USER_FUNCTION)
			text_printf(line, "+0x%" PRIx64, place->offset);
	}
}

/* A name must not pass for several frames. */
static void finish_line(struct arena *arena, struct text *line, line_list *lines)
{
	char *copy = arena_strdup(arena, text_string(line));

	for (char *newline = copy; (newline = strchr(newline, '\n'));)
		*newline = '?';
	vec_push_in(arena, lines, copy);
	line->length = 0;
}

static void name_frame(const struct user_stack *stack, const struct user_frame *frame,
		       line_list *lines)
{
	CLEANUP(text_free) struct text line = { 0 };
	struct arena *arena = &stack->owner->arena;
	struct user_place place;

	user_frame_locate(frame, &place);
	for (size_t i = 0; stack->form == USER_STACK && i + 1 < place.source_count; i++) {
		put_function(&line, frame->module, place.source[i].function ?: "?");
		text_puts(&line, " (inlined)");
		put_source(&line, &place.source[i]);
		finish_line(arena, &line, lines);
	}
	put_place(&line, frame->module, &place, stack->form);
	if (place.source_count && stack->form <= USER_ADDRESS)
		put_source(&line,
			   &place.source[stack->form == USER_STACK ? place.source_count - 1 : 0]);
	finish_line(arena, &line, lines);
}

size_t user_stack_lines(const struct user_stack *stack, const char *const **lines)
{
	if (stack && !stack->lines) {
		struct user_stack *cache = (struct user_stack *)stack;
		struct arena *arena = &stack->owner->arena;
		const char *truncation = user_stack_truncation(stack);
		line_list list = { 0 };

		for (size_t i = 0; i < stack->count; i++)
			name_frame(stack, &stack->frames[i], &list);
		if (truncation)
			vec_push_in(arena, &list, arena_printf(arena, "[%s]", truncation));
		cache->lines = list.items;
		cache->line_count = list.count;
	}
	*lines = stack ? stack->lines : NULL;
	return stack ? stack->line_count : 0;
}
