/*
 * A probe has several sites, raises its semaphore, and fires on every thread.
 *
 * test-flags: -q
 * test-command: functions
 */
shop$target:::order-placed
{
	printf("%s %s %d %s\n", probemod, probename, args[0], copyinstr(arg1));
}
