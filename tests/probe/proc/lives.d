/*
 * Each event of a known life, in order.
 *
 * test-flags: -q
 * test-command: lives
 * test-filter: squeeze
 */

inline string who = pid == $target ? "parent" : "child";
inline int ours = pid == $target || ppid == $target;

proc:::create /ours/ { printf("%s creates %s %d\n", who, args[0]->pr_fname, args[0]->pr_ppid == pid); }
proc:::start /ours/ { printf("%s starts\n", who); }
proc:::exec /ours/ { printf("%s exec %s\n", execname, args[0]); }
proc:::exec-failure /ours/ { printf("%s exec-failure %d\n", execname, args[0]); }
proc:::exec-success /ours && pid != $target/ { printf("%s exec-success %s\n", execname, curpsinfo->pr_psargs); }
proc:::exit /ours/ { printf("%s exits %d %d\n", who, args[0], args[1]); }

proc:::signal-send, proc:::signal-discard
/pid == $target && args[1]->pr_pid == pid/
{
	printf("%s %d %d\n", probename, args[2], args[0]->pr_lwpid == tid);
}

proc:::signal-handle
/pid == $target/
{
	printf("handle %d %d %d\n", args[0], args[1]->si_signo, args[2] != NULL);
}

proc:::signal-clear /ours/ { printf("clear %d\n", args[0]); }

/* Threads that are killed before they first run still start, on their way out. */
proc:::lwp-create, proc:::lwp-start, proc:::lwp-exit /ours/ { @[probename] = count(); }
