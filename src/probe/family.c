#include "probe/family.h"

#include <errno.h>
#include <sys/mman.h>

#include "probe/attach/inherited_uprobe.h"
#include "probe/attach/uprobe.h"
#include "probe/attach/write_guard.h"

enum {
	/* The kernel compares each uprobe that tracefs defines with all the others. */
	MOST_INHERITED = 20000,
	MOST_SCANS = 8,
};

struct family_mechanism {
	const struct mechanism *ordinary, *adopted;
};

static void destroy_family(void *value)
{
	struct family *family = value;

	if (family->map)
		munmap(family->map, sizeof(*family->map));
}

struct family *family_of(struct catalog *catalog)
{
	struct catalog_state *state = catalog_state(catalog, destroy_family);

	if (!state->value)
		state->value = ARENA_NEW(&catalog->arena, struct family, catalog);
	state->destroy = destroy_family;
	return state->value;
}

static void warn_of_stranger(struct family *family, pid_t pid)
{
	vec_for_each(known, &family->strangers) {
		if (*known == pid)
			return;
	}
	vec_push_in(&family->catalog->arena, &family->strangers, pid);
	notice("warning: only pid %d is followed, so the probes of pid %d miss its children",
	       family->root, pid);
}

static bool is_root(struct family *family, pid_t pid)
{
	if (!family->root) {
		AUTO_PROCESS struct process *root = NULL;

		family->root = family->catalog->target ?: pid;
		error_free(process_open(family->root, &root));
		family->is_leaderless = root && process_is_leaderless(root);
	}
	if (pid != family->root && family->catalog->options->follow)
		warn_of_stranger(family, pid);
	return pid == family->root;
}

/* Strangers are made to take traps only by a kernel that has no other way. */
static enum family_method choose_method(struct family *family)
{
	if (!inherited_uprobes_exist(family->catalog))
		return FAMILY_FILTERS;

	struct error *refusal = inherited_uprobes_open(family->catalog);

	if (!refusal)
		return FAMILY_INHERITS;
	family->shortfall = arena_strdup(&family->catalog->arena, refusal->message);
	error_free(refusal);
	return FAMILY_REFUSED;
}

bool family_follows(struct catalog *catalog, pid_t pid)
{
	return catalog->options->follow && is_root(family_of(catalog), pid);
}

bool family_leaves_out_children(struct catalog *catalog)
{
	bool is_watched = false;

	vec_for_each(watched, user_objects_watched(catalog))
		is_watched |= watched->pid == catalog->target;
	return catalog->target &&
	       (family_of(catalog)->unfollowed.count || (is_watched && !catalog->options->follow));
}

static bool takes_site(struct family *family)
{
	if (!family->catalog->options->follow && !family->is_leaderless)
		return false;
	if (family->method == FAMILY_UNDECIDED)
		family->method = choose_method(family);
	if (family->method != FAMILY_INHERITS || family->sites++ < MOST_INHERITED)
		return family->method != FAMILY_REFUSED;
	if (!family->shortfall)
		family->shortfall =
			arena_printf(&family->catalog->arena,
				     "at most %d instructions can be followed", MOST_INHERITED);
	return false;
}

static const struct mechanism *adopt_mechanism(struct family *family,
					       const struct mechanism *ordinary)
{
	struct arena *arena = &family->catalog->arena;

	vec_for_each(known, &family->mechanisms) {
		if (known->ordinary == ordinary)
			return known->adopted;
	}

	struct mechanism *adopted = arena_copy(arena, ordinary, sizeof(*ordinary));

	if (family->method == FAMILY_INHERITS)
		inherited_uprobes_adopt(adopted);
	else
		adopted->filter = "family_has_current";
	vec_push_in(arena, &family->mechanisms, { ordinary, adopted });
	return adopted;
}

/* The dynamic linker's probe fires only as a library is loaded. */
static void warn_of_traps(struct family *family, const struct user_object *object)
{
	if (family->has_warned_of_traps || family->catalog->options->quiet || object->is_loader ||
	    !strstr(object->name, ".so"))
		return;
	family->has_warned_of_traps = true;
	notice("on this kernel, following pid %d slows the probed functions of %s in every process",
	       family->root, object->name);
}

static void note_unfollowed(struct family *family, const struct user_object *object)
{
	vec_for_each(known, &family->unfollowed) {
		if (known->object == object)
			return;
	}
	vec_push_in(&family->catalog->arena, &family->unfollowed, { object });
}

