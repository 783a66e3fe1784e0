/* A CPU's package and NUMA node, from sysfs: a probe cannot find the kernel's own tables. */
#include <glob.h>

#include "base/file.h"
#include "lang/checker.h"

#define CPU_FOLDER "/sys/devices/system/cpu"

enum {
	WORD_BITS = 64,
	MOST_CPUS = 8192,
};

static struct expr *new_word(struct checker *checker, struct source_loc loc, uint64_t value)
{
	return new_integer(checker, loc, value_type(checker, VALUE_UINT64), (int64_t)value);
}

/* (cpu / 64 == word) & (cpus >> cpu % 64), moved up to the place of `bit` */
static struct expr *bit_for_cpus(struct checker *checker, const struct name_binding *cpu,
				 size_t word, uint64_t cpus, unsigned bit)
{
	struct source_loc loc = notes_of(cpu->value)->loc;
	struct expr *which = new_binary(checker, loc, OP_DIVIDE, read_binding(checker, loc, cpu),
					new_word(checker, loc, WORD_BITS));
	struct expr *within =
		new_binary(checker, loc, OP_REMAINDER, read_binding(checker, loc, cpu),
			   new_word(checker, loc, WORD_BITS));
	struct expr *here = new_binary(checker, loc, OP_EQUAL, which, new_word(checker, loc, word));
	struct expr *set =
		new_binary(checker, loc, OP_SHIFT_RIGHT, new_word(checker, loc, cpus), within);

	set = new_binary(checker, loc, OP_AND, here, convert(checker, set, int_type()));
	return new_binary(checker, loc, OP_SHIFT_LEFT, set,
			  new_integer(checker, loc, int_type(), bit));
}

/* values[cpu], without a table: each bit of the result is looked up in masks of 64 CPUs. */
static struct expr *look_up_cpu(struct checker *checker, struct expr *number,
				const uint16_t values[MOST_CPUS])
{
	struct source_loc loc = notes_of(number)->loc;
	const struct name_binding *cpu = bind_value(
		checker, "", convert(checker, number, value_type(checker, VALUE_UINT64)), NULL);
	struct expr *result = new_integer(checker, loc, int_type(), 0);

	for (unsigned bit = 0; bit < sizeof(*values) * 8; bit++) {
		for (size_t word = 0; word < MOST_CPUS / WORD_BITS; word++) {
			uint64_t cpus = 0;

			for (unsigned i = 0; i < WORD_BITS; i++)
				cpus |= (uint64_t)(values[word * WORD_BITS + i] >> bit & 1) << i;
			if (cpus)
				result = new_binary(checker, loc, OP_OR, result,
						    bit_for_cpus(checker, cpu, word, cpus, bit));
		}
	}
	return enclose(checker, cpu, result);
}

static long number_in_file(const char *path)
{
	CLEANUP(text_free) struct text contents = { 0 };

	error_free(file_read(path, WORD_BITS, &contents));
	return strtol(text_string(&contents), NULL, 10);
}

static long number_in_name(const char *path)
{
	return strtol(strrchr(path, '/') + strlen("/node"), NULL, 10);
}

static struct expr *topology(struct checker *checker, struct expr *cpu_number, const char *pattern,
			     long (*number_of)(const char *path))
{
	uint16_t *values = arena_array(checker->arena, MOST_CPUS, sizeof(*values));
	CLEANUP(globfree) glob_t paths = { 0 };

	glob(pattern, GLOB_NOSORT, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		unsigned long cpu =
			strtoul(paths.gl_pathv[i] + strlen(CPU_FOLDER "/cpu"), NULL, 10);
		long number = number_of(paths.gl_pathv[i]);

		if (cpu < MOST_CPUS && number > 0)
			values[cpu] = number;
	}
	return look_up_cpu(checker, cpu_number, values);
}

struct expr *cpu_package(struct checker *checker, struct expr *cpu)
{
	return topology(checker, cpu, CPU_FOLDER "/cpu[0-9]*/topology/physical_package_id",
			number_in_file);
}

struct expr *cpu_node(struct checker *checker, struct expr *cpu)
{
	return topology(checker, cpu, CPU_FOLDER "/cpu[0-9]*/node[0-9]*", number_in_name);
}
