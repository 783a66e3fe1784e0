#include "base/signals.h"

#include "base/macros.h"

static void add_unless_ignored(sigset_t *set, int signal)
{
	struct sigaction action;

	if (!sigaction(signal, NULL, &action) && action.sa_handler != SIG_IGN)
		sigaddset(set, signal);
}

sigset_t ending_signals(void)
{
	static const int others[] = { SIGHUP,  SIGQUIT, SIGUSR1, SIGUSR2, SIGVTALRM, SIGPROF,
				      SIGXCPU, SIGXFSZ, SIGIO,   SIGPWR,  SIGSTKFLT };
	sigset_t set;

	/* A shell ignores SIGINT in whatever it starts with &, yet `kill -INT` is meant to work. */
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		add_unless_ignored(&set, others[i]);
	for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
		add_unless_ignored(&set, signal);
	return set;
}

int ending_signal_pending(void)
{
	sigset_t ending = ending_signals(), pending;

	sigpending(&pending);
	for (int signal = 1; signal <= SIGRTMAX; signal++) {
		if (sigismember(&pending, signal) && sigismember(&ending, signal))
			return signal;
	}
	return 0;
}

bool signal_is_from_terminal(int signal)
{
	return signal == SIGINT || signal == SIGQUIT || signal == SIGHUP;
}
