# Real programs repeat one job while each tracing command comes, and is ended by a signal at a random
# moment. Every result must be that of the first, untraced job, and the program must end with status 0.
# SEED chooses the moments, and ROUNDS says how many each program gets.
# test-where: host
# test-needs: uprobes no-sanitizer
# test-download: servers
# test-timeout: 300
# shellcheck disable=SC2016

# shellcheck source=tests/lib/servers.sh
source "$ROOT/tests/lib/servers.sh"

# The two counts have no common factor, so that 88 rounds in a row make every pair.
commands=(syscall pid usdt run profile crash why step)
signals=(INT TERM HUP QUIT USR1 USR2 PWR XCPU RTMIN ABRT KILL)
rounds=${ROUNDS:-22}

# start_dowse COMMAND: traces `function`, which the process `target` calls in each job.
# The shell and nginx have no USDT probes, so there Dowse only watches for new libraries.
start_dowse() {
	local -a words

	case $1 in
	syscall) words=(-n 'syscall:::entry /pid == $target/ { @[probefunc, ustack()] = count(); }') ;;
	pid) words=(-n "pid\$target::$function:entry, pid\$target::$function:return { trace(arg0); }") ;;
	usdt) words=(-Zn "$provider\$target::: { @[probename] = count(); }") ;;
	run) words=(run syscalls) ;;
	profile) words=(profile) ;;
	crash) words=(crash --in "a.out:$function") ;;
	why) words=(why --returns 0 "$function") ;;
	step) words=(step -n 1000 --limit 300 "$function") ;;
	esac
	env --default-signal dowse "${words[@]}" -p "$target" >dowse.out 2>dowse.err &
	tracer=$!
	wait_until has_ended_or grep -qx dowse "/proc/$tracer/comm"
}

has_ended_or() {
	! kill -0 "$tracer" 2>/dev/null || "$@" 2>/dev/null
}

# is_tracing COMMAND: Dowse blocks SIGTERM once its probes are attached. The pid script must also fire,
# which shows that the jobs do call `function`.
is_tracing() {
	case $1 in
	pid) grep -q "$function" dowse.out ;;
	step) grep -q '^TracerPid:.[1-9]' "/proc/$target/status" ;;
	*) grep -q '^SigBlk:.*[4-7c-f]...$' "/proc/$tracer/status" ;;
	esac
}

has_more_results_than() {
	kill -0 "$target" || fail "the program died in $doing" "$(sort -u results)"
	(($(wc -l <results) > $1))
}

await_a_whole_job() {
	wait_until has_more_results_than $(($(wc -l <results) + 1))
}

# A third of the signals come while Dowse starts, and the others once it has traced a job.
disturb() {
	local command=$1 signal=$2 status=0

	doing="$command, ended by SIG$signal"
	start_dowse "$command"
	if ((RANDOM % 3)); then
		wait_until has_ended_or is_tracing "$command"
		await_a_whole_job
	fi
	nap "0.0$((RANDOM % 10))$((RANDOM % 9 + 1))"
	kill "-$signal" "$tracer" 2>/dev/null || true
	wait "$tracer" 2>/dev/null || status=$?
	((status == 0 || status == 128 + $(kill -l "$signal"))) || grep -q 'no call of' dowse.err ||
		fail "$doing: status $status" "$(<dowse.err)"
	await_a_whole_job
}

# endure PART: takes that quarter of the pairs. The process `worker` writes a line for each job.
endure() {
	local round expected doing='the first job'

	RANDOM=$((${SEED:-1} * 4 + $1))
	ulimit -c 0
	wait_until has_more_results_than 0
	expected=$(head -1 results)
	assert_matches "$expected" "$2"
	for ((round = $1 * rounds; round < ($1 + 1) * rounds; round++)); do
		disturb "${commands[round % ${#commands[@]}]}" "${signals[round % ${#signals[@]}]}"
		[[ $(sort -u results) == "$expected" ]] || fail "after $doing:" "$(sort -u results)"
	done
	touch stop
	wait "$worker"
	assert_equal "$(sort -u results)" "$expected"
}

test_a_shell_pipeline() {
	: >results
	bash -c 'trap "echo SIGCONT" CONT
		until [[ -e stop ]]; do
			echo "$(seq 300 | sort -r | md5sum; echo "${PIPESTATUS[@]}")" | xargs
			sleep 0.02
		done' >>results 2>&1 &
	worker=$! target=$! function=execute_command provider=libc
	endure 0 '^[0-9a-f]{32} - 0 0 0$'
}

test_python_with_threads() {
	needs /usr/bin/python3
	: >results
	/usr/bin/python3 "$HERE/data/threads.py" >>results 2>&1 &
	worker=$! target=$! function=PyThread_acquire_lock_timed provider=python
	endure 1 '^e3b0c442 .* None$'
}

test_nginx() {
	seq 10000 >page
	start_nginx 1 'access_log off; gzip on; gzip_types *;'
	: >results
	until [[ -e stop ]]; do
		fetch page --compressed | md5sum
		nap 0.02
	done >>results 2>&1 &
	worker=$! target=$(pgrep -P "$server") function=ngx_http_parse_request_line provider=libc
	endure 2 "^$(md5sum <page)\$"
	kill -QUIT "$server"
	wait "$server"
	assert_equal "$(<errors)" ''
}

test_postgresql() {
	start_postgresql -c max_connections=5
	: >results
	{
		echo 'select pg_backend_pid() \g backend'
		until [[ -e stop ]]; do
			echo 'select sum(n), md5(string_agg(n::text, null)) from generate_series(1, 100) n;'
			nap 0.02
		done
	} | query >>results 2>&1 &
	worker=$!
	wait_until test -s backend
	target=$(<backend) function=pg_parse_query provider=postgresql
	endure 3 '^5050\|[0-9a-f]{32}$'
	kill -TERM "$server"
	wait "$server"
	assert_equal "$(grep -v ' LOG: ' log)" ''
}
