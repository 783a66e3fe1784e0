/* dowse crash --kernel */
fault:::kernel
{
	__record(branches = branches(), stack = stack(), pid = pid, tid = tid, execname = execname,
		 address = arg1, oops = args[3], registers = *args[2]);
}
