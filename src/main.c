#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "base/suggest.h"
#include "command/command.h"

enum {
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
};

static const struct command {
	const char *name;
	command_fn *run;
	const char *summary;
} commands[] = {
	{ "profile", command_profile, "find where the time goes, and draw a flame graph" },
	{ "symbolize", command_symbolize, "name the frames of a saved profile, from debug files" },
	{ "stack", command_stack, "show what each thread of a process is doing, or waiting for" },
	{ "truss", command_truss, "print the system calls of a process, without stopping it" },
	{ "run", command_run, "run a ready script, such as iosnoop or runqslower" },
	{ "btf", command_btf, "make BTF from DWARF; compare it, check it, or print it as C" },
	{ "crash", command_crash, "show the last branches before a process or the kernel crashes" },
	{ "cfi", command_cfi, "print how each function of a file finds its caller" },
	{ "why", command_why, "name the test that made a command or a function fail" },
	{ "calls", command_calls,
	  "print the tree of what a function calls, with times and results" },
	{ "step", command_step, "record a call, instruction by instruction" },
	{ "disasm", command_disasm, "list a function's instructions, as probes name them" },
	{ "layout", command_layout, "show the offsets, holes and cache lines of a struct" },
	{ "doctor", command_doctor,
	  "tell what works on this kernel, and what would mend the rest" },
	{ 0 },
};

static const char help[] =
	"usage: dowse [FLAG...] -n PROGRAM | -s FILE [ARGUMENT...]\n"
	"       dowse COMMAND [--help | ARGUMENT...]\n"
	"\n"
	"What to trace; each may be repeated:\n"
	"  -n PROGRAM     D text: [[[PROVIDER:]MODULE:]FUNCTION:]NAME [/PREDICATE/] [{ ACTIONS }]\n"
	"  -s FILE        D text in a file; ARGUMENTs become $1, $2, ...\n"
	"  -P, -m, -f     like -n, but a description ends with a provider, module or function\n"
	"  -i PROGRAM     like -n, but with a probe's ID\n"
	"\n"
	"Flags:\n"
	"  -c COMMAND     run a command as $target, and stop when it ends\n"
	"  -p PID         the same with a running process; of several, the first is $target\n"
	"  --cgroup PATH, --unit NAME, --container ID  fire only for the processes of that\n"
	"  -d SECONDS     stop after this long\n"
	"  -l             list the probes instead of enabling them; -v adds their arguments\n"
	"  -q             print only what the program prints\n"
	"  -F             indent function entries and returns\n"
	"  -o FILE        append the output to a file\n"
	"  --json         write JSON, one object a line\n"
	"  --metrics FILE keep the aggregations in a file for Prometheus\n"
	"  --listen [HOST:]PORT  serve them to Prometheus at /metrics\n"
	"  -w             allow destructive actions\n"
	"  -Z             allow descriptions that match no probe\n"
	"  -b SIZE        set the size of each CPU's buffer\n"
	"  -x NAME[=VALUE]  set an option\n"
	"  -C             run scripts through cpp, which takes -D, -U, -I, -H and -X\n"
	"  -L FOLDER      also read the D libraries in a folder\n"
	"  -e             compile, but do not run\n"
	"  -S             show the BPF\n"
	"  -h, -G         write the C header, or the object, for the provider in -s FILE\n"
	"  -V             show the version\n"
	"\n"
	"Example:\n"
	"  dowse -n 'syscall:::entry /pid == $target/ { @[probefunc] = count(); }' -c ls\n"
	"\n"
	"Commands:\n";

static void print_help(FILE *out)
{
	fputs(help, out);
	for (const struct command *command = commands; command->name; command++)
		fprintf(out, "  %-14s %s\n", command->name, command->summary);
}

static struct error *no_such_command(const char *name)
{
	struct suggestion near = { .wanted = name };

	for (const struct command *command = commands; command->name; command++)
		suggestion_offer(&near, command->name);
	if (near.best)
		return error_usage("there is no command '%s'; did you mean '%s'?", name, near.best);
	return error_usage("there is no command '%s'; D text goes after -n, and a file after -s",
			   name);
}

static struct error *dispatch(int argc, char **argv, int *status)
{
	/* Kbuild needs its PAHOLE to be one word. */
	if (argc && !strcmp(basename(argv[0]), "dowse-pahole"))
		return command_btf_encode(argc, argv, status);
	if (argc < 2) {
		print_help(stderr);
		*status = STATUS_USAGE;
		return NULL;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "help") ||
	    (!strcmp(argv[1], "-h") && argc == 2)) {
		print_help(stdout);
		return NULL;
	}
	for (const struct command *command = commands; command->name; command++) {
		if (!strcmp(argv[1], command->name))
			return command->run(argc - 1, argv + 1, status);
	}
	return argv[1][0] == '-' ? command_trace(argc, argv, status) : no_such_command(argv[1]);
}

int main(int argc, char **argv)
{
	explain_stack_overflow();

	int status = 0;
	struct error *error = explain_surroundings(dispatch(argc, argv, &status));

	if (!error && (fflush(stdout) || ferror(stdout)))
		error = error_new("cannot write all of the output");
	if (error)
		status = error->usage ? STATUS_USAGE : STATUS_FAILURE;
	error_report(error);
	return status;
}
