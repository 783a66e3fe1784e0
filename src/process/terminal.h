/* Puts the terminal right after a command that was killed, as a shell would. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <termios.h>

struct terminal_state {
	bool is_saved;
	struct termios modes;
};

struct terminal_state terminal_save(void);

/* `command` has ended, perhaps with the terminal given to a process group of its own. */
void terminal_restore(const struct terminal_state *state, pid_t command);
