/* From a pprof file to the profile that the other formats are written from. */
#include "elf/symbols.h"
#include "output/profile/pprof_file.h"

/* A sample of a few bytes can stand for many long names, which a writer would spell out. */
#define SPELLED_OUT_LIMIT (UINT64_C(4) << 30)
#define ITEM_COST 64

struct converted_location {
	const struct profile_location *location;
	uint64_t cost;
};

struct converter {
	struct pprof_file *file;
	struct profile *profile;
	size_t type;
	struct converted_location (*converted)[2]; /* by index, and whether the kernel called it */
	VEC(const struct profile_location *) stack;
	VEC(const struct profile_label *) labels;
	uint64_t cost;
	size_t negatives;
};

static void converter_free(struct converter *converter)
{
	free(converter->converted);
	vec_free(&converter->stack);
	vec_free(&converter->labels);
}

static bool is_type(const struct pprof_type *type, const char *name, const char *unit)
{
	return !strcmp(type->name, name) && !strcmp(type->unit, unit);
}

/* A CPU's time is its samples times their period, and the samples tell how exact that is. */
static size_t choose_type(const struct pprof_file *file)
{
	size_t chosen = file->types.count - 1;

	for (size_t i = 0; *file->default_type && i < file->types.count; i++) {
		if (!strcmp(file->types.items[i].name, file->default_type))
			chosen = i;
	}
	return is_type(&file->types.items[chosen], "cpu", "nanoseconds") &&
			       is_type(file->types.items, "samples", "count")
		       ? 0
		       : chosen;
}

static void set_measure(struct profile *profile, const struct pprof_type *type)
{
	profile->is_off_cpu = is_type(type, "off_cpu", "nanoseconds");
	if (profile->is_off_cpu || is_type(type, "samples", "count"))
		return;
	profile->summed = profile_printable(profile, type->name);
	if (*type->unit && strcmp(type->unit, "count"))
		profile->unit = profile_printable(profile, type->unit);
}

/* The first release named a mapping by its module alone, so there a caller tells the kernel's. */
static enum profile_frame_kind kind_of(const struct pprof_location *location, bool is_in_kernel)
{
	const struct pprof_mapping *mapping = location->mapping;

	if (location->kind > PROFILE_USER && location->kind <= PROFILE_KEY)
		return location->kind;
	if (is_in_kernel)
		return PROFILE_KERNEL;
	if (!mapping && !location->address && location->lines.count &&
	    !pprof_location_has_name(location))
		return strcmp(location->lines.items->function->name, "[kernel]") ? PROFILE_NOTE
										 : PROFILE_KERNEL;
	if (mapping && (pprof_mapping_is_vmlinux(mapping) || !strcmp(mapping->path, "vmlinux")))
		return PROFILE_KERNEL;
	return mapping && !strcmp(mapping->path, "[jit]") ? PROFILE_JIT : PROFILE_USER;
}

/* As a running profile has it, for the caller to free. */
static char *module_of(const struct pprof_mapping *mapping, enum profile_frame_kind kind)
{
	if (!mapping)
		return xstrdup("");

	char *module =
		xstrdup(pprof_mapping_is_vmlinux(mapping) ? "vmlinux" : basename(mapping->path));

	if (kind == PROFILE_KERNEL && strstr(module, ".ko"))
		*strstr(module, ".ko") = 0;
	return module;
}

/* Another producer's addresses are those of a process, so they become offsets in the file. */
static void add_address(struct profile *profile, const struct pprof_location *saved,
			struct profile_location *location)
{
	const struct pprof_mapping *mapping = saved->mapping;
	struct profile_mapping wanted = { LAYOUT_NONE,    mapping->path,  mapping->build_id,
					  mapping->start, mapping->limit, mapping->offset };

	if (saved->address) {
		bool is_linked = location->frames[0]->kind == PROFILE_KERNEL || mapping->is_linked;

		wanted.layout = is_linked ? LAYOUT_LINKED : LAYOUT_FILE;
		location->address = is_linked ? saved->address
					      : saved->address - mapping->start + mapping->offset;
	}
	location->mapping = profile_mapping(profile, wanted);
}

static const struct profile_frame *convert_line(struct profile *profile, struct profile_frame frame,
						const struct pprof_line *line)
{
	AUTO_FREE char *plain = demangle(line->function->name, false);

	if (*line->function->name)
		frame.function = plain ?: line->function->name;
	frame.file = line->function->file;
	frame.line = line->number;
	return profile_frame(profile, frame);
}

