# shellcheck shell=bash
# A perf map lies in /tmp, where anyone can put anything.
# test-where: host
# test-needs: x86_64 setarch

EVERYWHERE='1 7fffffffffffffff'

# trace_with COMMAND...: runs it with the path of the map, and then traces generated code. Sets
# `peak` to Dowse's greatest size in KiB.
trace_with() {
	rm -f go stdout
	mkfifo go
	bash -c 'read -r _ <go; exec stacks jit' &
	pid=$!
	defer rm -f "/tmp/perf-$pid.map"
	"$@" "/tmp/perf-$pid.map"
	start_tracing -q -n "syscall::getppid:entry /pid == $pid/ { ustack(); }"
	echo >go
	wait_until grep -q '`main' stdout
	peak=$(awk '/^VmHWM/ { print $2 }' "/proc/$tracer/status")
	stop_tracing
}

write_map() {
	echo "$EVERYWHERE planted" >>"$1"
}

test_holes_cost_nothing() {
	sparse() { truncate -s 900M "$1" && write_map "$1" && truncate -s 1T "$1"; }
	trace_with sparse
	assert_contains "$stdout" '[jit]`planted'
	needs no-sanitizer
	assert_between "$peak" 1 200000
}

test_memory_is_bounded() {
	huge() { write_map "$1" && awk 'BEGIN { while (n++ < 4000000) print "1 1 x" }' >>"$1"; }
	trace_with huge
	assert_contains "$stdout" '[jit]`planted'
	assert_contains "$stderr" 'perf maps have taken 256 MiB'
}

test_a_link_or_a_pipe_is_refused() {
	write_map real
	for maker in "ln -s $SCRATCH/real" mkfifo; do
		# shellcheck disable=SC2086
		trace_with $maker
		assert_lacks "$stdout" planted
		assert_contains "$stderr" 'is not a regular file'
	done
}

test_the_map_of_another_user_is_refused() {
	foreign() { write_map "$1" && chown 65534 "$1"; }
	trace_with foreign
	assert_lacks "$stdout" planted
	assert_contains "$stderr" 'belongs to another user'
}

test_a_map_left_by_an_earlier_process_is_not_used() {
	stale() { write_map "$1" && touch -d '1 hour ago' "$1"; }
	trace_with stale
	assert_lacks "$stdout" planted
}

# The build may lie under the /tmp that a test covers, so its programs go into the new /tmp. There
# Dowse can also open one by its path after it has exited.
bring_programs() {
	mkdir tmp
	cp "$(type -P dowse)" "$WORKLOADS/stacks" tmp
}

# Both get the same pid, and their code gets the same address.
test_a_reused_pid_is_another_process() {
	needs unshare
	bring_programs
	cat >inside <<-'EOF'
		exec 8<. && mount --bind tmp /tmp && cd /proc/self/fd/8 && PATH=/tmp:$PATH
		dowse -qn 'BEGIN { printf("tracing\n"); } syscall::getppid:entry /pid == 500/ { ustack(); }' >names &
		until grep -q tracing names; do sleep 0.02; done
		for name in first second; do
			echo 499 >/proc/sys/kernel/ns_last_pid
			setarch -R stacks jit $name
			until [ "$(grep -c '`main' names)" -gt "${seen:=0}" ]; do sleep 0.02; done
			seen=1
		done
	EOF
	unshare --pid --fork --mount-proc sh inside
	assert_equal "$(grep -o 'jit.`[a-z]*' names | xargs)" 'jit]`first jit]`second'
}

# in_container COMMANDS: runs them as pid 1 with a /tmp of their own, which ends with them.
in_container() {
	unshare --pid --fork --mount bash -c 'exec 8<. && mount -t tmpfs none /tmp && cd /proc/self/fd/8 &&
		cp tmp/stacks /tmp && PATH=/tmp:$PATH || exit; '"$1"
}

trace_container() {
	needs unshare
	bring_programs
	mkfifo go
	start_tracing -q -n "syscall::getppid:entry /progenyof($BASHPID) && execname == \"stacks\"/ {
		@[ustack()] = count(); trace(\"fired\"); }"
}

test_a_map_written_as_a_container_exits_is_read() {
	trace_container
	in_container "stacks jit & wait; read -r _ <go; echo '$EVERYWHERE farewell' >/tmp/perf-\$!.map" &
	wait_until grep -q fired stdout
	echo >go
	wait $!
	stop_tracing
	assert_contains "$stdout" '[jit]`farewell'
}

test_a_process_that_exits_unseen_is_named_through_its_container() {
	trace_container
	in_container 'stacks jit early; read -r _ <go; stacks jit unseen; :' &
	wait_until grep -q fired stdout
	kill -STOP "$tracer"
	echo >go
	wait $!
	kill -CONT "$tracer"
	stop_tracing
	assert_contains "$stdout" '[jit]`unseen'
}

test_a_container_that_exits_unseen_is_reported() {
	trace_container
	kill -STOP "$tracer"
	in_container 'stacks jit unseen; :'
	kill -CONT "$tracer"
	stop_tracing
	assert_contains "$stderr" 'exited before Dowse could look for its perf map'
}
