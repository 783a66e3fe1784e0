/*
 * Without -q, each clause that records gets a line, and each type has its width.
 *
 * test-filter: cut -c 4-
 */
BEGIN { }
BEGIN { x = 1; }
BEGIN { trace((char)-5); trace((short)-5); trace(-5); trace(-5L); }
BEGIN { trace("text"); trace(1); }
BEGIN { printf("%d", x); exit(0); }
END { }
