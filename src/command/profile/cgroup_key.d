/*
 * Stands for a thread's cgroup path, container and pod. Where version 1 is in use, those come from
 * the tree of the pids controller, so its cgroup counts too.
 */
inline uint64_t cgroup_key = cgroup ^
	(__has_name(pids_cgrp_id) ? curthread->cgroups->subsys[pids_cgrp_id]->cgroup->kn->id << 32 : 0);
