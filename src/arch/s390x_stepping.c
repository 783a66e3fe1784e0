/*
 * s390x runs the instruction under a probe by single-stepping a copy of it. QEMU from 7.1 to at
 * least 10.0 steps a taken branch wrongly, and a probe on one then derails the program or the
 * kernel. So a child steps one first.
 */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"

enum {
	PSW_ADDRESS = 8, /* in the kernel's struct user */
};

extern const char trial_start[], trial_target[];

__asm__(".pushsection .text\n"
	".balign 4\n"
	"trial_start: cr %r0, %r0\n"
	"je trial_target\n"
	"nopr %r0\n"
	"trial_target: nopr %r0\n"
	".short 0\n"
	".popsection");

static bool step(pid_t child)
{
	int status;

	return !ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) && waitpid(child, &status, 0) > 0;
}

/* Where ptrace is forbidden nothing is learnt, and the processor is trusted. */
static bool goes_astray(pid_t child)
{
	int status;

	return waitpid(child, &status, WUNTRACED) > 0 &&
	       !ptrace(PTRACE_POKEUSER, child, (void *)PSW_ADDRESS, trial_start) && step(child) &&
	       step(child) &&
	       ptrace(PTRACE_PEEKUSER, child, (void *)PSW_ADDRESS, NULL) != (long)trial_target;
}

const char *host_branch_hazard(void)
{
	pid_t child = fork();

	if (child < 0)
		return NULL;
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		_exit(raise(SIGSTOP));
	}

	bool is_faulty = goes_astray(child);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return is_faulty ? "a branch, which this emulator cannot single-step" : NULL;
}
