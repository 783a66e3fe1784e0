#include "session/scope.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/duration.h"
#include "base/file.h"
#include "compile/bpf_image.h"
#include "probe/user_object.h"
#include "process/cgroup.h"

#define ONLY_ONE "give only one of -c, -p, --cgroup, --unit and --container"

enum {
	LONGEST_CONTROLLER_LIST = 4096
};

static const struct {
	const char *flag, *noun;
	struct error *(*find)(struct arena *arena, const char *name, struct cgroup *cgroup);
} kinds[] = {
	{ "--cgroup", "cgroup", cgroup_at_path },
	{ "--unit", "unit", cgroup_of_unit },
	{ "--container", "container", cgroup_of_container },
};

bool scope_has_flag(int flag)
{
	return flag == 'd' || (flag >= FLAG_CGROUP && flag <= FLAG_CONTAINER);
}

static struct error *parse_seconds(const char *text, uint64_t *nanoseconds)
{
	char *end;
	double seconds = strtod(text, &end);

	if ((*end && strcmp(end, "s")) || !(seconds >= 0.001 && seconds <= 1e9))
		return error_usage("-d takes a number of seconds, not '%s'", text);
	*nanoseconds = (uint64_t)(seconds * SECOND);
	return NULL;
}

struct error *scope_take_flag(struct session *session, int flag, const char *value)
{
	if (flag == 'd')
		return parse_seconds(value, &session->options.duration);
	if (session->scope_name && session->scope_flag != flag)
		return error_usage(ONLY_ONE);
	if (session->scope_name)
		notice("warning: only the last %s counts", kinds[flag - FLAG_CGROUP].flag);
	if (!*value && flag != FLAG_CGROUP)
		return error_usage("%s needs a name", kinds[flag - FLAG_CGROUP].flag);
	session->scope_flag = flag;
	session->scope_name = value;
	return NULL;
}

bool scope_names_processes(const struct session *session)
{
	return session->command || session->pid || session->scope_name;
}

static bool is_empty(const struct cgroup *cgroup)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_list pids = { 0 };

	cgroup_list_processes(cgroup, &arena, &pids);
	return !pids.count;
}

struct error *scope_find(struct session *session)
{
	struct arena *arena = &session->options.arena;

	if (!session->scope_name)
		return NULL;
	if (session->command || session->pid)
		return error_usage(ONLY_ONE);

	struct cgroup *cgroup = arena_alloc(arena, sizeof(*cgroup));
	size_t kind = session->scope_flag - FLAG_CGROUP;

	TRY(kinds[kind].find(arena, session->scope_name, cgroup));
	session->options.scope = cgroup;
	if (is_empty(cgroup))
		notice("the %s %s has no process now that Dowse can see", kinds[kind].noun,
		       session->scope_name);
	return NULL;
}

static void hold_root(struct catalog *catalog, pid_t pid, struct map *by_mount)
{
	AUTO_PROCESS struct process *process = NULL;
	struct statx root;

	error_free(process_open(pid, &process));
	if (!process || process->root < 0 ||
	    statx(process->root, "", AT_EMPTY_PATH, STATX_MNT_ID, &root))
		return;

	void **holder = map_slot(by_mount, &root.stx_mnt_id, sizeof(root.stx_mnt_id));

	if (*holder)
		return;
	*holder = process;
	process_hold_tmp(process);
	user_objects_add_process(catalog, process);
}

void scope_hold_roots(const struct session *session)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	CLEANUP(map_free) struct map by_mount = { 0 };
	pid_list pids = { 0 };

	cgroup_list_processes(session->options.scope, &arena, &pids);
	vec_for_each(pid, &pids)
		hold_root(session->catalog, *pid, &by_mount);
}

#define BY_THREAD                                                                             \
	"count for the thread that is on the CPU, even where they fire in an interrupt or a " \
	"kernel thread on behalf of another"
#define BY_SOCKET "count only for packets that the kernel has already matched to a socket"
#define BY_SERVER "fire in the kernel's NFS server, and count only for its cgroup"
#define BY_WRITER                                                                             \
	"leave out what kernel threads write back, as the cgroup lacks the io or the memory " \
	"controller"

static const struct caveat {
	struct probe_name pattern;
	const char *text;
	bool is_of_writeback;
} caveats[] = {
	{ { "*fbt", "", "", "" }, BY_THREAD },
	{ { "kinst", "", "", "" }, BY_THREAD },
	{ { "rawtp", "", "", "" }, BY_THREAD },
	{ { "sdt", "", "", "" }, BY_THREAD },
	{ { "lockstat", "", "", "" }, BY_THREAD },
	{ { "ip", "", "", "receive" }, BY_SOCKET },
	{ { "tcp", "", "", "accept-refused" }, BY_SOCKET },
	{ { "mib", "", "", "ipIfStatsHCInDelivers" }, BY_SOCKET },
	{ { "mib", "", "", "tcpOutRsts" }, BY_SOCKET },
	{ { "nfsv[34]", "", "", "" }, BY_SERVER },
	{ { "io", "", "", "[sd]*" }, BY_WRITER, true },
	{ { "vminfo", "", "", "*pgout" }, BY_WRITER, true },
};

static const struct probe *find_enabled(const struct session *session,
					const struct probe_name *pattern)
{
	vec_for_each(clause, &session->program->clauses) {
		if (!scope_filters_clause(&session->options, *clause))
			continue;
		vec_for_each(probe, &(*clause)->probes) {
			if (probe_name_matches(pattern, &(*probe)->name))
				return *probe;
		}
	}
	return NULL;
}

static bool owns_its_writeback(const struct cgroup *cgroup)
{
	CLEANUP(text_free) struct text controllers = { 0 };
	AUTO_FREE char *path = xasprintf("%s/cgroup.controllers", cgroup->directory);

	error_free(file_read(path, LONGEST_CONTROLLER_LIST, &controllers));
	return strstr(text_string(&controllers), "io memory");
}

static void warn_of(const struct session *session, const struct caveat *caveat)
{
	const struct probe *probe = find_enabled(session, &caveat->pattern);

	if (probe && !(caveat->is_of_writeback && owns_its_writeback(session->options.scope)))
		notice("with %s, %s probes such as %s %s",
		       kinds[session->scope_flag - FLAG_CGROUP].flag, probe->name.provider,
		       *probe->name.function ? probe->name.function : probe->name.name,
		       caveat->text);
}

void scope_warn_of_probes(const struct session *session, bool are_users_choice)
{
	for (size_t i = 0; session->options.scope && i < ARRAY_SIZE(caveats); i++) {
		if (are_users_choice || caveats[i].is_of_writeback)
			warn_of(session, &caveats[i]);
	}
}
