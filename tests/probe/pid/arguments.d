/*
 * Arguments come from registers and then the stack. Every return of a function fires, and one by
 * a tail call after its callee's.
 *
 * test-needs: uprobes branch-probes
 * test-flags: -q
 * test-command: functions
 */
pid$target:a.out:add_eight:entry
{
	printf("%s %s(%d %d %d %d %d %d %d %d)\n", probemod, probefunc, arg0, arg1, arg2, arg3, arg4,
	    arg5, arg6, arg7);
}

pid$target:functions:add_eight:return,
pid$target:functions:sign:return
{
	printf("%s %s = %d\n", probemod, probefunc, (int)arg1);
}

pid$target:a.out:hand_ov?r:entry,
pid$target:a.out:hand_over:return
{
	printf("%s %s\n", probefunc, probename);
}
