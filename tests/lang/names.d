/*
 * A script may use for itself the names that DTrace does not have, and the kernel's typedefs.
 *
 * test-flags: -q
 */
inline int AF_INET = 99;
typedef short pid_t;

BEGIN
{
	cgroup = 1;
	cgrouppath = containerid = poduid = inscope = anyscope = 1;
	chip = "chip";
	atomic_t = 7;
	self->string = 2;
	this->pid = 3;
	printf("%d %s %d %d %d %d %d\n", cgroup * cgrouppath * containerid * poduid * inscope * anyscope,
	    chip, (atomic_t) - 1, self->string, this->pid, AF_INET,
	    sizeof(pid_t));
	printf("%d %d\n", (umode_t) - 1, curpsinfo->pr_pid == pid);
	exit(0);
}
