# dowse profile --listen, as `go tool pprof` uses it.
# test-where: host
# test-needs: curl go python3
# test-timeout: 180

# shellcheck source=tests/lib/listening.sh
source "$ROOT/tests/lib/listening.sh"

pprof() {
	PPROF_TMPDIR=$SCRATCH go tool pprof "$@" 2>pprof.log || fail "$(<pprof.log)"
}

# Profiles a shell that runs each line that is written to the descriptor `orders`.
listen_to_shell() {
	mkfifo orders
	exec {orders}<>orders
	start_listening profile -c 'sh orders' "$@"
}

order() {
	echo "$*; touch done" >&"$orders"
	wait_until rm -- 'done' 2>/dev/null
}

# Returns once the samples count for the request: a later scrape is answered no sooner than it begins.
begin_profile() {
	get "/debug/pprof/profile?seconds=3600" --verbose -o "$1" 2>"$1.log" &
	client=$!
	wait_until grep -qs '^> Accept' "$1.log"
	get /metrics >/dev/null
	get /metrics >/dev/null
}

# samples FILE PPROF-FLAG...
samples() {
	pprof -symbolize=none -sample_index=samples -top -nodefraction=0 "${@:2}" "$1" |
		awk '/^Showing nodes/ { print $5 + 0 }'
}

test_go_tool_pprof_fetches_a_profile() {
	start_listening profile -c 'spin 1000000'
	pprof -seconds 2 -raw "$url/debug/pprof/profile" >raw
	assert_matches "$(<raw)" "^Period: $((1000000000 / 19))$"
	assert_matches "$(<raw)" '^Duration: [2-9]\.'
	assert_matches "$(<raw)" "pid:\[$(pgrep -P "$tracer" -x spin)"
	assert_contains "$(</proc/self/cgroup)"$'\n' ":$(sed -n 's/.*cgroup:\[\([^]]*\)\].*/\1/p' raw | sort -u)"$'\n'
	assert_matches "$(pprof -top -cum "$url/debug/pprof/profile?seconds=2")" '% +heavy$'
}

test_go_tool_pprof_fetches_a_profile_that_lacks_names() {
	strip -o bare "$WORKLOADS/spin"
	start_listening profile -F 99 -c './bare 1000000'
	assert_matches "$(pprof -top "$url/debug/pprof/profile?seconds=1")" '% +\[bare\]$'
	assert_matches "$(pprof -top -cum "$WORKLOADS/spin" "$url/debug/pprof/profile?seconds=1")" '% +heavy$'
}

test_dropped_samples_are_in_the_profile_and_are_told_once() {
	listen_to_shell -F 997 -x aggsize=2k
	begin_profile out.pb.gz
	order spin 50
	get /metrics >/dev/null
	order spin 50
	get /metrics >page
	stop_tracing
	wait "$client"
	assert_between "$(samples out.pb.gz)" 200 800
	assert_between "$(samples out.pb.gz -focus='dropped samples')" 100 800
	assert_matches "$(<page)" 'kind="aggregation"} [1-9][0-9]{2}$'
	assert_equal "$(grep -c 'aggregation drop' stderr)" 1
}

test_a_request_gets_the_samples_of_its_own_time_even_if_dowse_ends() {
	local clients=()

	for name in before during overlap; do
		cp "$WORKLOADS/spin" $name
	done
	listen_to_shell -F 997
	order ./before 50
	begin_profile long.pb.gz
	clients+=("$client")
	order ./during 100
	begin_profile short.pb.gz
	order ./overlap 100
	stop_tracing
	wait "${clients[0]}" "$client"
	assert_status 0
	assert_equal "$stdout" ''
	assert_equal "$(samples long.pb.gz -tagfocus=process=before) $(samples short.pb.gz -tagfocus=process=during)" '0 0'
	assert_between "$(samples long.pb.gz -tagfocus=process=during)" 200 800
	assert_between "$(samples long.pb.gz -tagfocus=process=overlap)" 200 800
	assert_equal "$(samples short.pb.gz -tagfocus=process=overlap)" "$(samples long.pb.gz -tagfocus=process=overlap)"
}

