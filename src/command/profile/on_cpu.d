/* dowse profile, at $1 samples a second. */
profile-$1
/pid && wanted/
{
	this->cgroup = cgroup_key;
	@cgroups[this->cgroup, cgrouppath, containerid, poduid] = count();
	@weight[execname, stack(), jstack(), pid, this->cgroup] = count();
}
