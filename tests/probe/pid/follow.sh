# -x follow, and probes that outlive a first thread or their file.
# Before Linux 6.12 these put breakpoints into every process, so the host must be newer.
# shellcheck disable=SC2016,SC1083

count='pid$target:a.out:work:entry { @ = count(); }'

needs_a_place_to_follow() {
	has guest || needs linux-6.12
}

# start_family STEP...: the steps must await `go`. Its pid is `target`.
start_family() {
	family "$@" &
	target=$!
	wait_until test -e go.awaited
}

finish_family() {
	touch go
	wait "$target"
	stop_tracing
}

# An emulated guest may answer too slowly for a thread that waits, or lose probes with a leader.
assert_result() {
	assert_equal "$(xargs <<<"$stdout")" "$1"
	has guest || assert_equal "$stderr" ''
}

test_every_kind_of_descendant_counts_from_its_first_call() {
	needs_a_place_to_follow
	run dowse -x follow -qc 'family work=1 fork{ work=2 thread{ work=4 } fork{ work=8 } wait work=16 }
		orphan{ work=32 } fork{ exec=family work=64 } wait work=128' -n '
		pid$target:a.out:work:entry, pid$target:a.out:work:return, family$target:::worked
		{ @[probename] = count(); }'
	assert_result 'entry 255 return 255 worked 255'
}

test_children_that_exist_are_followed_and_strangers_are_not() {
	needs_a_place_to_follow
	start_family fork{ fork{ thread{ await=go work=1 fork{ work=2 } } } await=go work=4 }
	start_tracing -x follow -qp "$target" -n "$count"
	family work=100 code >during
	finish_family
	assert_result 7
	! has linux-6.12 || assert_equal "$(<during)" "$(family code)"
}

test_a_library_that_an_orphan_loads_is_probed() {
	needs_a_place_to_follow
	! has guest || skip 'a guest may answer later than a thread will wait'
	cp "$WORKLOADS/family" other
	run dowse -x follow -Zqn 'pid$target::work:entry { @[probemod] = count(); }' \
		-c "family orphan{ load=$WORKLOADS/plugin1.so fork{ exec=./other work=5 } }"
	assert_result 'plugin1.so 1 other 5'
}

# Before Linux 6.12 the breakpoints go into every process, and Dowse calls malloc() too.
test_dowse_does_not_wait_for_a_thread_that_waits_for_it() {
	needs_a_place_to_follow
	needs branch-probes
	run taskset -c 0 dowse -x follow -x holdtime=60s -qo traced -c 'tail_calls kinds' -n '
		pid$target:libc:malloc:entry, pid$target:libc:calloc:entry, pid$target:libc:free:entry {}
		pid$target:a.out:*direct:return, pid$target:a.out:library:return { @ = count(); }'
	assert_equal "$stderr$(xargs <traced)" 3
}

test_a_caller_that_ended_unprobed_is_reported_as_such() {
	needs_a_place_to_follow
	needs branch-probes
	cc -O2 -o hasty -x c - <<-'END'
		#include <signal.h>
		#include <sys/wait.h>
		#include <unistd.h>
		__attribute__((noipa)) int tail(void) { return getpid(); }
		int main(void) {
			siginfo_t child;
			kill(getppid(), SIGSTOP);
			if (!fork()) _exit(!tail());
			waitid(P_ALL, 0, &child, WEXITED | WNOWAIT);
			kill(getppid(), SIGCONT);
			while (access("go", F_OK)) usleep(10000);
		}
	END
	dowse -x follow -qc ./hasty -n 'pid$target:a.out:tail:return {}' 2>errors &
	wait_until grep -qs 'returns to' errors
	touch go
	wait $!
	assert_contains "$(<errors)" 'the process ended before it could be probed'
}

test_the_commands_follow_by_default() {
	needs_a_place_to_follow
	run dowse why work --returns -1 -c 'family fork{ work=10 }'
	assert_matches "$stdout" 'returned -1 5 times of 10'
	run dowse run funclatency 'pid$target:a.out:work' --json -c 'family fork{ work=10 }'
	assert_contains "$stdout" '"work"'
	needs branch-probes
	ulimit -c 0
	run dowse crash --in 'a.out:*' -c 'family orphan{ crash }'
	assert_matches "$stdout" 'call .*take_steps.*family`crash'
}

