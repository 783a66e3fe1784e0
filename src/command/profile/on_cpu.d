/* dowse profile, at $1 samples a second. */
profile-$1
/pid && wanted/
{
	@cgroups[cgroup, cgrouppath, containerid, poduid] = count();
	@weight[execname, stack(), jstack(), pid, cgroup] = count();
}
