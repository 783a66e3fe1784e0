/* The lowerings of built-ins that have files of their own. builtin.c has the table. */
#pragma once

#include "compile/lower/lower.h"

typedef struct ir_value builtin_fn(struct lowering *lowering, const struct expr *call);

/* builtin_branches.c */
builtin_fn lower_branches;

/* builtin_copy.c */
builtin_fn lower_alloca, lower_bcopy, lower_copyin, lower_copyinstr, lower_copyinto, lower_copyout,
	lower_copyoutstr;

/* Fills in the record of a tracemem() that has a third argument. */
void lower_partial_dump(struct lowering *lowering, const struct stmt *stmt,
			struct ir_value payload);

/* builtin_ustack.c */
builtin_fn lower_ustack, lower_jstack, lower_user_name, lower_ucaller, lower_ustackdepth;

/* builtin_stack.c */
builtin_fn lower_stack, lower_kernel_name, lower_caller, lower_stackdepth;

/* For inet_ntoa() and its kin: copies a process's address, and returns the copy's in the kernel. */
struct ir_value copy_in_network_address(struct lowering *lowering, enum builtin builtin,
					struct ir_value kind, struct ir_value address);
