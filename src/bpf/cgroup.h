/* Reading the kernel's tree of cgroups. */
#pragma once

#include "bpf/task.h"

enum {
	DEEPEST_CGROUP = 2048, /* whose path fits PATH_MAX */
};

INLINE uint64_t cgroups_of(uint64_t task)
{
	return word_at(task + FIELD(task_struct, cgroups));
}

/* In version 2. */
INLINE uint64_t cgroup_of(uint64_t task)
{
	return word_at(cgroups_of(task) + FIELD(css_set, dfl_cgrp));
}

/* 0 for the root. A cgroup starts with its own cgroup_subsys_state. */
INLINE uint64_t cgroup_parent(uint64_t cgroup)
{
	return word_at(cgroup + FIELD(cgroup_subsys_state, parent));
}

INLINE uint64_t cgroup_id(uint64_t cgroup)
{
	return word_at(word_at(cgroup + FIELD(cgroup, kn)) + FIELD(kernfs_node, id));
}

/* The kernel's address of the name. */
INLINE uint64_t cgroup_name(uint64_t cgroup)
{
	return word_at(word_at(cgroup + FIELD(cgroup, kn)) + FIELD(kernfs_node, name));
}
