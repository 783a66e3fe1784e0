# shellcheck shell=bash
# cgrouppath, containerid and poduid, in the layouts that each runtime makes.
# test-where: guest

id=3f4e8a1c9b7d2e6f0a5c4b3d2e1f09876543210fedcba9876543210abcdef012
outer=${id//3/7}
uid=0d137909-8596-495c-92b3-048a901457b2
slice=pod${uid//-/_}.slice
hash=5759a1ae36ca48a8b20ab0b5c8a90fb8

# Each line has a path, the container and the pod.
layouts() {
	cat <<-EOF
		/ - -
		/system.slice/nginx.service - -
		/docker/$id $id -
		/system.slice/docker-$id.scope $id -
		/system.slice/docker-$id.scope/system.slice/cron.service $id -
		/system.slice/var-lib-docker-containers-$id-mounts-shm.mount - -
		/system.slice/$id.service - -
		/docker/${id:1} - -
		/docker/0$id - -
		/docker/${id:1}g - -
		/libpod_parent/libpod-$id $id -
		/libpod_parent/$outer/libpod-$id $id -
		/libpod_parent/$outer/conmon - -
		/machine.slice/libpod-$id.scope/container $id -
		/machine.slice/libpod-conmon-$id.scope - -
		/machine.slice/machine-libpod_pod_$outer.slice - -
		/system.slice/web.service/libpod-payload-$id $id -
		/default/$id $id -
		/system.slice/nerdctl-$id.scope $id -
		/kubepods/pod$uid/$id $id $uid
		/kubepods/burstable/pod$hash/$id $id $hash
		/kubepods/besteffort/pod$uid/crio-$id $id $uid
		/kubepods/besteffort/pod$uid/crio-conmon-$id - $uid
		/kubepods/pod${uid:1}x/$id $id -
		/tripod$uid - -
		/kubepods.slice/kubepods-$slice/cri-containerd-$id.scope $id $uid
		/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-$slice/crio-$id.scope/container $id $uid
		/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-$slice/crio-conmon-$id.scope - $uid
		/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod$hash.slice/docker-$id.scope $id $hash
		/system.slice/containerd.service/kubepods-burstable-$slice:cri-containerd:$id $id $uid
		/docker/$outer/kubelet.slice/kubelet-kubepods-$slice/cri-containerd-$id.scope $id $uid
		/docker/$id/$(printf 'x%.0s' {1..255})$(printf '/%s' {1..70}) $id -
	EOF
}

mount_cgroups() {
	mkdir "$1"
	wait_until mount -t "${@:2}" none "$1" # a controller leaves its last tree slowly
	defer umount -l "$1"
}

# trace_visits TREE FLAG...: a shell visits each cgroup of `expected`, and the variables are printed there.
trace_visits() {
	cat >visit <<-EOF
		cd $1
		mkdir -p \$(sed 's/ .*//; s/^/./' ../expected)
		while read -r path _; do echo \$\$ >".\$path/cgroup.procs" && umask 0123; done <../expected
	EOF
	run dowse -q "${@:2}" -c 'bash visit' -n 'syscall::umask:entry /pid == $target && arg0 == 0123/ {
		printf("%s %s %s\n", cgrouppath, containerid != "" ? containerid : "-", poduid != "" ? poduid : "-"); }'
	find "$1" -mindepth 1 -depth -type d -delete 2>/dev/null || true
	assert_status 0
}

test_every_layout() {
	mount_cgroups tree cgroup2
	layouts >expected
	trace_visits tree -x strsize=1024
	assert_equal "$stdout" "$(<expected)"
}

test_a_path_that_is_cut_still_gives_the_whole_id() {
	mount_cgroups tree cgroup2
	layouts >expected
	trace_visits tree -x strsize=64
	assert_equal "$stdout" "$(awk '{ print substr($1, 1, 64), $2, $3 }' expected)"
}

test_a_host_with_version_1() {
	mount_cgroups tree cgroup -o pids
	layouts >expected
	trace_visits tree -x strsize=1024
	assert_equal "$stdout" "$(<expected)"
}

test_a_kernel_without_the_pids_controller() {
	mount_cgroups tree cgroup2
	LC_ALL=C sed 's/pids_cgrp_id/gone_cgrp_id/' /sys/kernel/btf/vmlinux >kernel.btf
	mount --bind kernel.btf /sys/kernel/btf/vmlinux
	defer umount /sys/kernel/btf/vmlinux
	assert_refused 1 pids_cgrp_id dowse -en 'BEGIN { trace(pids_cgrp_id); }'
	layouts | head -n 3 >expected
	trace_visits tree
	assert_equal "$stdout" "$(<expected)"
	assert_contains "$(dowse profile -F 97 -c 'spin 20')" spin
}
