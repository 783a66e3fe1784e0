/*
 * Each check of a capability, and its result.
 *
 * --wide adds the checks that the kernel makes only to choose a policy.
 */

#pragma D option quiet

/* The kernel passes this where it only wonders, as for each mapping of memory. */
inline int CAP_OPT_NOAUDIT = 2;

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %5s %-24s %s\n", "PID", "COMMAND", "UID", "CAPABILITY", "RESULT");
}

fbt:vmlinux:cap_capable:entry
/tool_traces && (tool_is_wide || !(args->opts & CAP_OPT_NOAUDIT))/
{
	self->capability = args->cap + 1;
}

fbt:vmlinux:cap_capable:return
/self->capability/
{
	printf("%7d %-16s %5d %-24s %s\n", pid, execname, uid, this->capability = capability_name[self->capability - 1],
	       this->result = tool_result[-args->result]);
	self->capability = 0;
}
