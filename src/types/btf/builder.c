#include "types/btf/builder.h"

#include "types/btf/fields.h"

uint32_t btf_builder_string(struct btf_builder *builder, const char *string)
{
	uint32_t id = pool_add_string(&builder->strings, string);

	return id ? 1 + pool_offset(&builder->strings, id) : 0;
}

uint32_t btf_builder_reserve(struct btf_builder *builder, bool sized)
{
	vec_push(&builder->types, { .sized = sized });
	return builder->types.count - 1;
}

uint32_t btf_builder_fill(struct btf_builder *builder, uint32_t id, const void *record)
{
	builder->types.items[id].offset = builder->records.length;
	text_append(&builder->records, record, btf_record_size(record));
	return id;
}

void btf_builder_add_tag(struct btf_builder *builder, uint32_t id, int32_t component, uint32_t text)
{
	uint32_t record[] = { text, btf_info(BTF_KIND_DECL_TAG, 0, false), id, component };

	btf_builder_fill(builder, btf_builder_reserve(builder, false), record);
}

uint32_t btf_builder_fill_noted(struct btf_builder *builder, uint32_t id, const uint32_t *words,
				size_t size)
{
	btf_builder_fill(builder, id, words);
	for (size_t at = btf_record_size((const void *)words) / 4; at < size / 4; at += 2)
		btf_builder_add_tag(builder, id, words[at], words[at + 1]);
	return id;
}

static bool is_sized(const struct btf_builder *builder, const struct btf_type *record)
{
	if (btf_is_mod(record) || btf_is_typedef(record))
		return builder->types.items[record->type].sized;
	return !btf_is_fwd(record) && !btf_is_func_proto(record);
}

uint32_t btf_builder_share(struct btf_builder *builder, const uint32_t *words, size_t size)
{
	uint32_t index = pool_add(&builder->shared, words, size) - 1;

	if (index == builder->shared_ids.count) {
		uint32_t id = btf_builder_reserve(builder, is_sized(builder, (const void *)words));

		vec_push(&builder->shared_ids, btf_builder_fill_noted(builder, id, words, size));
	}
	return builder->shared_ids.items[index];
}

uint32_t btf_builder_share_integer(struct btf_builder *builder, const char *name, unsigned size,
				   unsigned encoding)
{
	uint32_t record[] = { btf_builder_string(builder, name), btf_info(BTF_KIND_INT, 0, false),
			      size, encoding << 24 | size * 8 };

	return btf_builder_share(builder, record, sizeof(record));
}

void btf_builder_assemble(const struct btf_builder *builder, struct text *raw)
{
	struct btf_header header = {
		.magic = BTF_MAGIC,
		.version = BTF_VERSION,
		.hdr_len = sizeof(header),
		.type_len = builder->records.length,
		.str_off = builder->records.length,
		.str_len = 1 + builder->strings.bytes.length,
	};

	text_append(raw, &header, sizeof(header));
	for (size_t id = 1; id < builder->types.count; id++) {
		const void *record = builder->records.bytes + builder->types.items[id].offset;

		text_append(raw, record, btf_record_size(record));
	}
	text_putc(raw, 0);
	text_append(raw, builder->strings.bytes.bytes, builder->strings.bytes.length);
}

void btf_builder_free(struct btf_builder *builder)
{
	vec_free(&builder->types);
	text_free(&builder->records);
	pool_free(&builder->strings);
	pool_free(&builder->shared);
	vec_free(&builder->shared_ids);
}
