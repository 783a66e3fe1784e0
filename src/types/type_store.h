/* What the files behind types/type.h share. */
#pragma once

#include "base/map.h"
#include "types/type.h"

#define KERNEL_NAME "vmlinux"

struct type_store {
	struct arena arena;
	struct map derived; /* pointers, arrays and the like, so that each is made once */
	struct map from_btf;
	struct map indexes; /* of names, for each BTF object and kind */
	struct map modules; /* name to struct btf, in the order of opening */
	bool all_modules_open;
	struct map from_files; /* those of `modules` that the running kernel did not give */
	struct map sought_files;
	struct btf *running_btf; /* the kernel's own, if replaced but a module needs it */

	struct map programs;                    /* by file */
	struct map program_btfs, program_types; /* the program that each came from */
};

/* Shared by a type and its typedefs. */
struct type_body {
	struct type_store *store;
	bool complete;
	uint64_t alignment; /* 0 until it is known */
	struct member_list members;
	struct enumerator_list enumerators;
	VEC(struct type *) sharers; /* whose size is set when an incomplete type is defined */

	/* The lists' source. They are read on first use, or one struct would pull in all. */
	const struct btf *btf;
	uint32_t id;
	enum address_space space;
	bool pending;
};

void type_body_read_btf(struct type_body *body);
void type_store_close_btf(struct type_store *store);
void type_store_close_programs(struct type_store *store);

/* Completes a program's struct that one unit only declares, if another defines it. */
void type_body_seek_definition(const struct type *type);

/* Converts the DWARF of what is running, if that is installed; else NULL. */
struct btf *btf_of_installed_file(const char *module);
