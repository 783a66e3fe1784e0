/* The settings under which an oops writes what BPF has printed to the kernel's console. */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum {
	CONSOLE_SETTINGS = 3
};

/* A zeroed one has changed nothing. */
struct console {
	struct console_setting {
		const char *name;
		int fd;
		struct text before;
		bool is_changed;
	} settings[CONSOLE_SETTINGS];
	size_t count;
};

/* Notes the present values. It must come before loading a program, which changes one of them. */
MUST_USE struct error *console_open(struct console *console);

/* Names on standard error each setting that it changes. An oops stops ftrace, so call it again. */
MUST_USE struct error *console_arm(struct console *console);

/* Puts the settings back. */
void console_close(struct console *console);
