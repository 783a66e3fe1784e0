#include "process/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"

static int open_terminal(void)
{
	return open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

/* Modes without echo or line editing are those of another program, which will undo them itself. */
struct terminal_state terminal_save(void)
{
	AUTO_CLOSE int terminal = open_terminal();
	struct terminal_state state = { 0 };

	state.is_saved = terminal >= 0 && tcgetpgrp(terminal) == getpgrp() &&
			 !tcgetattr(terminal, &state.modes) && state.modes.c_lflag & ECHO &&
			 state.modes.c_lflag & ICANON;
	return state;
}

/* In `dowse | less`, the modes are the pager's. */
static bool may_be_in_use_by_pager(int terminal)
{
	struct stat output;
	struct termios modes;

	return !fstat(STDOUT_FILENO, &output) && S_ISFIFO(output.st_mode) &&
	       !tcgetattr(terminal, &modes) && !(modes.c_lflag & ICANON);
}

void terminal_restore(const struct terminal_state *state, pid_t command)
{
	AUTO_CLOSE int terminal = state->is_saved ? open_terminal() : -1;
	sigset_t in_background, old_mask;

	if (terminal < 0)
		return;
	sigemptyset(&in_background);
	sigaddset(&in_background, SIGTTOU);
	sigprocmask(SIG_BLOCK, &in_background, &old_mask);
	if (tcgetpgrp(terminal) == command)
		tcsetpgrp(terminal, getpgrp());
	if (tcgetpgrp(terminal) == getpgrp() && !may_be_in_use_by_pager(terminal))
		tcsetattr(terminal, TCSANOW, &state->modes);
	sigprocmask(SIG_SETMASK, &old_mask, NULL);
}
