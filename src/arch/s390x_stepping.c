/*
 * s390x runs the instruction under a probe by single-stepping a copy of it. QEMU 7.2 and
 * 10.0 step some taken branches wrongly, and a probe on one then derails the program or the
 * kernel. So a child steps one of each kind first.
 */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"

enum {
	PSW_ADDRESS = 8, /* in the kernel's struct user */
};

/* Two instructions, of which the second branches to the target. */
#define TRIAL(name, first, branch)                                                   \
	extern const char name##_start[], name##_target[];                           \
	__asm__(".pushsection .text; .balign 2; " #name "_start: " first "; " branch \
		"; nopr %r0; " #name "_target: 1: nopr %r0; .short 0; .popsection")

TRIAL(conditional, "cr %r0, %r0", "je 1f");
TRIAL(direct, "nopr %r0", "j 1f");
TRIAL(indirect, "larl %r1, 1f", "br %r1");

static bool step(pid_t child)
{
	int status;

	return !ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) && waitpid(child, &status, 0) > 0;
}

/* Where ptrace is forbidden nothing is learnt, and the processor is trusted. */
static bool is_stepped_wrongly(pid_t child, const char *start, const char *target)
{
	return !ptrace(PTRACE_POKEUSER, child, (void *)PSW_ADDRESS, start) && step(child) &&
	       step(child) &&
	       ptrace(PTRACE_PEEKUSER, child, (void *)PSW_ADDRESS, NULL) != (long)target;
}

struct emulator_quirks host_emulator_quirks(void)
{
	struct emulator_quirks kinds = { 0 };
	pid_t child = fork();

	if (child < 0)
		return kinds;
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		_exit(raise(SIGSTOP));
	}
	waitpid(child, NULL, WUNTRACED);
	kinds.conditional = is_stepped_wrongly(child, conditional_start, conditional_target);
	kinds.direct = is_stepped_wrongly(child, direct_start, direct_target);
	kinds.indirect = is_stepped_wrongly(child, indirect_start, indirect_target);
	/* Only QEMU 7.2 fails `indirect`; it also hangs on out-of-line data references. */
	kinds.references = kinds.indirect;
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return kinds;
}
