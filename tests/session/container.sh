# shellcheck shell=bash
# Each command, on a container that crun runs with a root, a libc and namespaces of its own.
# test-where: guest
# test-needs: crun x86_64
# test-timeout: 120

# shellcheck source=tests/session/data/cgroups.sh
source "$HERE/data/cgroups.sh"

id=c0ffee1c9b7d2e6f0a5c4b3d2e1f09876543210fedcba9876543210abcdef012
uid=0d137909-8596-495c-92b3-048a901457b2

start_container() {
	local programs=(/usr/bin/{sleep,rmdir,dash})

	make_cgroups kubepods
	mkdir -p root/{proc,dev}
	# shellcheck disable=SC2046 # one library a word
	cp --parents -L "${programs[@]}" $(ldd /usr/bin/dash | grep -o '/[^ ]*') root
	cp "$WORKLOADS"/{calls,spin} root/usr/bin
	cat >config.json <<-EOF
		{ "ociVersion": "1.0.0", "root": { "path": "root" },
		  "process": { "args": ["sleep", "999"], "cwd": "/", "env": ["PATH=/usr/bin"], "user": { "uid": 0, "gid": 0 } },
		  "mounts": [{ "destination": "/proc", "type": "proc", "source": "proc" },
		             { "destination": "/dev", "type": "tmpfs", "source": "dev" }],
		  "linux": { "cgroupsPath": "/kubepods/burstable/pod$uid/$id",
		             "namespaces": [{ "type": "pid" }, { "type": "mount" }, { "type": "cgroup" }] } }
	EOF
	crun run --detach --pid-file first $id
	defer crun delete --force $id
	wait_until grep -q nanosleep "/proc/$(<first)/stack"
}

contained() {
	crun exec $id "$@"
}

# fail_until_the_end: rmdir() fails in the container and outside, each in its own way.
fail_until_the_end() {
	while kill -0 "$tracer" 2>/dev/null; do
		rmdir / 2>/dev/null || true
		contained rmdir /usr 2>/dev/null || true
	done
	finish
}

test_scripts_and_tools() {
	start_container
	start_tracing -q --container c0ffee -n 'syscall::getppid:entry, uprobe:/lib/x86_64-linux-gnu/libc.so.6:getppid:entry
		/execname == "calls"/ { @[probeprov, containerid, poduid] = count(); } END { printa("%s %s %s %@d\n", @); }'
	contained calls 10
	calls 3
	stop_tracing
	assert_equal "$stdout" "syscall $id $uid 10"$'\n'"uprobe $id $uid 10"

	start_until COMMAND run threadsnoop --container c0ffee
	contained calls 3 3
	calls 5 5
	finish
	assert_equal "$(grep -c ' calls ' <<<"$stdout")" 2
	assert_refused 1 'has libssl.so.3' dowse run sslsnoop --container c0ffee
}

test_stack_truss_and_crash() {
	start_container
	run dowse stack --container c0ffee --json
	assert_contains "$stdout" "{\"type\":\"process\",\"pid\":$(<first)}"
	assert_contains "$stdout" 'libc.so.6`clock_nanosleep'

	start_until tracing truss --container c0ffee -e rmdir,clock_nanosleep
	contained rmdir /ours 2>/dev/null || true
	rmdir /theirs 2>/dev/null || true
	finish
	assert_matches "$stdout" 'rmdir\("/ours"\).*ENOENT'
	assert_matches "$stdout" "$(<first).*clock_nanosleep"
	assert_lacks "$stdout" theirs

	start_until recording crash --container c0ffee
	kill -STOP "$tracer" # so that the process is gone before Dowse hears of it
	contained dash -c 'kill -ABRT $$' || true
	kill -CONT "$tracer"
	(ulimit -c 0 && dash -c 'kill -SEGV $$') || true
	finish
	assert_contains "$stdout" SIGABRT
	assert_contains "$stdout" 'libc.so.6`kill'
	assert_contains "$stdout" 'libc.so.6`__libc_start_main'
	assert_contains "$stdout" 'branches are recorded only in a process of -c or -p'
	assert_lacks "$stdout" SIGSEGV
}

test_a_process_that_has_gone_is_named_in_a_profile() {
	start_container
	start_until profiling profile --container c0ffee -F 97 -o out.folded
	kill -STOP "$tracer"
	contained spin 50
	kill -CONT "$tracer"
	finish
	assert_matches "$(<out.folded)" 'spin;.*heavy'
}

test_why_calls_and_step() {
	needs kprobes
	start_container
	dowse why --container c0ffee -n 1 syscall::rmdir >stdout 2>stderr &
	tracer=$!
	fail_until_the_end
	assert_matches "$stdout" 'rmdir\("/usr"\).*ENOTEMPTY'
	assert_lacks "$stdout" EBUSY

	start_until waiting calls --container c0ffee --no-bulk --depth 0 -n 1 __x64_sys_rmdir
	fail_until_the_end
	assert_contains "$stdout" ENOTEMPTY

	start_until waiting step --container c0ffee __x64_sys_rmdir
	fail_until_the_end
	assert_contains "$stdout" ffffffffffffffd9
	assert_refused 1 'name its process with -p' dowse calls --container c0ffee no_such_function
}
