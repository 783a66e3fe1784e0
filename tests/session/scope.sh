# shellcheck shell=bash
# --cgroup, --unit and --container: which cgroup each finds, and which clauses then run.
# test-where: guest
# test-timeout: 120

# shellcheck source=tests/session/data/cgroups.sh
source "$HERE/data/cgroups.sh"

id=3f4e8a1c9b7d2e6f0a5c4b3d2e1f09876543210fedcba9876543210abcdef012
COUNT='syscall::getppid:entry /execname == "calls"/ { @[cgrouppath] = count(); } END { printa("%s %@d\n", @); }'

# assert_finds PATH FLAG...: stack lists the process that is in that cgroup, and no other.
assert_finds() {
	become_in "$1" sleep 999 &
	wait_until grep -q sleep "/proc/$!/comm"
	assert_equal "$(dowse stack "${@:2}" | grep ^Process)" "Process $! has 1 thread."
	kill $!
	wait $! || true
}

test_a_cgroup_takes_in_those_below_it_and_nothing_else() {
	local deep
	deep=a/in$(printf '/%s' {1..70})

	make_cgroups a/in/below a/input "$deep"
	start_tracing -q --cgroup a/in -n "$COUNT"
	inside a/in calls 10
	inside a/in/below calls 20
	inside "$deep" calls 30
	inside a calls 1
	inside a/input calls 2
	calls 3
	stop_tracing
	assert_equal "$stdout" $'/a/in 10\n/a/in/below 20\n'"/$deep 30"
	assert_contains "$stderr" 'the cgroup a/in has no process now'
}

test_probes_that_fire_for_nobody_still_fire() {
	make_cgroups idle
	run dowse -q --cgroup idle -n 'BEGIN { printf("begin "); } BEGIN { trace(*(int *)8); }
		ERROR { printf("error "); } profile-2000, tick-2000 { seen[probename] = 1; }
		tick-20ms /seen["tick-2000"] && ++ticks == 5/ { exit(0); } END { printf("%d", seen["profile-2000"]); }'
	assert_equal "$stdout" 'begin error 0'
}

test_a_clause_that_tests_the_scope_decides_for_itself() {
	make_cgroups a
	start_tracing -q --cgroup a -n 'syscall::getppid:entry /execname == "calls"/ { held++; }
		syscall::getppid:entry /execname == "calls" && !inscope/ { outside++; }
		syscall::getppid:entry /execname == "calls" && anyscope/ { all++; }
		END { printf("%d %d %d", held, outside, all); }'
	inside a calls 10
	calls 3
	stop_tracing
	assert_equal "$stdout" '10 3 13'
}

# The same path in a tree of version 1, or below another cgroup, is not the unit.
test_a_unit_is_followed_through_a_restart() {
	make_cgroups a.slice/web.service b/a.slice a.slice/web.service2
	mkdir legacy
	mount -t cgroup -o none,name=legacy none legacy
	defer umount legacy
	start_tracing -q --unit web -n "$COUNT"
	inside a.slice/web.service calls 1
	remove_cgroups a.slice
	mkdir -p $tree/a.slice/{web.service,web.service2,web.servic} $tree/b/a.slice/web.service legacy/a.slice/web.service
	rmdir legacy/a.slice/web.service legacy/a.slice
	inside a.slice/web.service calls 10
	inside a.slice/web.service2 calls 100
	inside b/a.slice/web.service calls 100
	stop_tracing
	assert_equal "$stdout" '/a.slice/web.service 11'
}

test_the_names_of_units() {
	local user=u.slice/user-7.slice/user@7.service/app.slice other=u.slice/user-8.slice/user@8.service/app.slice

	make_cgroups s.slice/{web.service,_cpu.service,a.b.service,s-tty.slice/tty@{1,'a\x20b-c'}.service} \
		{$user,$other}/{web,bus}.service $user/mail.service s.slice/docker-$id.scope/s.slice/{web,inner}.service
	assert_finds s.slice/web.service --unit web
	assert_finds s.slice/web.service --unit s.slice
	assert_finds s.slice/_cpu.service --unit cpu.service
	assert_finds s.slice/a.b.service --unit a.b
	assert_finds 's.slice/s-tty.slice/tty@a\x20b-c.service' --unit 'tty@a b/c'
	assert_finds 's.slice/s-tty.slice/tty@a\x20b-c.service' --unit 'tty@a\x20b-c.service'
	assert_finds $user/mail.service --unit mail
	assert_refused 1 '2 units are called bus.service' dowse stack --unit bus
	assert_contains "$stderr" "$other/bus.service"
	assert_refused 1 'tty@.service is a template' dowse stack --unit tty@
	assert_contains "$stderr" tty@1.service
	assert_refused 1 'no unit inner.service is running' dowse stack --unit inner
	assert_refused 1 'did you mean mail.service?' dowse stack --unit maill
}

test_the_ids_of_containers() {
	make_cgroups m.slice/{libpod-$id.scope/container,libpod-conmon-$id.scope,docker-3f5${id:3}.scope} \
		libpod_parent/77${id:2}/conmon
	assert_finds m.slice/libpod-$id.scope/container --container 3f4
	assert_finds m.slice/libpod-$id.scope/container --container "cri-o://${id^^}"
	assert_refused 1 'the IDs of 2 containers start with 3f' dowse stack --container 3f
	assert_refused 1 "no running container's ID starts with 77" dowse stack --container 77
}

test_in_a_cgroup_namespace() {
	make_cgroups box/own/sub box2/docker-$id.scope
	cat >boxed <<-EOF
		mkdir host && mount --bind $tree host && umount $tree && mount -t cgroup2 none $tree
		dowse stack --container 3f4 2>&1 | grep -c 'has no process'
		umount host
		dowse stack --container 3f4 2>&1 | grep -c 'as in a cgroup namespace'
		dowse -q --cgroup /sub -n 'BEGIN { system("echo \$\$ >$tree/sub/cgroup.procs; exec calls 1"); }
			syscall::getppid:entry { printf("%s", cgrouppath); exit(0); }' -w 2>/dev/null
	EOF
	run inside box/own unshare --cgroup --mount bash boxed
	assert_equal "$stdout" $'1\n1\n/box/own/sub'
}

test_a_machine_without_version_2_is_named() {
	mkdir legacy
	cat >old <<-EOF
		umount -a -t cgroup2
		dowse stack --unit web
		mount -t cgroup -o none,name=legacy none legacy
		dowse stack --container 3f
	EOF
	run unshare --mount bash old
	assert_matches "$stderr" 'web.service.*no cgroup2 file system is mounted'
	assert_matches "$stderr" '3f; only version 1 cgroups are mounted'
}

test_probes_that_may_fire_for_another_are_named() {
	make_cgroups a
	run dowse -q --cgroup a -d 0.01 -n 'rawtp:::block_rq_complete {} rawtp:::sched_switch /anyscope && 0/ {}'
	assert_contains "$stderr" 'block_rq_complete count for the thread that is on the CPU'
	run dowse -q --cgroup a -d 0.01 -n 'rawtp:::sched_switch /anyscope && 0/ {} proc:::create {}'
	assert_lacks "$stderr" 'count for'
}
