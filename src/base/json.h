/*
 * Writes JSON as it goes, one top-level value to a line:
 *
 *	struct json json = { &text };
 *
 *	json_open_line(&json, "probe");		{"type":"probe",
 *	json_string(&json, "name", name);	"name":"entry"
 *	json_close(&json);			}
 *
 * `key` is the member's name inside an object, and NULL inside an array. Strings may hold any
 *bytes.
 */
#pragma once

#include <stdio.h>

#include "base/text.h"

enum {
	JSON_SCHEMA_VERSION = 1 /* see docs/json.md */
};

struct json {
	struct text *out;
	struct text closers; /* of what is open, the innermost last */
	bool has_items;      /* the innermost needs a comma before its next */
};

/* Starts a line with an object that has this "type". */
void json_open_line(struct json *json, const char *type);
void json_open_object(struct json *json, const char *key);
void json_open_array(struct json *json, const char *key);
void json_close(struct json *json);

/* The whole line that opens every output, and gives the schema's version. */
void json_start(struct json *json, const char *command);

/* Writes null for NULL. */
void json_string(struct json *json, const char *key, const char *string);
void json_bytes(struct json *json, const char *key, const char *bytes, size_t length);
void json_signed(struct json *json, const char *key, int64_t number);
void json_unsigned(struct json *json, const char *key, uint64_t number);
void json_bool(struct json *json, const char *key, bool truth);

/* An array with a string for each line. */
void json_lines(struct json *json, const char *key, const char *lines);

/* As the string "0x1f", since many readers round a number of more than 53 bits. */
void json_address(struct json *json, const char *key, uint64_t address);

/* `literal` must itself be JSON. */
void json_literal(struct json *json, const char *key, const char *literal);

/* Moves what has been written to a stream. */
void json_flush(struct json *json, FILE *stream);
