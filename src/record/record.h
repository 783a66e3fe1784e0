/* What a clause's actions send out of the kernel. lang/ describes them; compile/ lays them out. */
#pragma once

#include "base/map.h"
#include "types/type.h"

struct aggregation;
struct format;

/*
 * A value in a record or a key, aligned to 8 bytes. A scalar takes 8 bytes, extended as its type
 * says. A string ends with a NUL inside `size`, which may be less than its type's.
 */
struct field {
	const struct type *type;
	uint32_t offset, size; /* set by compile/ */
	const char *name;      /* from __record(), or of a key that is a variable or a member */
	const char *title; /* for the option fieldnames: the name that its expression suggests */
	bool is_constant;  /* an action's string that the script spells out */
};

enum action_kind {
	ACTION_DEFAULT,     /* the empty clause */
	ACTION_TRACE,       /* value; also stack() and its kin, and __record()'s named values */
	ACTION_PRINT,       /* value, or: a pointer, and what it points at */
	ACTION_TRACEMEM,    /* an array of bytes, and perhaps how many of them to show */
	ACTION_PRINTF,      /* the format's arguments */
	ACTION_SYSTEM,      /* the format's arguments */
	ACTION_FREOPEN,     /* the format's arguments */
	ACTION_FTRUNCATE,   /* nothing */
	ACTION_SETOPT,      /* a name, and perhaps a value */
	ACTION_EXIT,        /* the status */
	ACTION_PRINTA,      /* nothing; the format may be NULL */
	ACTION_CLEAR,       /* nothing */
	ACTION_TRUNC,       /* how many keys to keep */
	ACTION_NORMALIZE,   /* the divisor */
	ACTION_DENORMALIZE, /* nothing */
	ACTION_SPECULATE,   /* the speculation; this and the next two never reach a sink */
	ACTION_COMMIT,      /* the speculation */
	ACTION_DISCARD,     /* the speculation */
};

struct action {
	enum action_kind kind;
	VEC(struct field) fields;
	const struct format *format;
	VEC(struct aggregation *) aggregations;
	bool shows_zeros; /* print() leaves out no member at the top level */
};

static inline int64_t field_integer(const struct field *field, const void *payload)
{
	return *(const int64_t *)((const char *)payload + field->offset);
}

static inline const void *field_bytes(const struct field *field, const void *payload)
{
	return (const char *)payload + field->offset;
}

/* What one action sent. */
struct record {
	const struct action *action;
	const void *payload;
};

/* NULL if the record has no field of that name. */
static inline const struct field *record_field(struct record record, const char *name)
{
	vec_for_each(field, &record.action->fields) {
		if (field->name && !strcmp(field->name, name))
			return field;
	}
	return NULL;
}

/* 0 if there is no such field. */
static inline int64_t record_integer(struct record record, const char *name)
{
	const struct field *field = record_field(record, name);

	return field ? field_integer(field, record.payload) : 0;
}

/* NULL if there is no such field. */
static inline const void *record_bytes(struct record record, const char *name)
{
	const struct field *field = record_field(record, name);

	return field ? field_bytes(field, record.payload) : NULL;
}
