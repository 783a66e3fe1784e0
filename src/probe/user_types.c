/*
 * DWARF says where a parameter is only once the prologue has run, so the calling convention decides
 * which word holds it. From the first parameter that the convention leaves in doubt, none has one.
 */
#include "probe/user_types.h"

#include <errno.h>

#include "arch/arch.h"
#include "probe/go.h"
#include "probe/user_object.h"
#include "types/program.h"

enum {
	/* Every processor has this many for floating-point arguments, or more. */
	LEAST_FLOAT_REGISTERS = 4,
	MEMBER_LIMIT = 1000, /* unions of unions can have any number in 16 bytes */
};

struct argument_allocator {
	const struct arch *arch;
	bool is_c;
	unsigned word, registers;
	uint64_t next; /* the number of the next word */
	unsigned floats;
	bool stack_in_doubt, all_in_doubt;
};

/* Floating-point and misaligned members change how a small struct is passed. */
static bool has_plain_members(const struct type *type, unsigned *budget)
{
	struct member_list members =
		type_is_record(type) ? type_members(type) : (struct member_list){ 0 };

	for (size_t i = 0; i < members.count; i++) {
		const struct member *member = &members.items[i];

		if (!*budget || !--*budget || !member->type->size ||
		    (!member->bit_size &&
		     member->bit_offset % (8 * type_alignment(member->type))) ||
		    !has_plain_members(member->type, budget))
			return false;
	}
	if (type->kind == TYPE_ARRAY)
		return has_plain_members(type->target, budget);
	return members.count || type_is_scalar(type);
}

static bool holds_plain_integers(const struct type *type)
{
	return has_plain_members(type, &(unsigned){ MEMBER_LIMIT });
}

static void pass_in_words(struct argument_allocator *allocator, uint64_t size)
{
	uint64_t words = align_up(size, allocator->word) / allocator->word;

	/* A two-register argument is never split, so a later one may get the last register. */
	if (allocator->registers && words > 1 && allocator->next + words > allocator->registers)
		allocator->all_in_doubt = true;
	allocator->next += words;
}

static void pass_record(struct argument_allocator *allocator, const struct type *type)
{
	bool is_large = type->size > allocator->arch->largest_record_in_registers;

	/* C++ passes some classes by a hidden pointer, and Rust does as it likes. */
	if (!allocator->is_c || (allocator->registers && !is_large && !holds_plain_integers(type)))
		allocator->all_in_doubt = true;
	else if (!allocator->registers || !is_large)
		pass_in_words(allocator, type->size);
	else if (allocator->arch->passes_large_records_by_address)
		allocator->next++;
	else
		allocator->stack_in_doubt = true;
}

/* Returns the word that holds the parameter. */
static uint8_t pass(struct argument_allocator *allocator, const struct type *type)
{
	uint64_t word = allocator->next;

	if (type_is_scalar(type) && type->size <= allocator->word) {
		allocator->next++;
		if (!allocator->all_in_doubt && word < MAX_PROBE_ARGUMENTS &&
		    (word < allocator->registers || !allocator->stack_in_doubt))
			return word;
	} else if (type_is_record(type)) {
		pass_record(allocator, type);
	} else if (!allocator->registers && type->kind != TYPE_ARRAY && type->size < 16) {
		pass_in_words(allocator, type->size);
	} else if (type->kind == TYPE_FLOAT && type->size <= allocator->word) {
		allocator->stack_in_doubt |= ++allocator->floats > LEAST_FLOAT_REGISTERS;
	} else {
		allocator->all_in_doubt = true;
	}
	return NO_WORD;
}

/* A result that does not fit in registers is written through a hidden first argument. */
static void pass_result(struct argument_allocator *allocator, const struct type *result)
{
	if (result->kind == TYPE_VOID || (!type_is_record(result) && result->size <= 8))
		return;
	if (!type_is_record(result))
		allocator->all_in_doubt = true;
	else if (!allocator->registers)
		allocator->next++;
	else if (result->size > allocator->arch->largest_record_in_registers)
		allocator->next += allocator->arch->passes_result_address_first;
	else
		allocator->all_in_doubt = !allocator->is_c || !holds_plain_integers(result);
}

static void add(struct typed_arguments *arguments, const char *name, const struct type *type,
		uint8_t word)
{
	arguments->names[arguments->count] = name;
	arguments->types[arguments->count] = type;
	arguments->words[arguments->count++] = word;
}

struct error *user_arguments(struct catalog *catalog, struct user_object *object,
			     const struct code_function *function, bool at_return,
			     struct typed_arguments *arguments)
{
	struct program_function described;

	if (function_is_go(function))
		return go_arguments(catalog, function, at_return, arguments);
	TRY(program_function(catalog->types, object->file, function->symbol, &described));

	const struct type *result = described.type->target;
	struct member_list parameters = type_members(described.type);
	struct argument_allocator allocator = { arch_host(), described.is_c,
						object->file->address_size };

	arguments->count = 0;
	if (at_return) {
		add(arguments, "offset", type_integer(sizeof(int64_t), true), 0);
		if (result->kind != TYPE_VOID)
			add(arguments, "result", result,
			    type_is_scalar(result) && result->size <= allocator.word ? 1 : NO_WORD);
		return NULL;
	}

	/* In a 32-bit program only a static function may have arguments in registers. */
	allocator.registers = allocator.word == sizeof(void *) ? allocator.arch->argument_count : 0;
	pass_result(&allocator, result);
	allocator.all_in_doubt |= !allocator.registers && !described.is_external;
	for (size_t i = 0; i < MIN(parameters.count, MAX_PROBE_ARGUMENTS); i++)
		add(arguments, parameters.items[i].name, parameters.items[i].type,
		    pass(&allocator, parameters.items[i].type));
	return NULL;
}

static struct error *find_in(struct catalog *catalog, struct user_object *object, uint64_t near,
			     const char *name, const struct type **type)
{
	struct error *error = program_find_type(catalog->types, object->file, name, near, type);

	if (error && error->code == ENODATA)
		error_free(TAKE(error));
	return error;
}

struct error *user_type_find(struct catalog *catalog, const struct probe *probe, const char *module,
			     const char *name, const struct type **type)
{
	bool is_anywhere = !module || !strcmp(module, "pid");
	user_object_list objects = { 0 };
	uint64_t near = 0;

	*type = NULL;
	if (is_anywhere && probe && probe->provider->user_object) {
		struct user_object *own = probe->provider->user_object(probe, &near);

		TRY(find_in(catalog, own, near, name, type));
	}
	if (!*type && catalog->target)
		error_free(user_objects_of_process(catalog, catalog->target,
						   is_anywhere ? "a.out" : module, &objects));
	for (size_t i = 0; i < objects.count && !*type; i++)
		TRY(find_in(catalog, objects.items[i], 0, name, type));
	return NULL;
}
