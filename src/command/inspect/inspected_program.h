/* What disasm, why and step look into: a file, a process or the running kernel. */
#pragma once

#include <sys/types.h>

#include "flow/kernel.h"
#include "flow/scope.h"
#include "process/mappings.h"

/* A place in code as a user names it. */
struct location_spec {
	const char *module;   /* NULL for any */
	const char *function; /* NULL if it is an address */
	uint64_t address;
	bool has_offset, has_end;
	uint64_t offset, end;
	uint64_t size; /* of the function, as an oops gives it; or 0 */
};

/* [MODULE`]FUNCTION[+OFFSET[..+END]], an address, or a line of an oops. */
MUST_USE struct error *location_spec_parse(struct arena *arena, const char *text,
					   struct location_spec *name);

struct inspected_file {
	struct elf_file *file;
	struct code_module *module;
	struct process_file mapping;
};

/* A zeroed one is empty. It has either files or the kernel. */
struct inspected_program {
	const char *name; /* for messages */
	VEC(struct inspected_file) files;
	struct kernel_code *kernel; /* not owned */
	pid_t pid;                  /* 0 unless it is a process */
	struct process *process;
	struct arena arena;
};

/* `objects` are its debug files. */
MUST_USE struct error *inspected_program_add_file(struct inspected_program *inspected,
						  const char *path, const char *const *objects,
						  size_t object_count);

/*
 * The program and its libraries. Each of `objects` that has the build ID of one of them becomes its
 * debug file, and any other library among them is taken for one that will be loaded later.
 */
MUST_USE struct error *inspected_program_add_process(struct inspected_program *inspected,
						     struct process *process,
						     const char *const *objects,
						     size_t object_count);

/* Learns where the process has loaded its libraries since, and adds new ones. */
void inspected_program_refresh(struct inspected_program *inspected);
void inspected_program_free(struct inspected_program *inspected);

struct function_match {
	function_list functions;     /* in the inspected program's arena */
	const struct cfg_node *node; /* the instruction at a given address or offset */
	bool is_inlined;             /* the functions are those that it was inlined into */
	inlined_list copies;
};

/* The error's code is ENOENT if there is no such function. */
MUST_USE struct error *inspected_program_find(struct inspected_program *inspected,
					      const struct location_spec *name,
					      struct function_match *match);

/* The function that a call or a tail call goes to, or NULL if that is not known. */
const struct code_function *inspected_program_callee(struct inspected_program *inspected,
						     const struct insn_ref *insn);

/* These translate between a process's addresses and those of its files. */
bool inspected_program_run_time_address(const struct inspected_program *inspected,
					const struct code_module *module, uint64_t in_file,
					uint64_t *address);
struct code_module *inspected_program_module_at(const struct inspected_program *inspected,
						uint64_t address, uint64_t *in_file);
