/* How the commands that Dowse started are ended, when the run ends before they do. */
#pragma once

#include "process/target.h"

/*
 * Gives them a moment to answer Ctrl-C, if that ended the run; then SIGTERM and another moment; and
 * then SIGKILL. A signal on the descriptor cuts the waiting short. Restores the terminal
 * afterwards.
 */
void dismiss_commands(struct target *targets, int signals);
