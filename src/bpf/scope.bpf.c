/* A unit that is restarted gets a new cgroup at the same path, which then becomes the scope. */
#include "abi/scope.h"

#include "bpf/cgroup.h"

struct mkdir_arguments {
	uint64_t cgroup;
};

struct path_match {
	uint64_t cgroup;
	uint64_t name;     /* the kernel's address of the next byte of its name */
	uint64_t position; /* in scope_path.names */
	uint64_t is_equal;
};

INLINE const struct scope_path *scope_path(void)
{
	return (const struct scope_path *)MAP_DATA(scope_path);
}

INLINE uint8_t wanted_byte(uint64_t position)
{
	return scope_path()->names[position % SCOPE_NAMES_SIZE];
}

INLINE bool match_byte(struct path_match *match)
{
	uint8_t byte;

	if (probe_read_kernel(&byte, 1, match->name++) || byte != wanted_byte(match->position++))
		return false;
	if (byte)
		return true;
	match->cgroup = cgroup_parent(match->cgroup);
	match->name = cgroup_name(match->cgroup);
	if (wanted_byte(match->position))
		return true;
	match->is_equal = cgroup_id(match->cgroup) == scope_path()->top_id;
	return false;
}

DEFINE_LOOP(match_bytes, struct path_match, match_byte)

/* No thread can be in the cgroup yet. Each tree of version 1 has the same IDs over again. */
PER_CALL uint64_t scope_on_mkdir(const struct mkdir_arguments *arguments)
{
	uint64_t cgroup = arguments->cgroup;
	struct path_match match = { .cgroup = cgroup, .name = cgroup_name(cgroup) };

	if (int_at(word_at(cgroup + FIELD(cgroup, root)) + FIELD(cgroup_root, hierarchy_id)))
		return 0;
	match_bytes(&match, SCOPE_NAMES_SIZE);
	if (match.is_equal)
		ONCE(control()->scope_id) = cgroup_id(cgroup);
	return 0;
}
