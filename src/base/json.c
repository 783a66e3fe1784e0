#include "base/json.h"

#include <inttypes.h>

#include "base/utf8.h"

static void put_string(struct text *out, const char *bytes, size_t length)
{
	text_putc(out, '"');
	for (size_t at = 0; at < length;) {
		unsigned char byte = bytes[at];

		if (byte >= 0x7f) {
			at += utf8_put_safely(out, bytes + at, length - at);
			continue;
		}
		if (byte == '"' || byte == '\\')
			text_printf(out, "\\%c", byte);
		else if (byte == '\n')
			text_puts(out, "\\n");
		else if (byte < ' ')
			text_printf(out, "\\u%04x", byte);
		else
			text_putc(out, (char)byte);
		at++;
	}
	text_putc(out, '"');
}

static void begin_item(struct json *json, const char *key)
{
	if (json->has_items)
		text_putc(json->out, ',');
	json->has_items = true;
	if (key) {
		put_string(json->out, key, strlen(key));
		text_putc(json->out, ':');
	}
}

static void open_with(struct json *json, const char *key, const char brackets[2])
{
	begin_item(json, key);
	text_putc(json->out, brackets[0]);
	text_putc(&json->closers, brackets[1]);
	json->has_items = false;
}

void json_open_object(struct json *json, const char *key)
{
	open_with(json, key, "{}");
}

void json_open_array(struct json *json, const char *key)
{
	open_with(json, key, "[]");
}

void json_open_line(struct json *json, const char *type)
{
	json_open_object(json, NULL);
	json_string(json, "type", type);
}

void json_close(struct json *json)
{
	text_putc(json->out, json->closers.bytes[--json->closers.length]);
	json->has_items = json->closers.length;
	if (!json->closers.length) {
		text_putc(json->out, '\n');
		text_free(&json->closers);
	}
}

void json_start(struct json *json, const char *command)
{
	json_open_line(json, "start");
	json_unsigned(json, "schema", JSON_SCHEMA_VERSION);
	json_string(json, "version", DOWSE_VERSION);
	json_string(json, "command", command);
	json_close(json);
}

void json_bytes(struct json *json, const char *key, const char *bytes, size_t length)
{
	begin_item(json, key);
	put_string(json->out, bytes, length);
}

void json_literal(struct json *json, const char *key, const char *literal)
{
	begin_item(json, key);
	text_puts(json->out, literal);
}

void json_string(struct json *json, const char *key, const char *string)
{
	if (string)
		json_bytes(json, key, string, strlen(string));
	else
		json_literal(json, key, "null");
}

void json_lines(struct json *json, const char *key, const char *lines)
{
	json_open_array(json, key);
	while (*lines) {
		size_t length = strcspn(lines, "\n");

		json_bytes(json, NULL, lines, length);
		lines += length + (lines[length] != '\0');
	}
	json_close(json);
}

void json_signed(struct json *json, const char *key, int64_t number)
{
	begin_item(json, key);
	text_printf(json->out, "%" PRId64, number);
}

void json_unsigned(struct json *json, const char *key, uint64_t number)
{
	begin_item(json, key);
	text_printf(json->out, "%" PRIu64, number);
}

void json_address(struct json *json, const char *key, uint64_t address)
{
	begin_item(json, key);
	text_printf(json->out, "\"0x%" PRIx64 "\"", address);
}

void json_bool(struct json *json, const char *key, bool truth)
{
	json_literal(json, key, truth ? "true" : "false");
}

void json_flush(struct json *json, FILE *stream)
{
	fputs(text_string(json->out), stream);
	json->out->length = 0;
}
