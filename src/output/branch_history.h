/* The value of branches() as text. Nothing here is escaped. */
#pragma once

#include "abi/branch_history.h"
#include "base/json.h"
#include "elf/kallsyms.h"
#include "flow/kernel.h"

struct user_stack;

/* What names the kernel's addresses. Without `code` they get no source lines. */
struct kernel_names {
	struct kallsyms *symbols;
	struct kernel_code *code;
};

/* Appends "module`function+0x1c (file.c:12)", or as much of that as is known. */
void history_kernel_place(const struct kernel_names *kernel, uint64_t address, bool follows_call,
			  struct text *out);
void history_user_place(const struct user_stack *place, struct text *out);

/* Appends a line for each branch, newest first, and one for each remark. */
void history_describe(const struct branch_history *history, const struct kernel_names *kernel,
		      struct text *out);

/* The same as two members of an object, "remark" and "branches". */
void history_put_json(const struct branch_history *history, const struct kernel_names *kernel,
		      struct json *json);