static uint64_t cost_of(const struct pprof_location *location)
{
	const struct pprof_mapping *mapping = location->mapping;
	uint64_t each =
		ITEM_COST + (mapping ? strlen(mapping->path) + strlen(mapping->build_id) : 0);
	uint64_t cost = location->lines.count ? 0 : each;

	for (size_t i = 0; i < location->lines.count && cost <= SPELLED_OUT_LIMIT; i++)
		cost += each + strlen(location->lines.items[i].function->name) +
			strlen(location->lines.items[i].function->file);
	return cost;
}

static const struct profile_location *
convert_location(struct profile *profile, const struct pprof_location *saved, bool is_in_kernel)
{
	enum profile_frame_kind kind = kind_of(saved, is_in_kernel);
	AUTO_FREE char *module = module_of(saved->mapping, kind);
	AUTO_FREE char *placeholder =
		profile_placeholder(*module ? module : "unknown", saved->function_start);
	struct profile_frame frame = { kind, placeholder, module };
	AUTO_VEC VEC(const struct profile_frame *) frames = { 0 };

	for (size_t i = saved->lines.count; i--;)
		vec_push(&frames, convert_line(profile, frame, &saved->lines.items[i]));
	if (!frames.count)
		vec_push(&frames, profile_frame(profile, frame));

	struct profile_location location = { frames.items, frames.count };

	if (saved->mapping)
		add_address(profile, saved, &location);
	return profile_location(profile, location);
}

static struct error *charge(struct converter *converter, uint64_t cost)
{
	converter->cost += cost;
	return converter->cost > SPELLED_OUT_LIMIT
		       ? error_new("its stacks would take more than 4 GiB when spelled out")
		       : NULL;
}

static struct error *push_locations(struct converter *converter, const struct pprof_sample *sample)
{
	bool is_in_kernel = false;
	size_t depth = 0;

	for (size_t i = sample->locations.count; i--;) {
		const struct pprof_location *saved = sample->locations.items[i];
		struct converted_location *known =
			&converter->converted[saved->index][is_in_kernel];

		depth += MAX(saved->lines.count, 1);
		if (depth > PROFILE_DEPTH_LIMIT)
			return error_new("a stack has more than 16,384 frames");
		known->cost = known->cost ?: cost_of(saved);
		TRY(charge(converter, known->cost));
		if (!known->location)
			known->location = convert_location(converter->profile, saved, is_in_kernel);
		vec_push(&converter->stack, known->location);
		is_in_kernel = known->location->frames[0]->kind == PROFILE_KERNEL;
	}
	return NULL;
}

static void push_name(struct converter *converter, enum profile_frame_kind kind, const char *name)
{
	vec_push(&converter->stack,
		 profile_location_of(converter->profile, (struct profile_frame){ kind, name }));
}

/* The label `process` is the root of the stack. */
static struct error *take_labels(struct converter *converter, const struct pprof_sample *sample)
{
	vec_for_each(label, &sample->labels) {
		TRY(charge(converter,
			   ITEM_COST + strlen(label->key) + strlen(label->string ?: "")));
		if (!strcmp(label->key, "process") && label->string && !converter->stack.count)
			push_name(converter, PROFILE_PROCESS, label->string);
		else
			vec_push(&converter->labels, profile_label(converter->profile, *label));
	}
	return NULL;
}

static struct error *convert_sample(struct converter *converter, const struct pprof_sample *sample)
{
	int64_t weight = sample->values.items[converter->type];

	converter->negatives += weight < 0;
	if (weight <= 0)
		return NULL;
	if (converter->profile->total + weight > INT64_MAX)
		return error_new("its samples add up to more than 63 bits hold");
	converter->stack.count = converter->labels.count = 0;
	TRY(take_labels(converter, sample));
	TRY(push_locations(converter, sample));
	if (!converter->stack.count)
		push_name(converter, PROFILE_NOTE, "[no stack]");
	profile_add(converter->profile,
		    (struct profile_part){ converter->stack.items, converter->stack.count,
					   converter->labels.items, converter->labels.count,
					   weight });
	return NULL;
}

struct error *pprof_to_profile(struct pprof_file *file, struct profile *profile)
{
	CLEANUP(converter_free)
	struct converter converter = { file, profile, choose_type(file),
				       xcalloc(file->locations.count + 1,
					       sizeof(*converter.converted)) };
	CLEANUP(pprof_sample_free) struct pprof_sample sample = { 0 };
	struct reader rest = reader_over(file->bytes.bytes, file->bytes.length, false);

	set_measure(profile, &file->types.items[converter.type]);
	profile->start = file->start;
	profile->duration = file->duration;
	profile->period = file->period;
	while (pprof_next_sample(file, &rest, &sample))
		TRY(convert_sample(&converter, &sample));
	if (converter.negatives)
		notice("%s: left out %zu sample%s whose value is below 0", profile->title,
		       converter.negatives, converter.negatives == 1 ? "" : "s");
	return NULL;
}
