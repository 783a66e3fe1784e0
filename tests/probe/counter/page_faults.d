/*
 * Each of 500 new pages faults once.
 *
 * test-flags: -q
 * test-command: touches 500
 * test-filter: squeeze
 */

syscall::getppid:entry /pid == $target/ { counting ^= 1; }

cpc:::page_faults-user-1, cpc:::perf_count_sw_page_faults-kernel-1
/pid == $target && counting/
{
	@[probename, arg0 != 0, arg1 != 0] = count();
}
