/*
 * Each TCP connection that this host tries to make.
 *
 * --wide waits for the outcome, and adds it and the time that it took.
 */

#pragma D option quiet

struct attempt {
	uint64_t began;
	pid_t pid;
	char command[16];
};

struct attempt attempts[uintptr_t];

BEGIN
/tool_keeps_heading/
{
	printf(tool_is_wide ? "%7s %-16s %-24s %-24s %5s " : "%7s %-16s %-24s %-24s %5s\n",
	       "PID", "COMMAND", "FROM", "TO", "PORT");
	if (tool_is_wide)
		printf("%9s %s\n", "TIME(us)", "RESULT");
}

tcp:::connect-request
/tool_traces/
{
	if (tool_is_wide) {
		attempts[arg1].began = timestamp;
		attempts[arg1].pid = pid;
		attempts[arg1].command = execname;
	} else {
		printf("%7d %-16s %-24s %-24s %5d\n", pid, execname, args[3]->tcps_laddr, args[3]->tcps_raddr,
		       args[3]->tcps_rport);
	}
}

/* A socket that is closed while it still tries has no error. */
tcp:::state-change
/tool_is_wide && args[5]->tcps_state == TCP_STATE_SYN_SENT && attempts[arg1].began/
{
	this->result = args[3]->tcps_state != TCP_STATE_CLOSED ? "OK" :
		((struct sock *)arg1)->sk_err ? errno_name[((struct sock *)arg1)->sk_err] : "abandoned";
	printf("%7d %-16s %-24s %-24s %5d %9d %s\n", attempts[arg1].pid, attempts[arg1].command,
	       args[3]->tcps_laddr, args[3]->tcps_raddr, args[3]->tcps_rport,
	       this->microseconds = (timestamp - attempts[arg1].began) / 1000, this->result);
	attempts[arg1] = 0;
}
