/*
 * Counts of operations on files, each second.
 */

#pragma D option quiet

long reads, writes, opens, syncs, creates;

BEGIN
/tool_has_heading/
{
	printf("%9s %9s %9s %9s %9s\n", "READS", "WRITES", "OPENS", "SYNCS", "CREATES");
}

fsinfo:::read /tool_traces/ { reads++; }
fsinfo:::write /tool_traces/ { writes++; }
fsinfo:::open /tool_traces/ { opens++; }
fsinfo:::fsync /tool_traces/ { syncs++; }
fsinfo:::create /tool_traces/ { creates++; }

/* To subtract what was printed loses nothing that another CPU adds meanwhile. */
tick-1s, END
{
	printf("%9d %9d %9d %9d %9d\n", this->reads = reads, this->writes = writes, this->opens = opens,
	       this->syncs = syncs, this->creates = creates);
	reads -= this->reads;
	writes -= this->writes;
	opens -= this->opens;
	syncs -= this->syncs;
	creates -= this->creates;
}
