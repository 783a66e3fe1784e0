/* The names of systemd's units, as systemd.unit(5) defines them. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Escapes what a name cannot hold, and adds ".service" if it has no type, as systemctl does. */
NEVER_NULL char *unit_name_complete(struct arena *arena, const char *given);

/* Whether the name is a template, such as getty@.service, and `instance` is made from it. */
bool unit_name_has_instance(const char *name, const char *instance);

/* systemd puts "_" before the name of a cgroup that could be taken for a kernel file. */
static inline const char *unit_name_of_cgroup(const char *name)
{
	return name + (*name == '_');
}
