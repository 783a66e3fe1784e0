#include "types/btf/header.h"

#include <inttypes.h>

#include "types/btf/spell.h"

enum {
	LONGEST_PLAIN_PADDING = 64 * 8,
	LEAST_GUESSED_ALIGNMENT = 16, /* a smaller hole is as likely an unnamed bit-field */
	DEPENDENCY_DEPTH_LIMIT = 4 * TYPE_DEPTH_LIMIT,
};

/* Compilers define these in GNU C, and programs use them as names all the same. */
static const char *const predefined_macros[] = { "linux", "unix", "i386" };

/* Types to one compiler, and typedefs to another. */
static const char *const built_in_names[] = {
	"__builtin_va_list",
	"__builtin_ms_va_list",
	"__int128_t",
	"__uint128_t",
	"__float128",
	"_Float16",
	"_Float32",
	"_Float64",
	"_Float128",
	"_Float32x",
	"_Float64x",
	"asm",
	"typeof",
};

struct state {
	const char *name;
	bool declared, defined;
	bool completed; /* a typedef whose target is complete too */
	bool spelt;     /* an anonymous enum, inside some other type */
};

struct header_writer {
	struct speller speller;
	struct aligner aligner;
	struct state *types;       /* by ID */
	struct map tags, ordinary; /* C's two name spaces: the last suffix of each name */
	struct map first_tagged;   /* by "struct name": its name here */
	struct arena arena;
	struct text *out;
	unsigned indent, depth, fillers;
	bool too_deep;
};

static const char *identifier(struct header_writer *writer, const char *name)
{
	if (is_c_identifier(name))
		return name;

	AUTO_FREE char *made = c_identifier(name);

	return arena_strdup(&writer->arena, made);
}

static const char *claim(struct header_writer *writer, struct map *space, const char *wanted)
{
	const char *stem = identifier(writer, wanted), *name = stem;
	uintptr_t suffix = (uintptr_t)map_get_string(space, stem);

	while (map_get_string(space, name))
		name = arena_printf(&writer->arena, "%s___%ju", stem, (uintmax_t)++suffix);
	map_put_string(space, name, (void *)1);
	map_put_string(space, stem, (void *)(suffix ?: 1));
	return name;
}

static bool is_only_declared(const struct btf_type *type)
{
	return btf_is_fwd(type) || (btf_is_any_enum(type) && !btf_vlen(type));
}

/* Definitions are named first, so that a forward declaration can share a definition's name. */
static void name_types(struct header_writer *writer, bool declarations)
{
	const struct btf *btf = writer->speller.btf;

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf_name(btf, type), **chosen = &writer->types[id].name;

		if (btf_is_typedef(type) && !declarations)
			*chosen = claim(writer, &writer->ordinary, name);
		if (!btf_is_tagged(type) || !*name || is_only_declared(type) != declarations)
			continue;

		const char *title = arena_printf(&writer->arena, "%s %s", btf_keyword(type), name);
		const char *first = map_get_string(&writer->first_tagged, title);

		*chosen = first && btf_is_fwd(type) ? first : claim(writer, &writer->tags, name);
		if (!first)
			map_put_string(&writer->first_tagged, title, *chosen);
	}
}

static void begin_line(const struct header_writer *writer, struct text *out)
{
	text_repeat(out, '\t', writer->indent);
}

static const char *unit_name(uint64_t bits)
{
	return bits == 8    ? "unsigned char"
	       : bits == 16 ? "unsigned short"
	       : bits == 32 ? "unsigned"
			    : "unsigned long";
}

static void write_unnamed(struct header_writer *writer, uint64_t unit, uint64_t bits,
			  struct text *out)
{
	begin_line(writer, out);
	text_printf(out, "%s :%" PRIu64 ";\n", unit_name(unit), bits);
}

static void write_filler(struct header_writer *writer, uint64_t bytes, struct text *out)
{
	begin_line(writer, out);
	text_printf(out, "char " FILLER_PREFIX "%u[%" PRIu64 "];\n", ++writer->fillers, bytes);
}

/* On arm64 an unnamed bit-field aligns its struct, so none is wider than the struct's alignment. */
static void write_padding(struct header_writer *writer, struct packing packing, uint64_t from,
			  uint64_t to, struct text *out)
{
	static const uint64_t closers[] = { 32, 64, 16, 8 };
	uint64_t word = btf__pointer_size(writer->speller.btf) * 8;
	uint64_t unit = packing.packed ? word : MIN(packing.alignment * UINT64_C(8), word);

	for (size_t i = 0; i < ARRAY_SIZE(closers) && !packing.packed; i++) {
		if (closers[i] <= unit && align_up(from, closers[i]) == to) {
			write_unnamed(writer, closers[i], 0, out);
			return;
		}
	}
	while (from < to) {
		uint64_t bits = MIN(to - from, unit - from % unit);

		if (from % 8 == 0 && to - from > LONGEST_PLAIN_PADDING) {
			bits = (to - from) / 8 * 8;
			write_filler(writer, bits / 8, out);
		} else {
			write_unnamed(writer, unit, bits, out);
		}
		from += bits;
	}
}

