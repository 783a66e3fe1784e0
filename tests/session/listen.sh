# --listen, as Prometheus and worse clients use it.
# test-where: host
# test-needs: curl python3
# test-download: prometheus
# test-timeout: 120

# shellcheck source=tests/lib/listening.sh
source "$ROOT/tests/lib/listening.sh"

each_call='syscall::getppid:entry /ppid == $target && execname == "calls"/'

# Traces a shell that runs each line that is written to the descriptor `orders`.
listen_to_shell() {
	mkfifo orders
	exec {orders}<>orders
	start_listening -q -c 'sh orders' "$@"
}

make_calls() {
	echo "calls $*; touch done" >&"$orders"
	wait_until rm -- 'done' 2>/dev/null
}

clients() {
	python3 "$HERE/data/clients.py" "$port" "$@"
}

peak_mib() {
	awk '$1 == "VmHWM:" { print int($2 / 1024) }' "/proc/$tracer/status"
}

prometheus_says() {
	curl -s --noproxy '*' "http://127.0.0.1:$1/api/v1/query" --data-urlencode "query=$2" >answer &&
		[[ $(jq -r '.data.result[].value[1]' answer 2>/dev/null) == "$3" ]]
}

test_prometheus_scrapes_the_exact_count() {
	needs jq
	take_prometheus
	local web

	listen_to_shell -n "$each_call { @calls[execname] = count(); @size = quantize(100); }"
	printf '%s\n' 'scrape_configs:' '- job_name: dowse' '  scrape_interval: 2s' '  static_configs:' \
		"  - targets: ['127.0.0.1:$port']" >prometheus.yml
	web=$(free_port)
	prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address "127.0.0.1:$web" 2>log &
	make_calls 123456 2
	wait_until prometheus_says "$web" 'dowse_calls_total{job="dowse",execname="calls"}' 123456
	prometheus_says "$web" 'dowse_size_bucket{le="127"} + ignoring(le) dowse_size_count' 246912 || fail "$(<answer)"
}

test_a_scrape_has_every_event_before_it() {
	take_prometheus
	listen_to_shell -n "$each_call { @calls = count(); @by[execname] = lquantize(1, 0, 2); }"
	for total in 1000 2000 3000; do
		make_calls 1000 2
		get /metrics >page
		assert_contains "$(<page)" "dowse_calls_total{} $total"
	done
	promtool check metrics <page
	stop_tracing
	assert_status 0
	assert_matches "$stdout" '^ +3000$'
}

test_a_ready_tool_serves_and_writes_at_once() {
	start_listening run syscalls --metrics tool.prom -c 'sh -c "calls 77; touch done; exec sleep 1000"'
	wait_until test -e 'done'
	assert_matches "$(get /metrics)" '^dowse_.*script="tool".*"getppid"} 7[78]$'
	assert_matches "$(<tool.prom)" '^dowse_.*script="tool".*"getppid"} 7[78]$'
}

sockets_of_tracer() {
	find "/proc/$tracer/fd" -lname 'socket:*' -printf '%l\n' | tr -dc '0-9\n' |
		awk 'FILENAME == "-" { own[$1]; next } $10 in own { print $2 }' - /proc/net/{tcp,udp}*
}

test_only_the_flag_opens_a_port_and_on_loopback() {
	start_tracing -q --metrics file.prom
	assert_equal "$(sockets_of_tracer)" ''
	assert_lacks "$(<"/proc/$tracer/maps")" libmicrohttpd
	stop_tracing
	start_listening -n BEGIN
	assert_matches "$(sockets_of_tracer)" "^(0100007F|7F000001):$(printf %04X "$port")$"
	assert_refused 1 "cannot listen on $port: Address already in use" dowse --listen "$port" -qn 'BEGIN { trace(1); }'
	assert_equal "$stdout" ''
}

test_addresses_that_are_unclear_are_refused() {
	assert_refused 2 'say 9464 for loopback, or 0.0.0.0:9464' dowse --listen :9464 -n BEGIN
	assert_refused 2 'goes in brackets' dowse --listen ::1:9464 -n BEGIN
	for address in '' 65536 -1 localhost 127.0.0.1: http://127.0.0.1:9464; do
		assert_refused 2 "takes PORT or HOST:PORT, not '$address'" dowse --listen "$address" -n BEGIN
	done
	assert_refused 2 '--listen needs a port' dowse -n BEGIN --listen
	assert_refused 2 '--listen needs bufpolicy=switch' dowse --listen 0 -x bufpolicy=ring -n BEGIN
	assert_refused 1 "no option 'listen'" dowse -n '#pragma D option listen=0
		BEGIN { exit(0); }'
}

test_other_paths_and_methods_are_refused() {
	start_listening -n BEGIN
	assert_equal "$(get '/<b>' -w '%{http_code}')" $'this Dowse serves /metrics\n404'
	assert_equal "$(get /debug/pprof/profile -o /dev/null -w '%{http_code}')" 404
	assert_equal "$(clients malformed | xargs)" 'refused refused refused refused 405 405 405'
	assert_contains "$(get /metrics --head)" 'Content-Type: text/plain; version=0.0.4'
}

test_bad_clients_cost_no_record_and_keep_no_scraper_out() {
	listen_to_shell -o records -n "$each_call { @calls = count(); printf(\"call\\n\"); }"
	echo 'n=0; until [ -e stop ]; do calls 500; n=$((n + 500)); sleep 0.01; done; echo $n >next; mv next made' >&"$orders"
	assert_equal "$(clients slow)" '200 closed'
	assert_equal "$(clients crowd /metrics)" '100 of 200'
	clients malformed >/dev/null
	touch stop
	wait_until test -e made
	assert_contains "$(get /metrics)" "dowse_calls_total{} $(<made)"
	stop_tracing
	assert_equal "$(grep -c call records) ${stderr#*metrics}" "$(<made) "
}

# Each page has 4 MB, so forty would take 160.
test_answers_that_are_not_read_take_bounded_memory() {
	needs no-sanitizer
	local before

	listen_to_shell -x strsize=4k -n "$each_call { @wide[n++, \"$(printf '%4000s' .)\"] = count(); }"
	make_calls 1000
	get /metrics -o page
	assert_between "$(wc -c <page)" 4000000 4200000
	before=$(peak_mib)
	assert_equal "$(clients deaf)" '200 cut'
	assert_between "$(($(peak_mib) - before))" 0 64
}
