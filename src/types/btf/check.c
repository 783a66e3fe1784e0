#include "types/btf/check.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/reader.h"
#include "types/btf/checker.h"

enum {
	WEIGHT_LIMIT = 1 << 20
};

enum search_state {
	UNSEEN,
	OPEN,
	SOUND,
	ENDLESS,
};

const struct btf_type *checked_type(const struct btf_checker *checker, uint32_t id)
{
	static const struct btf_type void_type;

	if (id < checker->first_id)
		return id ? btf__type_by_id(checker->base, id) : &void_type;
	id -= checker->first_id;
	return id < checker->starts.count ? (const void *)&checker->words[checker->starts.items[id]]
					  : NULL;
}

const char *checked_string(const struct btf_checker *checker, uint32_t offset)
{
	if (offset < checker->first_string)
		return btf__str_by_offset(checker->base, offset);
	offset -= checker->first_string;
	return offset < checker->strings_size ? checker->strings + offset : NULL;
}

static uint32_t bare_id(const struct btf_checker *checker, uint32_t id)
{
	for (unsigned hops = 0; hops <= TYPE_DEPTH_LIMIT; hops++) {
		const struct btf_type *type = checked_type(checker, id);

		if (!type || (!btf_is_mod(type) && !btf_is_typedef(type)))
			return type ? id : 0;
		id = type->type;
	}
	return 0;
}

const struct btf_type *checked_bare_type(const struct btf_checker *checker, uint32_t id)
{
	return checked_type(checker, bare_id(checker, id));
}