static void write_alignment(uint32_t alignment, struct text *out)
{
	if (alignment)
		text_printf(out, " __attribute__((aligned(%u)))", alignment);
}

static void write_composite(struct header_writer *writer, uint32_t id, const char *name,
			    struct text *out);

static void write_member(struct header_writer *writer, const struct member_slot *slot,
			 uint32_t forced, struct text *out)
{
	begin_line(writer, out);
	if (!*slot->name) {
		if (forced)
			text_printf(out, "_Alignas(%u) ", forced);
		write_composite(writer, btf_bare(writer->speller.btf, slot->type), NULL, out);
	} else {
		spell_declaration(&writer->speller, slot->type, identifier(writer, slot->name),
				  out);
		if (slot->is_bit_field)
			text_printf(out, ":%" PRIu64, slot->bit_size);
		write_alignment(forced, out);
	}
	text_puts(out, ";\n");
}

static void write_members(struct header_writer *writer, uint32_t id, struct packing packing,
			  struct text *out)
{
	const struct btf *btf = writer->speller.btf;
	const struct btf_type *type = btf__type_by_id(btf, id);
	uint64_t end = 0, size = type->size * UINT64_C(8);

	for (unsigned i = 0; i < btf_vlen(type); i++) {
		struct member_slot slot = slot_at(btf, type, i);
		uint32_t forced = forced_alignment(&writer->aligner, id, i, packing.packed);

		if (!*slot.name && !btf_is_composite(btf_bare_type(btf, slot.type)))
			continue;
		if (btf_is_struct(type) && next_offset(&writer->aligner, &slot, end, packing.packed,
						       forced) < slot.bit_offset)
			write_padding(writer, packing, end, slot.bit_offset, out);
		write_member(writer, &slot, forced, out);
		end = MAX(end, slot.bit_offset + slot.bit_size);
	}
	if (align_up(end, packing.alignment * UINT64_C(8)) >= size)
		return;
	if (btf_is_union(type))
		write_filler(writer, type->size, out);
	else
		write_padding(writer, packing, end, size, out);
}

static void write_composite(struct header_writer *writer, uint32_t id, const char *name,
			    struct text *out)
{
	struct packing packing = packing_of(&writer->aligner, id);

	text_printf(out, "%s %s%s{\n", btf_keyword(btf__type_by_id(writer->speller.btf, id)),
		    name ?: "", name ? " " : "");
	writer->indent++;
	write_members(writer, id, packing, out);
	writer->indent--;
	begin_line(writer, out);
	text_puts(out, packing.packed ? "} __attribute__((packed))" : "}");
	write_alignment(packing.forced, out);
}

static void write_constant(struct header_writer *writer, const struct btf_type *type,
			   struct enum_constant constant, struct text *out)
{
	int64_t value = constant.value;

	begin_line(writer, out);
	text_printf(out, "\t%s = ", claim(writer, &writer->ordinary, constant.name));
	if (btf_kflag(type) && value == INT64_MIN)
		text_printf(out, "%" PRId64 " - 1,\n", value + 1);
	else if (btf_kflag(type) || value >= 0)
		text_printf(out, "%" PRId64 ",\n", value);
	else
		text_printf(out, "%" PRIu64 "ULL,\n", constant.value);
}

static void write_enum(struct header_writer *writer, uint32_t id, struct text *out)
{
	const struct btf_type *type = btf__type_by_id(writer->speller.btf, id);
	const char *name = writer->types[id].name;

	writer->types[id].spelt = true;
	text_printf(out, "enum %s%s{\n", name ?: "", name ? " " : "");
	for (unsigned i = 0; i < btf_vlen(type); i++)
		write_constant(writer, type, constant_at(writer->speller.btf, type, i), out);
	if (!btf_vlen(type)) {
		begin_line(writer, out);
		text_printf(out, "\t" FILLER_PREFIX "%u\n", ++writer->fillers);
	}
	begin_line(writer, out);
	text_putc(out, '}');
	if (type->size != 4)
		text_printf(out, " __attribute__((mode(%s)))",
			    type->size == 1   ? "QI"
			    : type->size == 2 ? "HI"
					      : "DI");
}

static void write_base(struct speller *speller, uint32_t id, struct text *out)
{
	struct header_writer *writer = CONTAINER_OF(speller, struct header_writer, speller);
	const struct btf_type *type = btf__type_by_id(speller->btf, id);
	const char *name = writer->types[id].name;

	if (!id)
		text_puts(out, "void");
	else if (btf_is_int(type) || btf_is_float(type))
		text_puts(out, portable_scalar_name(speller->btf, type));
	else if (btf_is_typedef(type))
		text_puts(out, name);
	else if (name)
		text_printf(out, "%s %s", btf_keyword(type), name);
	else if (btf_is_composite(type))
		write_composite(writer, id, NULL, out);
	else
		write_enum(writer, id, out);
}

static void provide(struct header_writer *writer, uint32_t id, bool complete);

