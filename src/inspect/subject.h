/* What disasm, why and step look into: a file, a process or the running kernel. */
#pragma once

#include <sys/types.h>

#include "flow/kernel.h"
#include "flow/scope.h"
#include "process/mappings.h"

/* A place in code as a user names it. */
struct place_name {
	const char *module;   /* NULL for any */
	const char *function; /* NULL if it is an address */
	uint64_t address;
	bool has_offset, has_end;
	uint64_t offset, end;
	uint64_t size; /* of the function, as an oops gives it; or 0 */
};

/* [MODULE`]FUNCTION[+OFFSET[..+END]], an address, or a line of an oops. */
MUST_USE struct error *place_name_parse(struct arena *arena, const char *text,
					struct place_name *name);

struct subject_file {
	struct elf_file *file;
	struct code_module *module;
	struct process_file mapping;
};

/* A zeroed subject is empty. It has either files or the kernel. */
struct subject {
	const char *name; /* for messages */
	VEC(struct subject_file) files;
	struct kernel_code *kernel; /* not owned */
	pid_t pid;                  /* 0 unless it is a process */
	struct process *process;
	struct arena arena;
};

typedef VEC(const struct code_function *) function_list;

/* `objects` are its debug files. */
MUST_USE struct error *subject_add_file(struct subject *subject, const char *path,
					const char *const *objects, size_t object_count);

/*
 * The program and its libraries. Each of `objects` that has the build ID of one of them becomes its
 * debug file, and any other library among them is taken for one that will be loaded later.
 */
MUST_USE struct error *subject_add_process(struct subject *subject, struct process *process,
					   const char *const *objects, size_t object_count);

/* Learns where the process has loaded its libraries since, and adds new ones. */
void subject_refresh(struct subject *subject);
void subject_free(struct subject *subject);

struct finding {
	function_list functions; /* in the subject's arena */
	const struct cfg_node
		*node;   /* if an address or offset was given: the instruction around it */
	bool is_inlined; /* the functions are those that it was inlined into */
	inlined_list copies;
};

/* The error's code is ENOENT if there is no such function. */
MUST_USE struct error *subject_find(struct subject *subject, const struct place_name *name,
				    struct finding *finding);

/* The function that a call or a tail call goes to, or NULL if that is not known. */
const struct code_function *subject_callee(struct subject *subject, const struct insn_ref *insn);

/* These translate between a process's addresses and those of its files. */
bool subject_run_time_address(const struct subject *subject, const struct code_module *module,
			      uint64_t in_file, uint64_t *address);
struct code_module *subject_module_at(const struct subject *subject, uint64_t address,
				      uint64_t *in_file);
