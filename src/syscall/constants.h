/* The names of flags and other numbers. The build takes them from the system's headers. */
#pragma once

/* Those headers come before this one, and some clash with the C library's. */
struct text;

struct named_constant {
	const char *name;
	unsigned value;
};

/* Both lists end with a NULL name. */
struct constant_set {
	const char *name;
	const struct named_constant *constants;
};

extern const struct constant_set kernel_constants[], libc_constants[];

/* NULL if the set has no such value. */
const char *constant_name(const char *set, unsigned value);

/*
 * `sets` is "CHOICES", "|FLAGS", or "CHOICES|FLAGS" for a choice in the low bits with flags above
 * it. What has no name is a number.
 */
void constant_print(struct text *out, const char *sets, unsigned value);