static void provide_members(struct header_writer *writer, const struct btf_type *type)
{
	const struct btf *btf = writer->speller.btf;

	for (unsigned i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;

		if (!member->name_off && btf_is_composite(btf_bare_type(btf, member->type)))
			provide_members(writer, btf_bare_type(btf, member->type));
		else
			provide(writer, member->type, true);
	}
}

static void define(struct header_writer *writer, uint32_t id, const struct btf_type *type)
{
	struct state *state = &writer->types[id];
	struct text *out = writer->out;

	/* A typedef's dependencies may refer back to it, and then emit it first. */
	state->defined = !btf_is_typedef(type);
	if (btf_is_typedef(type)) {
		provide(writer, type->type, false);
		if (state->declared)
			return;
		text_puts(out, "typedef ");
		spell_declaration(&writer->speller, type->type, state->name, out);
		write_alignment(tagged_alignment(&writer->aligner, id, -1), out);
	} else if (btf_is_composite(type)) {
		provide_members(writer, type);
		write_composite(writer, id, state->name, out);
	} else {
		write_enum(writer, id, out);
	}
	state->declared = state->defined = true;
	text_puts(out, ";\n\n");
}

static void provide_named(struct header_writer *writer, uint32_t id, const struct btf_type *type,
			  bool complete)
{
	struct state *state = &writer->types[id];
	bool can_declare = btf_is_composite(type) || btf_is_fwd(type);

	if (!state->defined && !btf_is_fwd(type) && (complete || !can_declare))
		define(writer, id, type);
	if (!state->declared && can_declare) {
		state->declared = true;
		text_printf(writer->out, "%s %s;\n\n", btf_keyword(type), state->name);
	}
	if (btf_is_typedef(type) && complete && !state->completed) {
		state->completed = true;
		provide(writer, type->type, true);
	}
}

/* Writes what must stand before a use of the type. Behind a pointer it need not be complete. */
static void provide(struct header_writer *writer, uint32_t id, bool complete)
{
	const struct btf_type *type = btf__type_by_id(writer->speller.btf, id);

	writer->too_deep |= ++writer->depth > DEPENDENCY_DEPTH_LIMIT;
	if (writer->too_deep)
		return;
	if (writer->types[id].name) {
		provide_named(writer, id, type, complete);
	} else if (btf_is_composite(type)) {
		provide_members(writer, type);
	} else if (btf_is_array(type)) {
		provide(writer, btf_array(type)->type, true);
	} else {
		btf_for_each_type_field(part, type)
			provide(writer, *part, complete && btf_is_mod(type));
	}
	writer->depth--;
}

static void write_types(struct header_writer *writer)
{
	const struct btf *btf = writer->speller.btf;

	for (uint32_t id = btf_first_id(btf); id < btf__type_cnt(btf); id++) {
		if (writer->types[id].name)
			provide(writer, id, true);
	}
	for (uint32_t id = btf_first_id(btf); id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_any_enum(type) && !writer->types[id].spelt)
			define(writer, id, type);
	}
}

/* preserve_access_index gives BPF programs CO-RE relocations for these structs. */
static const char opening[] =
	"#if defined(__bpf__) && defined(__clang__) && !defined(BPF_NO_PRESERVE_ACCESS_INDEX)\n"
	"#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)\n"
	"#endif\n\n";
static const char closing[] =
	"#if defined(__bpf__) && defined(__clang__) && !defined(BPF_NO_PRESERVE_ACCESS_INDEX)\n"
	"#pragma clang attribute pop\n"
	"#endif\n";

struct error *btf_header(const struct btf *btf, bool knows_alignments, struct text *out)
{
	struct header_writer writer = {
		.speller = { btf, write_base },
		.aligner = { btf, knows_alignments ? 0 : LEAST_GUESSED_ALIGNMENT },
		.types = xcalloc(btf__type_cnt(btf), sizeof(struct state)),
		.out = out,
	};

	for (size_t i = 0; i < ARRAY_SIZE(built_in_names); i++)
		claim(&writer, &writer.ordinary, built_in_names[i]);
	name_types(&writer, false);
	name_types(&writer, true);
	text_puts(out, "#pragma once\n\n");
	for (size_t i = 0; i < ARRAY_SIZE(predefined_macros); i++)
		text_printf(out, "#pragma push_macro(\"%1$s\")\n#undef %1$s\n",
			    predefined_macros[i]);
	text_puts(out, opening);
	write_types(&writer);
	text_puts(out, closing);
	for (size_t i = 0; i < ARRAY_SIZE(predefined_macros); i++)
		text_printf(out, "#pragma pop_macro(\"%s\")\n", predefined_macros[i]);

	aligner_free(&writer.aligner);
	free(writer.types);
	map_free(&writer.tags);
	map_free(&writer.ordinary);
	map_free(&writer.first_tagged);
	arena_free(&writer.arena);
	return writer.too_deep ? error_new("types depend on each other more than %d deep",
					   DEPENDENCY_DEPTH_LIMIT)
			       : NULL;
}
