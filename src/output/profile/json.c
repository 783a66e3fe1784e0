#include "base/json.h"
#include "output/profile/profile.h"

static void put_frame(struct json *json, const struct profile_frame *frame)
{
	static const char *const kinds[] = {
		[PROFILE_PROCESS] = "process", [PROFILE_USER] = "user", [PROFILE_JIT] = "jit",
		[PROFILE_KERNEL] = "kernel",   [PROFILE_NOTE] = "note", [PROFILE_SCRIPT] = "script",
	};

	json_open_object(json, NULL);
	json_string(json, "kind", kinds[frame->kind]);
	json_string(json, "function", frame->function);
	if (*frame->module)
		json_string(json, "module", frame->module);
	if (*frame->file) {
		json_string(json, "file", frame->file);
		json_unsigned(json, "line", frame->line);
	}
	json_close(json);
}

void profile_write_json(const struct profile *profile, struct text *out)
{
	AUTO_FREE const struct profile_sample **samples = profile_sorted(profile);
	struct json json = { out };

	json_start(&json, "profile");
	json_open_line(&json, "profile");
	json_string(&json, "title", profile->title);
	json_string(&json, "unit", profile->is_off_cpu ? "nanoseconds" : "samples");
	json_unsigned(&json, "duration", profile->duration);
	json_unsigned(&json, "total", profile->total);
	json_close(&json);
	for (const struct profile_sample **sample = samples; *sample; sample++) {
		json_open_line(&json, "stack");
		json_unsigned(&json, "weight", (*sample)->weight);
		json_open_array(&json, "frames");
		for (size_t i = (*sample)->count; i--;)
			put_frame(&json, (*sample)->frames[i]);
		json_close(&json);
		json_close(&json);
	}
}
