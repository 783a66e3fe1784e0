/* A thread's cgroup, and the container and the pod that the names along its path stand for. */
#include "bpf/cgroup.h"

#include "bpf/strings.h"
#include "process/container_name.h"

HELPER(123, uint64_t, get_current_ancestor_cgroup_id, int level);

struct ancestor_search {
	uint64_t wanted, found;
	uint64_t next; /* a level, or a cgroup */
};

INLINE bool check_level(struct ancestor_search *search)
{
	uint64_t id = get_current_ancestor_cgroup_id(search->next++);

	search->found = id && id == search->wanted;
	return id && !search->found;
}

INLINE bool check_parent(struct ancestor_search *search)
{
	if (!search->next)
		return false;
	search->found = cgroup_id(search->next) == search->wanted;
	search->next = cgroup_parent(search->next);
	return !search->found;
}

DEFINE_LOOP(check_levels, struct ancestor_search, check_level)
DEFINE_LOOP(check_parents, struct ancestor_search, check_parent)

INLINE bool current_is_within(uint64_t wanted)
{
	struct ancestor_search search = { .wanted = wanted };

	check_levels(&search, DEEPEST_CGROUP);
	return search.found;
}

INLINE bool cgroup_is_within(uint64_t wanted, uint64_t cgroup)
{
	struct ancestor_search search = { .wanted = wanted, .next = cgroup };

	check_parents(&search, DEEPEST_CGROUP);
	return search.found;
}

ROUTINE uint64_t d_incgroup(uint64_t wanted)
{
	return current_is_within(wanted);
}

ROUTINE uint64_t scope_has_current(void)
{
	return current_is_within(ONCE(control()->scope_id));
}

ROUTINE uint64_t scope_has_cgroup(uint64_t cgroup)
{
	return cgroup_is_within(ONCE(control()->scope_id), cgroup);
}

ROUTINE uint64_t d_task_incgroup(uint64_t wanted, uint64_t task)
{
	return cgroup_is_within(wanted, cgroup_of(task));
}

/* In version 1, every runtime and systemd use the pids controller's tree. 0 if there is none. */
INLINE uint64_t legacy_cgroup_of(uint64_t task)
{
	/* As ENUMERATOR(), but UINT64_MAX on a kernel without CONFIG_CGROUP_PIDS. */
	uint64_t pids = LINKED(optional.pids_cgrp_id);

	if (pids == UINT64_MAX)
		return 0;

	uint64_t state =
		word_at(cgroups_of(task) + FIELD(css_set, subsys) + pids * sizeof(uint64_t));
	uint64_t cgroup = word_at(state + FIELD(cgroup_subsys_state, cgroup));

	return word_at(cgroup + FIELD(cgroup, root)) ==
			       word_at(cgroup_of(task) + FIELD(cgroup, root))
		       ? 0
		       : cgroup;
}

/* A routine's buffer has CGROUP_NAME_ROOM for one name, and then the result. */
struct cgroup_walk {
	uint64_t cgroup;
	uint64_t name;
	uint64_t offset; /* in a path, of the current name; it decreases */
	uint64_t found;  /* the place of the answer, inside the name */
};

NAME_INLINE uint8_t name_byte(uint64_t position)
{
	return *byte_at(position);
}

/* Reads the name, steps to the parent, and returns the name's length. The root's is 0. */
INLINE uint64_t take_name(struct cgroup_walk *walk)
{
	long size = probe_read_kernel_str(at(walk->name), LONGEST_CGROUP_NAME + 1,
					  cgroup_name(walk->cgroup));

	walk->cgroup = cgroup_parent(walk->cgroup);
	return size > 0 && walk->cgroup ? size - 1 : 0;
}

