/* A command is held at its ptrace exec stop, before its loader runs. Releasing it detaches. */
#include "process/target.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/vec.h"

enum {
	STATUS_NOT_EXECUTED = 127,
};

/* What the child reports to its parent if it fails to exec the command. */
struct launch_failure {
	bool in_ptrace;
	int code;
};

static const char blanks[] = " \t\n\r";

/* Quotes and backslashes work as in the shell; nothing is expanded. */
static struct error *read_word(const char **at, struct text *word)
{
	char quote = 0;
	const char *next = *at;

	for (; *next && (quote || !strchr(blanks, *next)); next++) {
		if (*next == quote)
			quote = 0;
		else if (!quote && (*next == '\'' || *next == '"'))
			quote = *next;
		else if (*next == '\\' && next[1] &&
			 (!quote || (quote == '"' && strchr("\"\\$`", next[1]))))
			text_putc(word, *++next);
		else
			text_putc(word, *next);
	}
	*at = next;
	return quote ? error_usage("the command has no closing %c", quote) : NULL;
}

static struct error *split_command(struct arena *arena, const char *command, char ***argv)
{
	VEC(char *) words = { 0 };

	while (*(command += strspn(command, blanks))) {
		CLEANUP(text_free) struct text word = { 0 };

		TRY(read_word(&command, &word));
		vec_push_in(arena, &words, arena_strdup(arena, text_string(&word)));
	}
	if (!words.count)
		return error_usage("the command is empty");
	vec_push_in(arena, &words, NULL);
	*argv = words.items;
	return NULL;
}

static _Noreturn void become_command(const struct target *target, int report_fd, pid_t parent)
{
	struct launch_failure failure = { 0 };
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	setrlimit(RLIMIT_NOFILE, &target->descriptors);
	/* However Dowse ends, the command does too, even if a probe holds it stopped just then. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(STATUS_NOT_EXECUTED);
	failure.in_ptrace = ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0;
	if (!failure.in_ptrace)
		execvp(target->argv[0], target->argv);
	failure.code = errno;
	_exit(file_write_all(report_fd, &failure, sizeof(failure)) ?: STATUS_NOT_EXECUTED);
}

static void wait_for(struct target *target)
{
	while (waitpid(target->pid, &target->wait_status, 0) < 0 && errno == EINTR)
		continue;
	target->ended = !WIFSTOPPED(target->wait_status);
}

/* Passes on any signal that comes before the trap. */
static void wait_for_exec(struct target *target)
{
	for (wait_for(target); !target->ended; wait_for(target)) {
		long signal = WSTOPSIG(target->wait_status);

		if (signal == SIGTRAP)
			break;
		ptrace(PTRACE_CONT, target->pid, NULL, (void *)signal);
	}
}

static struct error *explain_early_end(const char *program, int report_fd)
{
	struct launch_failure failure;

	if (read(report_fd, &failure, sizeof(failure)) != sizeof(failure))
		return error_new("'%s' ended before its first instruction", program);
	if (failure.in_ptrace)
		return error_system(failure.code,
				    "cannot hold '%s' with ptrace; start it yourself and use -p",
				    program);
	return error_system(failure.code, "failed to execute '%s'", program);
}

static struct error *launch(struct target *target)
{
	char **argv = target->argv;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return error_system(errno, "cannot make a pipe");

	AUTO_CLOSE int from_child = ends[0];
	AUTO_CLOSE int to_parent = ends[1];
	pid_t parent = getpid();

	/* If SIGCHLD were inherited as ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	target->pid = fork();
	if (target->pid < 0)
		return error_system(errno, "cannot start '%s'", argv[0]);
	if (target->pid == 0)
		become_command(target, to_parent, parent);
	target->started = true;
	wait_for_exec(target);
	if (target->ended)
		return explain_early_end(argv[0], from_child);
	target->held = true;
	/* If Dowse is killed now, the command must neither stay stopped nor run untraced. */
	if (ptrace(PTRACE_SETOPTIONS, target->pid, NULL, (void *)PTRACE_O_EXITKILL))
		return error_system(errno, "cannot hold '%s'", argv[0]);
	return NULL;
}

static struct error *open_pidfd(struct target *target)
{
	target->pidfd = (int)syscall(SYS_pidfd_open, target->pid, 0);
	if (target->pidfd >= 0)
		return NULL;
	if (errno == EINVAL || errno == ENOENT)
		return error_new("failed to grab pid %d: it names a thread, not a process",
				 target->pid);
	return error_system(errno, "failed to grab pid %d", target->pid);
}

static struct target *target_new(pid_t pid)
{
	struct target *target = xcalloc(1, sizeof(*target));

	*target = (struct target){ .pid = pid, .pidfd = -1 };
	return target;
}

static struct error *start(const char *command, struct rlimit descriptors, struct target **target)
{
	CLEANUP(target_destroy_at) struct target *started = target_new(0);

	started->command = arena_strdup(&started->arena, command);
	started->descriptors = descriptors;
	TRY(split_command(&started->arena, command, &started->argv));
	started->terminal = terminal_save();
	TRY(launch(started));
	TRY(open_pidfd(started));
	TRY(process_open(started->pid, &started->process));
	started->process->is_started = started->process->is_held = true;
	*target = TAKE(started);
	return NULL;
}

struct error *target_start(const char *command, struct target **target)
{
	struct rlimit descriptors;

	getrlimit(RLIMIT_NOFILE, &descriptors);
	return start(command, descriptors, target);
}

struct error *target_start_again(struct target *first)
{
	return start(first->command, first->descriptors, &target_last(first)->next);
}

struct target *target_last(struct target *first)
{
	while (first->next)
		first = first->next;
	return first;
}

struct error *target_grab(pid_t pid, struct target **target)
{
	CLEANUP(target_destroy_at) struct target *grabbed = target_new(pid);

	TRY(open_pidfd(grabbed));
	TRY(process_open(pid, &grabbed->process));
	*target = TAKE(grabbed);
	return NULL;
}

struct error *target_release(struct target *target)
{
	if (!target->held)
		return NULL;
	target->held = target->process->is_held = false;
	/* ESRCH: it was killed meanwhile, which its pidfd will show. */
	if (ptrace(PTRACE_DETACH, target->pid, NULL, NULL) && errno != ESRCH)
		return error_system(errno, "cannot let pid %d run", target->pid);
	return NULL;
}

void target_reap(struct target *target)
{
	if (target->started && !target->ended)
		wait_for(target);
	target->ended = true;
}

void target_destroy(struct target *target)
{
	if (!target)
		return;
	if (target->started && !target->ended) {
		kill(target->pid, SIGKILL);
		target_reap(target);
	}
	target_destroy(target->next);
	close_at(&target->pidfd);
	process_unref(target->process);
	arena_free(&target->arena);
	free(target);
}
