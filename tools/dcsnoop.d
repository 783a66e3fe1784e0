/*
 * Each look for a name in the kernel's cache of folder entries.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %-8s %-16s %s\n", "PID", "COMMAND", "RESULT", "FOLDER", "NAME");
}

fbt:vmlinux:__d_lookup:entry, fbt:vmlinux:__d_lookup_rcu:entry
/tool_traces/
{
	self->parent = args->parent;
	self->name = args->name;
}

/* A negative entry remembers that there is no such file. The name runs on into the rest of its path. */
fbt:vmlinux:__d_lookup:return, fbt:vmlinux:__d_lookup_rcu:return
/self->name/
{
	this->result = !args->result ? "miss" : args->result->d_inode ? "hit" : "negative";
	printf("%7d %-16s %-8s %-16s %s\n", pid, execname, this->result,
	       this->folder = stringof(self->parent->d_name.name),
	       this->name = substr(stringof(self->name->name), 0, self->name->len));
	self->parent = NULL;
	self->name = NULL;
}
