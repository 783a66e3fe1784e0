/*
 * A bad address ends its clause alone, and fires ERROR.
 *
 * test-flags: -q
 * test-stderr: (dtrace:::BEGIN): invalid address (0x8) in action #2 at 
 * test-stderr: divide-by-zero in predicate
 */
BEGIN { printf("never shown\n"); trace(*(int *)8); }
BEGIN /1 / (pid - pid)/ { printf("never run\n"); }
BEGIN { printf("next clause\n"); exit(0); }
ERROR { printf("fault %d\n", arg4); }
