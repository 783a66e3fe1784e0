#include "base/limits.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"

enum {
	AMPLE_STACK = 8 << 20, /* the usual limit, which the deepest script fits */
	LARGEST_STACK_FRAME = 1 << 20,
	HANDLER_STACK = 64 << 10,
	FEW_DESCRIPTORS = 64,
};

static rlim_t limit_on(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

/* The program's name lies at the top of the stack. */
static void on_bad_address(int signal, siginfo_t *info, UNUSED void *context)
{
	static const char message[] =
		"dowse: the limit on the stack's size is too low: raise it with ulimit -s\n";
	uintptr_t depth = getauxval(AT_EXECFN) - (uintptr_t)info->si_addr;

	if (info->si_code == SEGV_MAPERR && depth < limit_on(RLIMIT_STACK) + LARGEST_STACK_FRAME &&
	    write(STDERR_FILENO, message, sizeof(message) - 1) > 0)
		_exit(EXIT_FAILURE);
	raise(signal);
}

void explain_stack_overflow(void)
{
	static char handler_stack[HANDLER_STACK];
	struct sigaction action = { .sa_sigaction = on_bad_address,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND };

	if (limit_on(RLIMIT_STACK) < AMPLE_STACK &&
	    !sigaltstack(&(stack_t){ .ss_sp = handler_stack, .ss_size = HANDLER_STACK }, NULL))
		sigaction(SIGSEGV, &action, NULL);
}

bool proc_is_mounted(void)
{
	return !access("/proc/self", F_OK);
}

/* Either cause can show as something else, such as a missing symbol or kernel feature. */
struct error *explain_surroundings(struct error *error)
{
	if (!error || error->usage)
		return error;

	struct text text = { 0 };
	rlim_t descriptors = limit_on(RLIMIT_NOFILE);

	text_puts(&text, error->message);
	if (error->code == EMFILE || descriptors < FEW_DESCRIPTORS)
		text_printf(&text,
			    "\ndowse: only %ju files may be open at once: raise that limit with "
			    "ulimit -n",
			    (uintmax_t)descriptors);
	if (!proc_is_mounted())
		text_puts(&text, "\ndowse: /proc is not mounted, and tracing needs it: mount -t "
				 "proc proc /proc");
	free(error->message);
	error->message = text_take(&text);
	return error;
}
