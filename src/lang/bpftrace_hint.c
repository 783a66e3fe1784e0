#include "lang/bpftrace_hint.h"

#include "base/text.h"

enum {
	MOST_FIELDS = 4
};

/*
 * A pattern is bpftrace's fields, each a word, several words between bars, or * for anything. In
 * D's spelling, \\N stands for field number N. The first row that fits is taken.
 */
static const struct {
	const char *pattern[MOST_FIELDS], *spelling;
} probes[] = {
	{ { "kprobe|k|kfunc|fentry|f", "*" }, "fbt::\\1:entry" },
	{ { "kprobe|k|kfunc|fentry|f", "*", "*" }, "fbt:\\1:\\2:entry" },
	{ { "kretprobe|kr|kretfunc|fexit|fr", "*" }, "fbt::\\1:return" },
	{ { "kretprobe|kr|kretfunc|fexit|fr", "*", "*" }, "fbt:\\1:\\2:return" },
	{ { "tracepoint|t", "raw_syscalls", "sys_enter" }, "syscall:::entry" },
	{ { "tracepoint|t", "raw_syscalls", "sys_exit" }, "syscall:::return" },
	{ { "tracepoint|t", "syscalls", "sys_enter_*" }, "syscall::\\2:entry" },
	{ { "tracepoint|t", "syscalls", "sys_exit_*" }, "syscall::\\2:return" },
	{ { "tracepoint|t", "*", "*" }, "sdt:\\1::\\2" },
	{ { "rawtracepoint|rt", "*" }, "rawtp:::\\1" },
	{ { "rawtracepoint|rt", "*", "*" }, "rawtp:::\\2" },
	{ { "uprobe|u", "*", "*" }, "uprobe:\\1:\\2:entry" },
	{ { "uretprobe|ur", "*", "*" }, "uprobe:\\1:\\2:return" },
	{ { "usdt|U", "*", "*" }, "*$target:::\\2" },
	{ { "usdt|U", "*", "*", "*" }, "\\2$target:::\\3" },
	{ { "profile|p", "hz|s|ms|us", "*" }, "profile-\\2\\1" },
	{ { "interval|i", "hz|s|ms|us", "*" }, "tick-\\2\\1" },
	{ { "profile|p", "*" }, "profile-\\1" },
	{ { "interval|i", "*" }, "tick-\\1" },
	{ { "software|s|hardware|h", "*", "*" }, "cpc:::\\1-all-\\2" },
};

const char *bpftrace_name_in_d(const char *name)
{
	static const char *const words[][2] = {
		{ "comm", "execname" },   { "curtask", "curthread" }, { "hist", "quantize" },
		{ "kstack", "stack" },    { "ksym", "sym" },          { "lhist", "lquantize" },
		{ "nsecs", "timestamp" }, { "probe", "probename" },   { "retval", "arg1" },
		{ "str", "copyinstr" },   { "zero", "clear" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcmp(name, words[i][0]))
			return words[i][1];
	return NULL;
}

/* What a * took, or else the whole field. NULL if the field does not fit. */
static const char *fit_field(const char *choices, const char *field)
{
	for (size_t length; *field; choices += length + 1) {
		length = strcspn(choices, "|");
		if (choices[length - 1] == '*' && !strncmp(field, choices, length - 1))
			return field + length - 1;
		if (length == strlen(field) && !strncmp(field, choices, length))
			return field;
		if (!choices[length])
			break;
	}
	return NULL;
}

static bool fit_row(const char *const pattern[MOST_FIELDS], char *description,
		    const char *fields[MOST_FIELDS])
{
	for (size_t i = 0; i < MOST_FIELDS && pattern[i]; i++) {
		fields[i] = description ? fit_field(pattern[i], strsep(&description, ":")) : NULL;
		if (!fields[i])
			return false;
	}
	return !description;
}

static const char *fill_in(struct arena *arena, const char *spelling, const char *const *fields)
{
	CLEANUP(text_free) struct text text = { 0 };

	for (; *spelling; spelling++) {
		if (*spelling == '\\')
			text_puts(&text, fields[*++spelling - '0']);
		else
			text_putc(&text, *spelling);
	}
	return arena_strdup(arena, text_string(&text));
}

void hint_bpftrace_probe(struct diagnostics *diagnostics, struct arena *arena,
			 struct source_loc loc)
{
	int length = diagnostics->error && loc.at ? (int)strcspn(loc.at, " \t\n,{") : 0;

	for (size_t i = 0; length && i < ARRAY_SIZE(probes); i++) {
		const char *fields[MOST_FIELDS] = { 0 };

		if (!fit_row(probes[i].pattern, arena_strndup(arena, loc.at, length), fields))
			continue;
		diagnose_context(diagnostics, (struct source_loc){ 0 },
				 "%.*s is how bpftrace names a probe; in D, write %s", length,
				 loc.at, fill_in(arena, probes[i].spelling, fields));
		return;
	}
}
