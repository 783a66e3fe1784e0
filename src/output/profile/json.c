#include "output/profile/profile.h"

const char *profile_kind_name(enum profile_frame_kind kind)
{
	static const char *const kinds[] = {
		[PROFILE_PROCESS] = "process", [PROFILE_USER] = "user", [PROFILE_JIT] = "jit",
		[PROFILE_KERNEL] = "kernel",   [PROFILE_NOTE] = "note", [PROFILE_SCRIPT] = "script",
		[PROFILE_KEY] = "key",
	};

	return kinds[kind];
}

const char *profile_unit_name(const struct profile *profile)
{
	if (profile->summed)
		return profile->unit ?: "count";
	return profile->is_off_cpu ? "nanoseconds" : "samples";
}

void profile_frame_members(struct json *json, const struct profile_frame *frame)
{
	json_string(json, "kind", profile_kind_name(frame->kind));
	json_string(json, "function", frame->function);
	if (*frame->module)
		json_string(json, "module", frame->module);
	if (*frame->file) {
		json_string(json, "file", frame->file);
		json_unsigned(json, "line", frame->line);
	}
}

void profile_address_members(struct json *json, enum mapping_layout layout, const char *build_id,
			     uint64_t address)
{
	if (*build_id)
		json_string(json, "build_id", build_id);
	if (layout != LAYOUT_NONE)
		json_address(json, layout == LAYOUT_FILE ? "file_offset" : "address", address);
}

/* One for each frame, so an inlined function repeats its caller's. */
static void put_location(struct json *json, const struct profile_location *location)
{
	const struct profile_mapping *mapping = location->mapping;

	for (size_t i = 0; i < location->count; i++) {
		json_open_object(json, NULL);
		if (mapping)
			profile_address_members(json, mapping->layout, mapping->build_id,
						location->address);
		json_close(json);
	}
}

static void put_part(struct json *json, const struct profile_part *part)
{
	json_open_object(json, NULL);
	json_unsigned(json, "weight", part->weight);
	json_open_object(json, "labels");
	for (size_t i = 0; i < part->label_count; i++) {
		const struct profile_label *label = part->labels[i];

		if (label->string)
			json_string(json, label->key, label->string);
		else
			json_signed(json, label->key, label->number);
	}
	json_close(json);
	json_open_array(json, "locations");
	for (size_t i = part->location_count; i--;)
		put_location(json, part->locations[i]);
	json_close(json);
	json_close(json);
}

void profile_frames_member(struct json *json, const struct profile_sample *sample)
{
	json_open_array(json, "frames");
	for (size_t i = sample->count; i--;) {
		json_open_object(json, NULL);
		profile_frame_members(json, sample->frames[i]);
		json_close(json);
	}
	json_close(json);
}

static void put_sample(struct json *json, const struct profile_sample *sample)
{
	json_open_line(json, "stack");
	json_unsigned(json, "weight", sample->weight);
	profile_frames_member(json, sample);
	json_open_array(json, "parts");
	for (const struct profile_part *part = sample->parts; part; part = part->next)
		put_part(json, part);
	json_close(json);
	json_close(json);
}

void profile_write_json_of(const char *command, const struct profile *profile, struct text *out)
{
	AUTO_FREE const struct profile_sample **samples = profile_sorted(profile);
	struct json json = { out };

	json_start(&json, command);
	json_open_line(&json, "profile");
	json_string(&json, "title", profile->title);
	json_string(&json, "unit", profile_unit_name(profile));
	json_unsigned(&json, "duration", profile->duration);
	json_unsigned(&json, "total", profile->total);
	json_close(&json);
	for (const struct profile_sample **sample = samples; *sample; sample++)
		put_sample(&json, *sample);
}

void profile_write_json(const struct profile *profile, struct text *out)
{
	profile_write_json_of("profile", profile, out);
}