INLINE bool prepend_name(struct cgroup_walk *walk)
{
	uint64_t length = take_name(walk), result = walk->name + CGROUP_NAME_ROOM;

	if (!length)
		return false;
	walk->offset -= length + 1;
	if (walk->offset < string_size()) {
		*byte_at(result + walk->offset) = '/';
		probe_read_kernel(at(result + walk->offset + 1), at_most(length, string_size()),
				  (uint64_t)at(walk->name));
	}
	return true;
}

DEFINE_LOOP(prepend_names, struct cgroup_walk, prepend_name)

/* Returns how far below `offset` the path starts. */
INLINE uint64_t write_path(uint64_t work, uint64_t cgroup, uint64_t offset)
{
	struct cgroup_walk walk = { .cgroup = cgroup, .name = work, .offset = offset };

	prepend_names(&walk, DEEPEST_CGROUP);
	return offset - walk.offset;
}

/* As in d_path(), one climb measures the path and a second writes what fits. */
ROUTINE uint64_t d_cgrouppath(uint64_t work)
{
	uint64_t task = get_current_task(), result = work + CGROUP_NAME_ROOM;
	uint64_t cgroup = cgroup_of(task);

	if (!cgroup_parent(cgroup))
		cgroup = legacy_cgroup_of(task);

	uint64_t length = write_path(work, cgroup, UINT64_MAX);

	*byte_at(result) = '/';
	write_path(work, cgroup, length);
	return end_string(result, length ?: 1);
}

/* Returns whether to go on to the parent. */
ROUTINE uint64_t look_for_container(struct cgroup_walk *walk)
{
	if (!walk)
		return false;

	uint64_t length = take_name(walk), parent_name = walk->name + CGROUP_NAME_ROOM;
	uint64_t id = name_find_container_id(walk->name, length);

	if (id == walk->name) {
		probe_read_kernel_str(at(parent_name), sizeof("libpod_parent."),
				      cgroup_name(walk->cgroup));
		if (name_holds_podman_pods(parent_name))
			return true;
	}
	if (id)
		walk->found = end_string(id, CONTAINER_ID_LENGTH);
	return length && !id;
}

struct name_cursor {
	uint64_t next;
};

INLINE bool pass_stem_byte(struct name_cursor *cursor)
{
	uint8_t byte = name_byte(cursor->next);

	if (!byte || byte == '.')
		return false;
	cursor->next++;
	return true;
}

DEFINE_LOOP(pass_stem, struct name_cursor, pass_stem_byte)

ROUTINE uint64_t look_for_pod(struct cgroup_walk *walk)
{
	if (!walk || !take_name(walk))
		return false;

	struct name_cursor stem = { walk->name };

	pass_stem(&stem, LONGEST_CGROUP_NAME);

	uint64_t length = name_pod_uid_length(walk->name, stem.next - walk->name);
	uint64_t uid = stem.next - length;

	for (uint64_t dash = 8; length == POD_UID_LENGTH && dash <= 23; dash += 5)
		*byte_at(uid + dash) = '-';
	if (length)
		walk->found = end_string(uid, length);
	return !length;
}

DEFINE_LOOP(find_container, struct cgroup_walk, look_for_container)
DEFINE_LOOP(find_pod, struct cgroup_walk, look_for_pod)

/* The innermost counts. On a host with both versions, a runtime may use only the first. */
INLINE uint64_t find_in_cgroups(uint64_t work, void (*find)(struct cgroup_walk *, uint64_t))
{
	uint64_t task = get_current_task();
	struct cgroup_walk walk = { .cgroup = cgroup_of(task), .name = work };

	find(&walk, DEEPEST_CGROUP);
	if (!walk.found && (walk.cgroup = legacy_cgroup_of(task)))
		find(&walk, DEEPEST_CGROUP);
	return walk.found ?: end_string(work, 0);
}

ROUTINE uint64_t d_containerid(uint64_t work)
{
	return find_in_cgroups(work, find_container);
}

ROUTINE uint64_t d_poduid(uint64_t work)
{
	return find_in_cgroups(work, find_pod);
}
