/* The sink of -x oformat=json. docs/json.md has the schema. */
#pragma once

#include "base/json.h"
#include "output/text/printer.h"
#include "record/sink.h"

struct json_sink {
	struct sink sink;
	struct writer *writer;
	struct options *options; /* setopt() changes them */
	struct printer printer;
	struct json json;
	struct json named; /* the current record's `fields`, which go after its `data` */
	struct text named_text;
	VEC(const char *) titles; /* that it has so far */
	uint64_t wall_offset; /* from a timestamp to the time of day; set it for the option times */
	bool in_record;       /* the current firing's object is open */
};

/* Writes the first line. The sink keeps the pointers. */
struct json_sink json_sink_create(struct writer *writer, struct options *options,
				  struct names *names, struct type_store *types);

/* After the run: writes the aggregations that no printa() has, and flushes. */
MUST_USE struct error *json_sink_finish(struct json_sink *sink,
					struct aggregation *const *aggregations, size_t count);

/* The members that name a probe. */
void json_probe_members(struct json *json, uint32_t id, const struct probe_name *name);

/* A whole line. */
void json_drops(struct json *json, const struct drops *drops);

/* json_value.c: a value of any of D's types. */
void json_value(struct json *json, const char *key, struct typed_value value, struct names *names);

/* json_frames.c: the frames of a kernel or user stack, as objects. */
bool type_has_frames(const struct type *type);
void json_frames(struct json *json, const char *key, struct typed_value stack, struct names *names);
