/*
 * Each TCP connection that this host tries to make.
 */

#pragma D option quiet

BEGIN
{
	printf("%7s %-16s %-24s %-24s %5s\n", "PID", "COMMAND", "FROM", "TO", "PORT");
}

tcp:::connect-request
/!$target || progenyof($target)/
{
	printf("%7d %-16s %-24s %-24s %5d\n", pid, execname, args[3]->tcps_laddr, args[3]->tcps_raddr,
	       args[3]->tcps_rport);
}
