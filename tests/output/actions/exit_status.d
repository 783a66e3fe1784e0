/*
 * The status is that of exit(), and END still runs.
 *
 * test-flags: -q
 * test-status: 42
 */
BEGIN { exit(42); }
END { printf("end\n"); }
