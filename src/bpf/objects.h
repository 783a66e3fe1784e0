/* The objects that clang made of this folder's C files. The build embeds them. */
#pragma once

struct embedded_object {
	const char *start, *end;
};

/* The last one is all NULL. */
extern const struct embedded_object runtime_objects[];