static uint32_t string_section_size(const struct btf *btf)
{
	uint32_t low = 0, high = INT32_MAX;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (btf__str_by_offset(btf, middle))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct error *take_strings(struct btf_checker *checker, struct reader strings, size_t at)
{
	checker->strings = (const char *)strings.bytes;
	checker->strings_size = strings.size;
	if (strings.size && strings.bytes[strings.size - 1])
		return error_new(".BTF+%#zx: the last string has no end", at + strings.size - 1);
	if (checker->base || (strings.size && !strings.bytes[0]))
		return NULL;

	struct error *error = error_new(".BTF+%#zx: the strings do not begin with an empty one; "
					"if this is a module's BTF, it needs --base",
					at);

	error->code = ENOLINK;
	return error;
}

static struct error *read_header(struct btf_checker *checker, const struct btf_source *source,
				 struct reader *records)
{
	const uint8_t *bytes = source->bytes;
	struct reader file =
		reader_over(bytes, source->size, source->size && *bytes == BTF_MAGIC >> 8);

	if (reader_unsigned(&file, 2) != BTF_MAGIC)
		return error_new(".BTF+0: this is neither BTF's magic number nor ELF's");

	unsigned version = reader_unsigned(&file, 1);
	UNUSED unsigned flags = reader_unsigned(&file, 1);
	uint64_t length = reader_unsigned(&file, 4);
	uint64_t records_at = length + reader_unsigned(&file, 4);
	uint64_t records_size = reader_unsigned(&file, 4);
	uint64_t strings_at = length + reader_unsigned(&file, 4);
	uint64_t strings_size = reader_unsigned(&file, 4);

	if (file.failed || length < sizeof(struct btf_header))
		return error_new(".BTF+0: the header is cut short");
	if (version != BTF_VERSION)
		return error_new(".BTF+0x2: unknown version %u", version);
	if (strings_at + strings_size > source->size)
		return error_new(".BTF+%#zx: the data ends here, %ju bytes too soon", source->size,
				 (uintmax_t)(strings_at + strings_size - source->size));
	if (records_at + records_size > strings_at || records_at % 4 || records_size % 4)
		return error_new(".BTF+0x8: the types are misaligned, or overlap the strings");
	checker->records_at = records_at;
	*records = reader_over(bytes + records_at, records_size, file.big_endian);
	return take_strings(checker, reader_over(bytes + strings_at, strings_size, false),
			    strings_at);
}

/* Lists the records as far as they can be told apart. */
static struct error *split_records(struct btf_checker *checker, struct reader records)
{
	size_t count = records.size / 4;

	checker->words = memcpy(xcalloc(count + BTF_COMMON_WORDS, 4), records.bytes, records.size);
	for (size_t i = 0; i < count; i++)
		checker->words[i] = records.big_endian ? be32toh(checker->words[i])
						       : le32toh(checker->words[i]);
	for (size_t at = 0; at < count;) {
		const struct btf_type *type = (const void *)&checker->words[at];
		size_t id = checker->first_id + checker->starts.count;
		size_t next = at + btf_record_size(type) / 4;

		if (next > count)
			return error_new(".BTF+%#zx: type %zu is cut short",
					 checker->records_at + at * 4, id);
		if (!btf_forms[btf_kind(type)].name)
			return error_new(".BTF+%#zx: type %zu is of unknown kind %u",
					 checker->records_at + at * 4, id, btf_kind(type));
		vec_push(&checker->starts, at);
		at = next;
	}
	return NULL;
}

static unsigned size_of_long(const struct btf_checker *checker)
{
	static const char *const names[] = { "long", "long int", "unsigned long",
					     "long unsigned int" };

	for (uint32_t id = 1; checked_type(checker, id); id++) {
		const struct btf_type *type = checked_type(checker, id);

		for (size_t i = 0; btf_is_int(type) && i < ARRAY_SIZE(names); i++) {
			if ((type->size == 4 || type->size == 8) &&
			    !strcmp(checked_string(checker, type->name_off) ?: "", names[i]))
				return type->size;
		}
	}
	return 8;
}

static bool measure(struct btf_checker *checker, uint32_t id, unsigned depth);

static bool measure_parts(struct btf_checker *checker, const struct btf_type *type,
			  struct type_metrics *metrics, unsigned depth)
{
	btf_for_each_type_field(part, type) {
		if (!checked_type(checker, *part))
			continue;
		if (!measure(checker, *part, depth + 1))
			return false;
		metrics->size_depth =
			MAX(metrics->size_depth, checker->metrics[*part].size_depth + 1);
	}
	return metrics->size_depth <= TYPE_DEPTH_LIMIT;
}

static uint64_t size_found(const struct btf_checker *checker, uint32_t id)
{
	return checked_type(checker, id) ? checker->metrics[id].size : UNSIZED;
}

static uint64_t own_size(const struct btf_checker *checker, const struct btf_type *type)
{
	if (btf_is_mod(type) || btf_is_typedef(type))
		return size_found(checker, type->type);
	if (btf_is_ptr(type))
		return checker->pointer_size;
	if (btf_is_array(type)) {
		uint64_t element = size_found(checker, btf_array(type)->type);

		return element > UINT32_MAX ? UNSIZED : element * btf_array(type)->nelems;
	}
	if (btf_is_int(type) || btf_is_float(type) || btf_is_any_enum(type) ||
	    btf_is_composite(type))
		return type->size;
	return UNSIZED;
}

/* Computes a type's size through what it holds by value. False on a cycle or excessive depth. */
static bool measure(struct btf_checker *checker, uint32_t id, unsigned depth)
{
	const struct btf_type *type = checked_type(checker, id);
	struct type_metrics *metrics = &checker->metrics[id];
	bool holds = btf_is_mod(type) || btf_is_typedef(type) || btf_is_array(type) ||
		     btf_is_composite(type);

	if (metrics->size_state != UNSEEN || depth > TYPE_DEPTH_LIMIT)
		return metrics->size_state == SOUND;
	metrics->size_state = OPEN;
	if (holds && !measure_parts(checker, type, metrics, depth)) {
		metrics->size_state = ENDLESS;
		return false;
	}
	metrics->size = own_size(checker, type);
	metrics->size_state = SOUND;
	return true;
}

static bool weigh(struct btf_checker *checker, uint32_t id, unsigned depth);

/* A named struct or union ends the walk. A typedef is checked for cycles, but counts as 1. */
static bool weigh_part(struct btf_checker *checker, uint32_t id, bool spelt_out,
		       struct type_metrics *whole, unsigned depth)
{
	const struct btf_type *type = checked_type(checker, id);

	whole->weight++;
	if (!type || (!spelt_out && type->name_off && btf_is_composite(type)))
		return true;
	if (!weigh(checker, id, depth + 1))
		return false;
	whole->weight_depth = MAX(whole->weight_depth, checker->metrics[id].weight_depth + 1);
	whole->weight += btf_is_typedef(type) ? 0 : checker->metrics[id].weight;
	return whole->weight <= WEIGHT_LIMIT && whole->weight_depth <= TYPE_DEPTH_LIMIT;
}

static bool is_unnamed(const struct btf_checker *checker, uint32_t offset)
{
	return !*(checked_string(checker, offset) ?: "");
}

/* Counts the types that a C definition spells out. False on a cycle, or past the limits. */
static bool weigh(struct btf_checker *checker, uint32_t id, unsigned depth)
{
	const struct btf_type *type = checked_type(checker, id);
	struct type_metrics *metrics = &checker->metrics[id];

	if (metrics->weight_state != UNSEEN || depth > TYPE_DEPTH_LIMIT)
		return metrics->weight_state == SOUND;
	metrics->weight_state = ENDLESS;
	if (btf_is_composite(type)) {
		for (unsigned i = 0; i < btf_vlen(type); i++) {
			const struct btf_member *member = btf_members(type) + i;
			bool inlined = is_unnamed(checker, member->name_off);

			if (!weigh_part(checker,
					inlined ? bare_id(checker, member->type) : member->type,
					inlined, metrics, depth))
				return false;
		}
	} else if (!btf_is_datasec(type)) {
		btf_for_each_type_field(part, type) {
			if (!weigh_part(checker, *part, false, metrics, depth))
				return false;
		}
	}
	metrics->weight_state = SOUND;
	return true;
}

static bool is_printable(const char *name)
{
	for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
		if (*at < ' ' || *at == 0x7f || (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0))
			return false;
	}
	return true;
}

