/* The program files of a live process, from /proc. */
#pragma once

#include "process/process.h"

/* A file with code in it that a process has mapped, or is about to. */
struct process_file {
	const char *path;       /* as /proc shows it */
	uint64_t start, end;    /* of a mapping; both 0 if there is none yet */
	uint64_t offset;        /* of that mapping in the file */
	uint64_t device, inode; /* as in /proc/PID/maps, which stat() may contradict */
	bool is_program;        /* and not a library */
	bool is_loader;
	bool is_vdso;
	bool is_executable, is_shared;
};

typedef VEC(struct process_file) process_file_list;

/*
 * Appends each file that the list lacks, and refreshes the process. A command that Dowse holds also
 * gets the libraries that it will load.
 */
MUST_USE struct error *process_files(struct process *process, struct arena *arena,
				     process_file_list *files);

/* Appends a copy of the file, unless the list has it. */
void process_files_add(struct arena *arena, process_file_list *files, struct process_file file);

/* Appends the mappings of files' code in a range, without a look at the others. False if it fails.
 */
bool process_query_code(const struct process *process, uint64_t start, uint64_t end,
			struct arena *arena, process_file_list *mappings);
bool process_can_query_mappings(const struct process *process);

/* Appends every executable mapping. One with neither `inode` nor `is_vdso` has generated code. */
MUST_USE struct error *process_code_mappings(const struct process *process, struct arena *arena,
					     process_file_list *mappings);

/* The mapping of code that holds an address. False if no file is behind it. */
bool process_file_at(const struct process *process, uint64_t address, struct arena *arena,
		     struct process_file *file);

/* The same for a variable. Most of .bss has no file behind it, but it follows the file's last
 * mapping. */
bool process_file_of_data(const struct process *process, uint64_t address, struct arena *arena,
			  struct process_file *file);

/* Opens the very file that is mapped, even if it was deleted. On failure, -1 and errno. */
int process_open_file(const struct process *process, const struct process_file *file);

/* Opens whatever the process has mapped at exactly these addresses. It takes CAP_SYS_ADMIN. */
int process_open_mapped(const struct process *process, uint64_t start, uint64_t end);

bool process_files_equal(const struct process_file *a, const struct process_file *b);

/* Fills in the device and inode that a mapping of an open file has. */
bool process_file_read_numbers(int fd, struct process_file *file);

/* Whether a descriptor is of the file that is mapped. */
bool process_file_is(const struct process_file *file, int fd);
