/*
 * An option that cannot be set is reported, and tracing goes on.
 *
 * test-flags: -q
 * test-stderr: option 'bufsize' cannot change while tracing
 * test-stderr: did you mean 'quiet'?
 */
BEGIN { setopt("bufsize", "1m"); setopt("quite"); printf("still here\n"); exit(0); }
