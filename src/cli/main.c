#include <stdio.h>
#include <string.h>

#include "cli/command.h"

enum {
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
};

static const struct command {
	const char *name;
	command_fn *run;
	const char *summary;
} commands[] = {
	{ 0 },
};

static struct error *dispatch(int argc, char **argv, int *status)
{
	for (const struct command *command = commands; argc > 1 && command->name; command++) {
		if (!strcmp(argv[1], command->name))
			return command->run(argc - 1, argv + 1, status);
	}
	return error_usage("no such command");
}

int main(int argc, char **argv)
{
	int status = 0;
	struct error *error = dispatch(argc, argv, &status);

	if (!error && (fflush(stdout) || ferror(stdout)))
		error = error_new("cannot write all of the output");
	if (error)
		status = error->usage ? STATUS_USAGE : STATUS_FAILURE;
	error_report(error);
	return status;
}
