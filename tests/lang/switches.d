/*
 * Scripts for DTrace take their options through ?: on a constant, whose other branch is dropped.
 *
 * test-flags: -q
 * test-args: 1 0
 * test-filter: squeeze
 */
inline int ON = $1;
inline int OFF = $2;

BEGIN /!pending["disk"]/
{
	ON ? printf("on\n") : 1;
	OFF ? printf("%d\n", self->never_assigned) : 1;
	OFF ? system("needs -w") : ON && !OFF ? printf("nested\n") : exit(1);
	ON == 1 ? @calls[zonename] = count() : 1;
	OFF ? @unused = count() : 1;
	ON ? self->name = "kept" : 1;
	printf("%s %s %d\n", self->name, OFF ? missing : "taken", (ON ? -1 : 1U) > 0);
}

BEGIN
{
	pending["disk"]++;
	@_ = sum(sizeof(pending["disk"]));
	@ = sum(1);
	OFF ? printa(@unused) : 1;
	zones[pid] = (char *)strjoin(zonename, " zone");
}

BEGIN
{
	printf("%s: %s\n", toupper("another string"), stringof(zones[pid]));
	zones[pid] = 0;
	exit(0);
}