void family_adopt(struct catalog *catalog, struct uprobe_place *place, struct site *site)
{
	struct family *family = family_of(catalog);

	if (!place->pid || !is_root(family, place->pid))
		return;
	site->is_of_target_alone = place->pid == catalog->target && !catalog->options->follow;
	if (!takes_site(family)) {
		note_unfollowed(family, place->object);
		return;
	}
	if (family->method == FAMILY_FILTERS)
		warn_of_traps(family, place->object);
	family->is_in_use = true;
	site->mechanism = adopt_mechanism(family, site->mechanism);
	place->family = family;
	place->pid = 0;
}

/* /proc knows nothing of a descendant whose parent has died. */
static void list_from_proc(const struct family *family, struct arena *arena, pid_list *pids)
{
	const struct process *root = user_process(family->catalog, family->root);

	if (family->catalog->options->follow && !(root && root->is_held))
		process_list_tree(family->root, arena, pids);
	else
		vec_push_in(arena, pids, family->root);
}

bool family_has(const struct family *family, pid_t pid)
{
	return __atomic_load_n(&family->map->members[MEMBER_WORD(pid)], __ATOMIC_RELAXED) &
	       MEMBER_BIT(pid);
}

void family_list(const struct family *family, struct arena *arena, pid_list *pids)
{
	pid_list all = { 0 };

	if (!family->map) {
		list_from_proc(family, arena, pids);
		return;
	}
	process_list(arena, &all);
	vec_for_each(pid, &all) {
		if (family_has(family, *pid))
			vec_push_in(arena, pids, *pid);
	}
}

/* Returns whether any was new, and so may have forked unnoticed. */
static bool enter_members(struct family *family)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_list pids = { 0 };
	bool has_new = false;

	list_from_proc(family, &arena, &pids);
	vec_for_each(pid, &pids)
		has_new |= !(__atomic_fetch_or(&family->map->members[MEMBER_WORD(*pid)],
					       MEMBER_BIT(*pid), __ATOMIC_SEQ_CST) &
			     MEMBER_BIT(*pid));
	return has_new;
}

struct error *family_share(struct family *family, int map_fd)
{
	void *map = mmap(NULL, sizeof(*family->map), PROT_READ | PROT_WRITE, MAP_SHARED, map_fd, 0);

	if (map == MAP_FAILED)
		return error_system(errno, "cannot map the list of followed processes");
	family->map = map;
	for (int scans = 0; scans < MOST_SCANS && enter_members(family); scans++)
		continue;
	return NULL;
}

static bool is_among(const struct user_object *object, const process_file_list *files)
{
	vec_for_each(file, files) {
		if (file->inode == object->inode && user_object_is_file(object, file))
			return true;
	}
	return false;
}

bool family_note_breakpoints(struct family *family)
{
	struct process *root = user_process(family->catalog, family->root);
	bool has_only_grown;

	if (!root || family->is_leaderless || !family->unfollowed.count)
		return true;

	const process_file_list *files = user_files_mapped(family->catalog, root, &has_only_grown);

	if (process_is_leaderless(root))
		return false;
	vec_for_each(file, &family->unfollowed) {
		if (!has_only_grown || !file->has_breakpoints)
			file->has_breakpoints = is_among(file->object, files);
	}
	return true;
}

bool family_outlive_leader(struct family *family)
{
	family->is_leaderless = true;
	if (family->method == FAMILY_UNDECIDED)
		family->method = choose_method(family);
	return !family->shortfall;
}

/* From Linux 6.12, the breakpoints that are in place go on firing. */
bool family_drop_dead_probes(struct family *family)
{
	bool keeps_breakpoints = family->method == FAMILY_INHERITS, was_in_use = false;
	size_t kept = 0;

	if (!family->is_leaderless || family->shortfall)
		return false;
	vec_for_each(file, &family->unfollowed) {
		bool is_mapped = user_object_is_mapped(family->catalog, file->object, family->root);

		if (is_mapped && file->has_breakpoints && keeps_breakpoints) {
			family->unfollowed.items[kept++] = *file;
			continue;
		}
		write_guard_disarm(file->object->guard);
		was_in_use |= is_mapped && !keeps_breakpoints;
	}
	family->unfollowed.count = kept;
	return was_in_use;
}
