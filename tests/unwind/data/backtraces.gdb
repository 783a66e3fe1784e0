# Prints the address of every frame at each mark. Debug files would add inlined and tail calls.
set debuginfod enabled off
set debug-file-directory /nonexistent
set backtrace past-main on
set backtrace past-entry on
set startup-with-shell off
handle SIGUSR1 SIGUSR2 nostop noprint pass
starti
eval "catch syscall %s", $marks
commands
	silent
	frame apply all -q printf "frame %lx\n", $pc
	printf "end\n"
	continue
end
continue
