/* A command line of `dowse why`, and the two ways to answer it. */
#pragma once

#include "command/inspect/inspection.h"
#include "command/why/plan.h"

struct why_request {
	struct inspection inspection;
	struct why_settings settings;
	struct why_plan plan;
	bool is_static, wants_help;
};

/* function.c. The inspection has found the function. */
MUST_USE struct error *why_function(struct why_request *request, int *status);

/* syscalls.c. `calls` is a glob of their names, or NULL if none was given. */
MUST_USE struct error *why_syscalls(struct why_request *request, const char *calls, int *status);
