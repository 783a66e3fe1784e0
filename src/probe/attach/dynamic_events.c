#include "probe/attach/dynamic_events.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/thread.h"
#include "probe/tracefs.h"

enum {
	RETRY_NANOSECONDS = 50000000,
	MOST_RETRIES = 12000, /* a killed Dowse may take minutes to close its descriptors */
};

struct dynamic_events {
	int root, commands;
	int lifeline; /* the sweeper waits for this to be closed; -1 until there is one */
	const char *group, *remove_group;
	unsigned named;
};

/* Returns 0 or an errno. */
static int command(int commands, const char *line)
{
	return write(commands, line, strlen(line)) < 0 ? errno : 0;
}

static void destroy_events(void *value)
{
	struct dynamic_events *events = value;

	if (events->named)
		command(events->commands, events->remove_group);
	close_at(&events->lifeline);
	close(events->commands);
	close(events->root);
}

static struct dynamic_events *events_of(struct catalog *catalog)
{
	return catalog_state(catalog, destroy_events)->value;
}

/* It must keep none of Dowse's other descriptors, which are probes, leases and pipes. */
static void close_all_but(unsigned one, unsigned other)
{
	unsigned low = MIN(one, other), high = MAX(one, other);

	if (low)
		syscall(SYS_close_range, 0, low - 1, 0);
	syscall(SYS_close_range, low + 1, high - 1, 0);
	syscall(SYS_close_range, high + 1, ~0U, 0);
}

/* Runs after a fork() among threads, so it may not allocate. */
static void sweep_after_dowse(const struct dynamic_events *events, int lifeline)
{
	prctl(PR_SET_NAME, "dowse-sweeper");
	TEMP_FAILURE_RETRY(read(lifeline, &(char){ 0 }, 1));
	for (int retries = 0;
	     retries < MOST_RETRIES && command(events->commands, events->remove_group) == EBUSY;
	     retries++)
		nanosleep(&(struct timespec){ .tv_nsec = RETRY_NANOSECONDS }, NULL);
}

/* The sweeper is a grandchild in a session of its own, so what ends Dowse's job spares it. */
static _Noreturn void detach_sweeper(const struct dynamic_events *events, int lifeline)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	close_all_but(events->commands, lifeline);
	setsid();

	pid_t sweeper = chdir("/") ? -1 : fork();

	if (!sweeper)
		sweep_after_dowse(events, lifeline);
	_exit(sweeper < 0 ? errno : 0);
}

/* Returns 0 or an errno. */
static int start_sweeper(struct dynamic_events *events)
{
	int ends[2], status = 0;

	if (pipe2(ends, O_CLOEXEC))
		return errno;

	pid_t child = fork();

	if (!child)
		detach_sweeper(events, ends[0]);

	int code = child < 0 ? errno : 0;

	if (!code && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child)
		code = WEXITSTATUS(status);
	close(ends[0]);
	if (code)
		close(ends[1]);
	else
		events->lifeline = ends[1];
	return code;
}

struct error *dynamic_events_open(struct catalog *catalog)
{
	int root = -1;

	if (events_of(catalog))
		return NULL;
	error_free(tracefs_mount(true, &root));
	if (root < 0)
		return error_new("that needs tracefs, and so root or CAP_SYS_ADMIN");

	/* O_TRUNC would remove everybody's events. */
	int commands = openat(root, "dynamic_events", O_WRONLY | O_APPEND | O_CLOEXEC);

	if (commands < 0) {
		struct error *error = error_system(errno, "cannot open dynamic_events in tracefs");

		close(root);
		return error;
	}

	/* A pid alone could be that of a Dowse in another namespace. */
	const char *group =
		arena_printf(&catalog->arena, "dowse_%d_%" PRIx64, getpid(), monotonic_time());
	struct catalog_state *state = catalog_state(catalog, destroy_events);

	state->value = ARENA_NEW(&catalog->arena, struct dynamic_events, root, commands, -1, group,
				 arena_printf(&catalog->arena, "-:%s/\n", group));
	state->destroy = destroy_events;
	return NULL;
}

unsigned dynamic_events_name(struct catalog *catalog)
{
	return events_of(catalog)->named++;
}

static int define(struct dynamic_events *events, const char *line)
{
	return (events->lifeline < 0 ? start_sweeper(events) : 0)
		       ?: command(events->commands, line);
}

/* The file may be deleted, or in another mount namespace, so it is named by our descriptor. */
int dynamic_events_add_uprobe(struct catalog *catalog, unsigned event,
			      const struct uprobe_place *place, uint64_t argument)
{
	struct dynamic_events *events = events_of(catalog);
	AUTO_FREE char *line = xasprintf("p:%s/e%u /proc/self/fd/%d:0x%" PRIx64 "(0x%" PRIx64
					 ") cookie=\\%" PRIu64 "\n",
					 events->group, event, place->object->file->fd,
					 place->offset, place->semaphore, argument);

	return define(events, line);
}

/* A symbol's name comes from a file, and must not end the line or add arguments to it. */
int dynamic_events_add_kprobe(struct catalog *catalog, unsigned event, const char *place,
			      bool returns)
{
	struct dynamic_events *events = events_of(catalog);
	AUTO_FREE char *line =
		xasprintf("%c:%s/e%u %s\n", returns ? 'r' : 'p', events->group, event, place);

	return strpbrk(place, " \t\n\v\f\r#/%") ? EINVAL : define(events, line);
}

int dynamic_events_id(struct catalog *catalog, unsigned event, uint64_t *id)
{
	const struct dynamic_events *events = events_of(catalog);
	AUTO_FREE char *path =
		xasprintf("/proc/self/fd/%d/events/%s/e%u/id", events->root, events->group, event);
	CLEANUP(text_free) struct text number = { 0 };
	struct error *error = file_read(path, 64, &number);
	int code = error ? error->code : 0;

	error_free(error);
	*id = strtoull(text_string(&number), NULL, 10);
	return code;
}

void dynamic_events_remove(struct catalog *catalog, unsigned event)
{
	const struct dynamic_events *events = events_of(catalog);
	AUTO_FREE char *line = xasprintf("-:%s/e%u\n", events->group, event);

	command(events->commands, line);
}
