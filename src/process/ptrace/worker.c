#include "process/ptrace/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/signals.h"

enum {
	MOST_BACKLOG_MIB = 256,
	RELAY_PERIOD_NS = 20000000,
	CHUNK_SIZE = 64 * 1024,
	MESSAGE_SIZE = 1024,
};

/* In shared memory. */
struct worker_result {
	uint64_t result;
	char error[MESSAGE_SIZE];
};

struct worker {
	pid_t pid;
	int output;
	off_t relayed;
	struct worker_result *outcome;
};

static void become_worker(const struct worker *worker, const char *name, pid_t parent)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (setsid() < 0 || prctl(PR_SET_NAME, name) || prctl(PR_SET_PDEATHSIG, SIGTERM) ||
	    getppid() != parent || dup2(worker->output, STDOUT_FILENO) < 0)
		_exit(EXIT_FAILURE);
}

static _Noreturn void report_and_exit(struct worker_result *outcome, const struct error *error)
{
	if (error)
		snprintf(outcome->error, sizeof(outcome->error), "%s", error->message);
	_exit(fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* Passes on what there is by now. Returns 0 or an errno. */
static int relay(struct worker *worker)
{
	char chunk[CHUNK_SIZE];
	struct stat status;
	int code = fstat(worker->output, &status) ? errno : 0;

	while (!code && worker->relayed < status.st_size) {
		ssize_t size = pread(worker->output, chunk, sizeof(chunk), worker->relayed);

		if (size < 0)
			return errno;
		code = file_write_all(STDOUT_FILENO, chunk, size);
		worker->relayed += size;
		fallocate(worker->output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  worker->relayed);
	}
	return code;
}

static struct error *supervise(struct worker *worker, const char *name, const sigset_t *awaited)
{
	int status = 0, code = 0;

	for (bool has_ended = false; !has_ended;) {
		int arrived = sigtimedwait(awaited, NULL, &(struct timespec){ 0, RELAY_PERIOD_NS });

		if (code || (arrived > 0 && arrived != SIGCHLD))
			kill(worker->pid, SIGTERM);
		has_ended = waitpid(worker->pid, &status, WNOHANG);
		code = code ?: relay(worker);
	}
	if (code)
		return error_system(code, "cannot write all of the output");
	if (status)
		return error_new("%s has failed: %s", name,
				 WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
						     : "it could not start, or could not write");
	return *worker->outcome->error ? error_new("%s", worker->outcome->error) : NULL;
}

static void block_awaited_signals(sigset_t *awaited, sigset_t *old_mask)
{
	*awaited = ending_signals();
	sigaddset(awaited, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, awaited, old_mask);
}

struct error *worker_run(const char *name, worker_fn *work, void *context, uint64_t *result)
{
	AUTO_CLOSE int output = memfd_create(name, MFD_CLOEXEC);
	struct worker worker = { .output = output };
	pid_t parent = getpid();
	sigset_t awaited, old_mask;

	if (output < 0 ||
	    (worker.outcome = mmap(NULL, sizeof(struct worker_result), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0)) == MAP_FAILED)
		return error_system(errno, "cannot start %s", name);
	block_awaited_signals(&awaited, &old_mask);
	fflush(stdout);
	worker.pid = fork();
	if (!worker.pid) {
		become_worker(&worker, name, parent);
		report_and_exit(worker.outcome, work(context, &worker.outcome->result));
	}

	struct error *error = worker.pid < 0 ? error_system(errno, "cannot start %s", name)
					     : supervise(&worker, name, &awaited);

	*result = worker.outcome->result;
	munmap(worker.outcome, sizeof(struct worker_result));
	sigprocmask(SIG_SETMASK, &old_mask, NULL);
	return error;
}

struct error *worker_check_backlog(void)
{
	struct stat status;

	if (!fstat(STDOUT_FILENO, &status) &&
	    status.st_blocks * S_BLKSIZE >> 20 >= MOST_BACKLOG_MIB)
		return error_new("stopped early, since %d MiB of output were waiting to be read",
				 MOST_BACKLOG_MIB);
	return NULL;
}
