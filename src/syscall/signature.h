/* What the arguments of everyday system calls mean. */
#pragma once

#include "arch/arch.h"
#include "syscall/form.h"

struct syscall_parameter {
	const struct argument_form *form;
	const char *name; /* shown only if the form is a guess from its type */
	const char *sets; /* of a constant, as constant_print() takes them */
	bool is_output;   /* the kernel fills in what it points at */
	uint8_t extent;   /* the argument that has its length or count, if the form needs one */
};

struct syscall_signature {
	struct syscall_parameter parameters[SYSCALL_ARGUMENTS];
	size_t count;
	const struct argument_form *result; /* NULL for a plain number */
};

/* NULL for a call that is not among them. */
const struct syscall_signature *syscall_signature_of(const char *name, struct arena *arena);