test_a_probe_that_missed_the_children_gives_a_hint() {
	run dowse -qn "$count" -c 'family fork{ work=1 }'
	assert_contains "$stderr" '-x follow'
	has guest && return
	run dowse -qn "$count" -c 'family work=1 fork{ work=1 }'
	assert_result 1
	run dowse -qn "$count" -c 'family thread{ work=0 }'
	assert_result ''
	start_family fork{ await=go work=1 }
	start_tracing -qp "$target" -n 'family$target:::worked'
	finish_family
	assert_contains "$stderr" '-x follow'
}

test_a_static_program_that_cannot_be_held_is_reported() {
	needs_a_place_to_follow
	! has guest || skip 'it does not depend on the kernel'
	cc -static -x c -o static - <<<'void work(void) {} int main(void) { work(); }'
	run dowse -x follow -qn "$count" -c 'family fork{ exec=./static }'
	assert_contains "$stderr" 'first calls may have been missed'

	# The same if the whole family has ended before Dowse looks.
	start_family await=go fork{ exec=./static }
	start_tracing -x follow -qp "$target" -n "$count"
	kill -STOP "$tracer"
	touch go
	wait "$target"
	kill -CONT "$tracer"
	stop_tracing
	assert_contains "$stderr" 'first calls may have been missed'
}

test_a_pid_namespace_makes_no_difference() {
	needs_a_place_to_follow
	run unshare --pid --fork --mount-proc dowse -x follow -qn "$count" -c 'family fork{ work=3 }'
	assert_result 3
}

count_definitions() {
	unshare -m sh -c "mount -t tracefs tracefs /sys/kernel/tracing &&
		grep -c 'dowse_${tracer}_' /sys/kernel/tracing/uprobe_events" || true
}

has_no_definitions() {
	[[ $(count_definitions) == 0 ]]
}

test_a_killed_dowse_leaves_nothing_behind() {
	needs linux-6.12
	start_family fork{ await=go code } >after
	start_tracing -x follow -qp "$target" -n "$count"
	assert_between "$(count_definitions)" 1 9
	kill -KILL "$tracer"
	wait_until has_no_definitions
	finish_family
	assert_equal "$(<after)" "$(family code)"
}

test_probes_outlive_the_first_thread() {
	needs_a_place_to_follow
	local load=load=$WORKLOADS/plugin1.so

	family await=start "$load" behead await=go work=2 "$load" "$load" fork{ work=4 } &
	target=$!
	wait_until test -e start.awaited
	start_tracing -Zqp "$target" -n 'pid$target::work:entry { @[probemod] = count(); }'
	touch start
	has linux-6.12 || wait_until grep -q 'put back' "$SCRATCH/stderr"
	wait_until test -e go.awaited
	finish_family
	if has guest && [[ $stderr == *'could wait no longer'* ]]; then
		assert_matches "$stdout" 'family +2$'
	else
		assert_result 'family 2 plugin1.so 3'
	fi
}

test_a_process_without_its_first_thread_can_be_traced() {
	needs_a_place_to_follow
	start_family behead await=go work=2 fork{ work=4 }
	start_tracing -qp "$target" -n "$count"
	finish_family
	assert_result 2
}

test_a_program_that_is_replaced_is_probed_anew() {
	cp "$WORKLOADS/family" program
	start_tracing -qn "uprobe:$PWD/program:work:entry, family:$PWD/program::worked
		{ @[probename] = count(); } uprobe:$PWD/program:work:return /arg1/ { printf(\"live\n\"); }"
	./program work=1
	cp program new
	mv new program
	wait_until grep -q 'has been replaced' "$SCRATCH/stderr"
	./program work=2
	stop_tracing
	assert_equal "$(xargs <<<"$stdout")" 'live entry 3 worked 3'
}
