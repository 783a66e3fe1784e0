#include "arch/arch.h"

#include <string.h>

const struct arch_register *arch_register_named(const char *name)
{
	const struct arch *arch = arch_host();

	for (size_t i = 0; i < arch->register_count; i++) {
		if (!strcmp(arch->registers[i].name, name))
			return &arch->registers[i];
	}
	return NULL;
}