static struct error *check_names(const struct btf_checker *checker, const struct btf_type *type)
{
	btf_for_each_name_field(offset, type) {
		const char *name = checked_string(checker, *offset);

		if (!name)
			return error_new("a name at %#x lies outside the strings", *offset);
		if (!is_printable(name))
			return error_new("a name has a control character");
		if (*offset && !*name)
			return error_new("a name at %#x is empty", *offset);
	}
	return NULL;
}

static bool is_type(const struct btf_type *type)
{
	return !btf_is_var(type) && !btf_is_datasec(type) && !btf_is_decl_tag(type) &&
	       !btf_is_func(type);
}

static struct error *check_usable(struct btf_checker *checker, uint32_t id)
{
	const struct btf_type *type = checked_type(checker, id);
	bool sound = measure(checker, id, 0);

	TRY(check_names(checker, type));
	btf_for_each_type_field(part, type) {
		const struct btf_type *target = checked_type(checker, *part);

		if (!target)
			return error_new("it refers to type %u, which does not exist", *part);
		if (!is_type(target) && !btf_is_datasec(type) && !btf_is_decl_tag(type))
			return error_new("it uses %s %u as a type",
					 btf_forms[btf_kind(target)].name, *part);
		measure(checker, *part, 0);
	}
	if (!sound)
		return error_new("it contains itself, or is nested more than %d deep",
				 TYPE_DEPTH_LIMIT);
	if (!weigh(checker, id, 0))
		return error_new("its definition has no end, or over %d parts", WEIGHT_LIMIT);
	return NULL;
}

static struct error *blame(const struct btf_checker *checker, uint32_t id, struct error *error)
{
	const struct btf_type *type = checked_type(checker, id);
	const char *name = checked_string(checker, type->name_off) ?: "";
	size_t offset =
		checker->records_at + 4 * (size_t)checker->starts.items[id - checker->first_id];

	name = is_printable(name) ? name : "";
	return error_wrap(error, ".BTF+%#zx: type %u (%s%s%s)", offset, id,
			  btf_forms[btf_kind(type)].name, *name ? " " : "", name);
}

static void checker_free(struct btf_checker *checker)
{
	free(checker->words);
	vec_free(&checker->starts);
	free(checker->metrics);
}

struct error *btf_validate(const struct btf_source *source, enum btf_standard standard)
{
	CLEANUP(checker_free)
	struct btf_checker checker = {
		.base = source->base,
		.first_id = source->base ? btf__type_cnt(source->base) : 1,
		.first_string = source->base ? string_section_size(source->base) : 0,
	};
	struct reader records;

	TRY(read_header(&checker, source, &records));
	TRY(split_records(&checker, records));

	uint32_t end = checker.first_id + checker.starts.count;

	if (standard == BTF_VALID && end - 1 > BTF_MAX_TYPE)
		return error_new("%u types are more than the kernel's limit of %u", end - 1,
				 BTF_MAX_TYPE);
	checker.pointer_size = source->pointer_size ?: size_of_long(&checker);
	checker.metrics = xcalloc(end, sizeof(*checker.metrics));
	for (uint32_t id = checker.first_id; id < end; id++) {
		struct error *error = check_usable(&checker, id);

		if (!error && standard == BTF_VALID)
			error = check_rules(&checker, id);
		if (error)
			return blame(&checker, id, error);
	}
	return NULL;
}

/* libbpf 1.1 declares btf__new_split(), but reads split BTF only from a file. */
static struct btf *new_split(const struct btf_source *source)
{
	AUTO_CLOSE int fd = memfd_create("btf", MFD_CLOEXEC);
	char path[32];

	if (fd < 0 || file_write_all(fd, source->bytes, source->size))
		return NULL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return btf__parse_raw_split(path, (struct btf *)source->base);
}

struct error *btf_parse(const struct btf_source *source, enum btf_standard standard,
			struct btf **btf)
{
	TRY(btf_validate(source, standard));
	*btf = source->base ? new_split(source) : btf__new(source->bytes, source->size);
	if (!*btf)
		return error_system(errno, "libbpf cannot load the BTF");
	btf__set_pointer_size(*btf, source->pointer_size ?: btf__pointer_size(*btf) ?: 8);
	return NULL;
}

struct error *btf_revalidate(const struct btf *btf, enum btf_standard standard)
{
	uint32_t size;
	const void *bytes = allocated((void *)btf__raw_data(btf, &size));
	struct btf_source source = { bytes, size, btf__base_btf(btf), btf__pointer_size(btf) };

	return btf_validate(&source, standard);
}