test_a_hundred_requests_at_once_are_all_served() {
	start_listening profile -F 997 -c 'spin 1000000'
	assert_equal "$(python3 "$ROOT/tests/session/data/clients.py" "$port" crowd '/debug/pprof/profile?seconds=1')" '100 of 200'
	assert_equal "$(get /metrics | grep -E 'kind="(aggregation|missed)"' | awk '{ print $2 }' | xargs)" '0 0'
}

test_requests_are_limited_and_an_abandoned_one_makes_room() {
	local n

	listen_to_shell
	for ((n = 0; n < 16; n++)); do
		begin_profile "$n.pb.gz"
	done
	assert_equal "$(get '/debug/pprof/profile?seconds=1' -w '%{http_code}')" \
		$'too many other profiles are being taken; try again later\n503'
	pkill -P "$client"
	wait_until get '/debug/pprof/profile?seconds=1' --fail -o next.pb.gz 2>/dev/null
	gzip -t next.pb.gz
}

test_what_cannot_be_served_is_refused() {
	listen_to_shell
	for seconds in 0 3601 -1 1.5 x '' 99999999999999999999; do
		assert_equal "$(get "/debug/pprof/profile?seconds=$seconds" -w '%{http_code}')" \
			$'seconds must be a whole number from 1 to 3600\n400'
	done
	assert_refused 2 'cannot take --off-cpu' dowse profile --listen 0 --off-cpu -c true
	assert_refused 2 'keeps no samples for -o' dowse profile --listen 0 -o out.svg -c true
}

# With so short a period, stacks, files and code are forgotten and met again hundreds of times.
# The scripts pause for scrapes, so that they cannot end before Dowse has read their runtimes.
test_what_is_forgotten_is_named_again() {
	echo 'function inner(n) { return String(n).length; }
		function outer(n) { return inner(n) ^ inner(n >> 2); }
		function burst(left) {
			for (let n = 0, sum = 0; n < 300000 || sum < 0; n++) sum += outer(n);
			require("child_process").execSync("sh pause");
			if (left) setImmediate(burst, left - 1);
		}
		burst(6);' >bursts.js
	printf '%s\n' 'import os' 'def snake(): sum(range(2000000))' 'for _ in range(3): snake(); os.system("sh pause")' >bursts.py
	listen_to_shell -F 997 -x metricsrate=1ms
	echo "curl --silent --noproxy '*' '$url/metrics?[1-4]' >/dev/null" >pause
	begin_profile out.pb.gz
	order 'for n in 1 2 3; do /usr/bin/python3 bursts.py; spin 10; done; ! command -v node || node bursts.js'
	stop_tracing
	wait "$client"
	pprof -symbolize=none -traces out.pb.gz >traces
	assert_lacks "$(<traces)" 'buffer full'
	assert_between "$(samples out.pb.gz -focus='^snake \(bursts.py\)$')" 30 100000
	assert_between "$(samples out.pb.gz -focus='^heavy$' -tagfocus=process=spin)" 30 100000
	assert_equal "$(samples out.pb.gz -focus='^snake' -ignore='^<module> \(bursts.py\)$')" 0
	! has node || assert_between "$(samples out.pb.gz -focus='^burst \(bursts.js\)$')" 10 100000
	assert_equal "$(samples out.pb.gz -focus='^(burst|outer|inner)$')" 0
}

has_closed() {
	get /metrics >/dev/null
	[[ -z $(find "/proc/$tracer/fd" -lname "*/$1" 2>/dev/null) ]]
}

# Naming a PLT stub makes a code module, which goes when the file is closed.
test_a_program_with_samples_in_its_plt_is_closed_and_runs_again() {
	needs cc x86_64
	printf '%s\n' '.globl main; main: mov $300000000, %eax; jmp 1f' \
		'.section .plt.spin, "ax"; 1: dec %eax; jnz 1b; ret' | cc -z noexecstack -o stubs -xassembler -
	MALLOC_PERTURB_=165 listen_to_shell -F 997
	begin_profile out.pb.gz
	order ./stubs
	wait_until has_closed stubs
	order ./stubs
	stop_tracing
	assert_status 0
	wait "$client"
	assert_between "$(samples out.pb.gz -focus='plt')" 1 100000
}
