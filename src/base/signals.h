/* The signals that end a run in good order. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/*
 * Every signal that would end Dowse and can be blocked, but for those that report its own faults,
 * those that it was told to ignore, as by nohup, and SIGALRM, which times its writes.
 */
sigset_t ending_signals(void);

/* Returns an ending signal that is blocked and pending, or 0. */
int ending_signal_pending(void);

/* Whether a terminal sends the signal, to each process of the job. */
bool signal_is_from_terminal(int signal);
