/* Laying out keys and records. A string gets only the room that its value can need. */
#include "abi/container.h"
#include "compile/passes.h"
#include "probe/attach/comm_offset.h"

static uint64_t longest_name(const struct clause *clause, enum builtin part)
{
	uint64_t longest = 0;

	vec_for_each(probe, &clause->probes)
		longest = MAX(longest, strlen(probe_name_part(*probe, part)));
	return longest;
}

static uint64_t string_capacity(const struct clause *clause, const struct expr *string)
{
	struct expr *const *operands = string->operands.items;

	if (string->kind == EXPR_STRING)
		return strlen(string->string) + 1;
	if (string->kind == EXPR_BUILTIN && string->builtin == BUILTIN_EXECNAME)
		return TASK_COMM_LEN;
	if (string->kind == EXPR_BUILTIN && string->builtin == BUILTIN_CONTAINERID)
		return CONTAINER_ID_LENGTH + 1;
	if (string->kind == EXPR_BUILTIN && string->builtin == BUILTIN_PODUID)
		return POD_UID_LENGTH + 1;
	if (is_probe_name(string) && !clause->may_gain_probes)
		return longest_name(clause, string->builtin) + 1;
	if (string->kind == EXPR_CONDITIONAL) {
		uint64_t if_true = string_capacity(clause, operands[1]);
		uint64_t if_false = string_capacity(clause, operands[2]);

		return MAX(if_true, if_false);
	}
	if (string->kind == EXPR_CONVERT && operands[0]->type->kind == TYPE_ARRAY &&
	    operands[0]->type->size)
		return operands[0]->type->size + 1;
	return string->type->size;
}

uint32_t field_size_for(const struct bpf_image *image, const struct clause *clause,
			const struct expr *value)
{
	if (type_is_scalar(value->type))
		return sizeof(uint64_t);
	if (value->type->kind != TYPE_STRING || image->options->rawbytes)
		return value->type->size;

	uint64_t capacity = string_capacity(clause, value);

	return MIN(capacity, value->type->size);
}

uint32_t place_fields(struct field *fields, size_t count, uint32_t start)
{
	for (size_t i = 0; i < count; i++) {
		fields[i].offset = start;
		start += align_up(fields[i].size, sizeof(uint64_t));
	}
	return start;
}
