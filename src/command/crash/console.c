/*
 * BPF cannot call printk(), and its own buffers die with a panic. But bpf_trace_printk() writes to
 * ftrace's buffer, and an oops can be told to write that to the console before it goes on to panic.
 */
#include "command/crash/console.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "probe/tracefs.h"

enum {
	LONGEST_VALUE = 256
};

static const char on[] = "1";

static struct error *read_setting(const struct console_setting *setting, struct text *value)
{
	char bytes[LONGEST_VALUE];
	ssize_t size = pread(setting->fd, bytes, sizeof(bytes), 0);

	if (size < 0)
		return error_system(errno, "cannot read %s", setting->name);
	text_append(value, bytes, size);
	value->length = strcspn(text_string(value), "*\n");
	return NULL;
}

static struct error *write_setting(const struct console_setting *setting, const char *value)
{
	if (pwrite(setting->fd, value, strlen(value), 0) < 0)
		return error_system(errno, "cannot set %s to %s", setting->name, value);
	return NULL;
}

static struct error *add_setting(struct console *console, const char *name, int folder,
				 const char *path)
{
	int fd = openat(folder, path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return error_system(errno, "cannot reach the console without %s", name);

	struct console_setting *setting = &console->settings[console->count++];

	*setting = (struct console_setting){ name, fd };
	return read_setting(setting, &setting->before);
}

struct error *console_open(struct console *console)
{
	AUTO_CLOSE int tracefs = -1;

	TRY(tracefs_mount(true, &tracefs));
	TRY(add_setting(console, "the sysctl kernel.ftrace_dump_on_oops", AT_FDCWD,
			"/proc/sys/kernel/ftrace_dump_on_oops"));
	TRY(add_setting(console, "ftrace's event bpf_trace_printk", tracefs,
			"events/bpf_trace/bpf_trace_printk/enable"));
	return add_setting(console, "ftrace's tracing_on", tracefs, "tracing_on");
}

/* Writes even settings that are already on: enabling an event also expands ftrace's buffer. */
struct error *console_arm(struct console *console)
{
	for (size_t i = 0; i < console->count; i++) {
		struct console_setting *setting = &console->settings[i];
		const char *before = text_string(&setting->before);

		TRY(write_setting(setting, on));
		if (!setting->is_changed && strcmp(before, on))
			notice("changed %s from %s to %s", setting->name, before, on);
		setting->is_changed = strcmp(before, on);
	}
	return NULL;
}

static struct error *restore(struct console_setting *setting)
{
	CLEANUP(text_free) struct text now = { 0 };
	const char *before = text_string(&setting->before);

	TRY(read_setting(setting, &now));
	if (!*before || !strcmp(text_string(&now), before))
		return NULL;
	TRY(write_setting(setting, before));
	notice("put %s back to %s", setting->name, before);
	return NULL;
}

void console_close(struct console *console)
{
	while (console->count) {
		struct console_setting *setting = &console->settings[--console->count];

		error_report(restore(setting));
		close(setting->fd);
		text_free(&setting->before);
	}
}
