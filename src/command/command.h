/*
 * Each command is one folder and one row in main.c. It gets its own name as argv[0], and returns an
 * error or sets *status, which starts at 0.
 */
#pragma once

#include "base/error.h"

typedef struct error *command_fn(int argc, char **argv, int *status);

/* The tracer, which has no name: it gets the whole command line. */
command_fn command_trace;

command_fn command_btf;
command_fn command_btf_encode;
command_fn command_calls;
command_fn command_cfi;
command_fn command_doctor;
command_fn command_crash;
command_fn command_profile;
command_fn command_stack;
command_fn command_disasm;
command_fn command_step;
command_fn command_symbolize;
command_fn command_truss;
command_fn command_why;
command_fn command_layout;
command_fn command_run;

/* The first line of --json, on standard output. */
void print_json_start(const char *command);

/* For the ':' or '?' that getopt_long() gave a command. */
ERROR_RESULT struct error *flag_error(int flag, char **argv);

/* Takes decimal, or hexadecimal after 0x. */
MUST_USE struct error *parse_count(const char *flag, const char *text, uint64_t least,
				   uint64_t most, uint64_t *count);

/* Takes an error's name or number, and gives it negated, as the kernel returns it. */
MUST_USE struct error *parse_errno(const char *text, int64_t *value);
