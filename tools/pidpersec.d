/*
 * How many processes and threads are made, each second.
 */

#pragma D option quiet

long processes, threads;

BEGIN
/tool_has_heading/
{
	printf("%9s %9s\n", "PROCESSES", "THREADS");
}

proc:::lwp-create
/tool_traces/
{
	if (args[0]->pr_lwpid == args[1]->pr_pid)
		processes++;
	else
		threads++;
}

/* To subtract what was printed loses nothing that another CPU adds meanwhile. */
tick-1s, END
{
	printf("%9d %9d\n", this->processes = processes, this->threads = threads);
	processes -= this->processes;
	threads -= this->threads;
}
