/*
 * A 32-bit program has all its arguments on the stack.
 *
 * test-where: host
 * test-needs: uprobes 32-bit
 * test-flags: -q
 * test-command: functions32
 */
pid$target:a.out:add_eight:entry { printf("%d %d %d\n", arg0, arg1, arg7); }
pid$target:a.out:add_eight:return { printf("%d\n", arg1); }
shop$target:::order-placed { printf("%d %s\n", arg0, copyinstr(arg1)); }
