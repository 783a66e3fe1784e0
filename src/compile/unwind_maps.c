/* The sizes of the unwinder's maps. The kernel clears each new map, so every MiB costs time. */
#include <sys/stat.h>

#include "abi/ustack.h"
#include "base/file.h"
#include "compile/clause_usage.h"
#include "compile/passes.h"
#include "probe/branch/recorder.h"
#include "probe/user_object.h"

enum {
	MESSAGES_SIZE = 8 << 20,
	SPARE_WITH_TARGET = 3 << 20,
	SPARE_FOR_RUNTIME = 2 << 20, /* which a launcher such as `java` loads later */
	SPARE_WITHOUT_TARGET = 30 << 20,
	LARGEST_TABLES = 256 << 20,
	FILE_BYTES_PER_TABLE_BYTE = 8, /* at least, in Debian's programs */
};

/* This also has the catalog list the target's files, whose tables the engine then loads. */
static uint64_t guess_size(struct catalog *catalog)
{
	const process_file_list *files = NULL;
	uint64_t size = SPARE_WITH_TARGET;
	struct stat status;

	if (catalog->target)
		error_free(user_files_of_process(catalog, catalog->target, &files));
	if (!files)
		return SPARE_WITHOUT_TARGET;

	const struct known_process *target =
		map_get(user_files_known(catalog), &catalog->target, sizeof(catalog->target));

	vec_for_each(file, files) {
		AUTO_CLOSE int fd = file->is_vdso ? -1 : process_open_file(target->process, file);

		if (fd >= 0 && !fstat(fd, &status))
			size += MIN(status.st_size / FILE_BYTES_PER_TABLE_BYTE, LARGEST_TABLES / 8);
	}
	return size;
}

void size_unwind_maps(struct bpf_image *image)
{
	struct clause_usage usage = clause_usage_start(NULL);

	vec_for_each(clause, &image->program->clauses)
		visit_clause(&usage.visitor, *clause);
	if (!clause_usage_has_unwinder(&usage) &&
	    !(usage.builtins[BUILTIN_BRANCHES] && !recorder_of(image->catalog)->in_kernel))
		return;
	image->unwinder.has_jstack = usage.builtins[BUILTIN_JSTACK];

	uint64_t guess =
		guess_size(image->catalog) + (image->unwinder.has_jstack ? SPARE_FOR_RUNTIME : 0);
	uint64_t size = image->options->unwindsize ?: guess;

	size = MIN(next_power_of_two(size), LARGEST_TABLES);
	image->unwinder.mask = size - 1;
	image->unwinder.tables =
		add_map(image, (struct map_spec){ "unwind_tables", BPF_MAP_TYPE_ARRAY, sizeof(int),
						  size + UNWIND_MEMORY_REACH, 1, BPF_F_MMAPABLE });
	image->unwinder.messages = add_map(
		image,
		(struct map_spec){ "unwind_messages", BPF_MAP_TYPE_RINGBUF,
				   .max_entries = next_power_of_two(image->options->unwindbufsize
									    ?: MESSAGES_SIZE) });
}
