# --metrics, as Prometheus's own tools read it.
# test-where: host
# test-download: prometheus

# shellcheck source=tests/lib/listening.sh
source "$ROOT/tests/lib/listening.sh"

each_call='syscall::getppid:entry /pid == $target/'
every_kind='BEGIN {
	this->disk = "a\"b\\\n\377";
	@calls[this->disk, 1 + 1] = count(); @calls[this->disk, 2] = count();
	@bytes = sum(5); @depth = max(-3); @wait_seconds = avg(4); @wait_seconds = avg(8);
	@size[cpu * 0] = quantize(3); @size[0] = quantize(4); @size[1] = quantize(1); @size_sum[0] = sum(7);
	exit(0);
}'

test_each_function_has_its_type() {
	take_prometheus
	dowse -q --metrics disk.prom -n "$every_kind" >/dev/null
	promtool check metrics <disk.prom
	assert_equal "$(grep -v 'HELP\|dowse_script_' disk.prom | sed 's/script="disk",\?//' | LC_ALL=C sort)" \
		"$(LC_ALL=C sort "$HERE/data/every_kind.prom")"
}

# Sets `page` to what node_exporter makes of this folder, which must be all of it.
ask_node_exporter() {
	needs curl python3
	take_prometheus
	url=http://127.0.0.1:$(free_port)
	prometheus-node-exporter --web.listen-address "${url#http://}" --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory "$PWD" 2>exporter.log &
	wait_until get /metrics -o page 2>/dev/null
	page=$(<page)
	assert_contains "$page" 'node_textfile_scrape_error 0'
	assert_equal "$(grep -c ^dowse_ page)" "$(cat ./*.prom | grep -c ^dowse_)"
}

test_node_exporter_serves_two_scripts() {
	dowse -q --metrics one.prom -n "$every_kind" >/dev/null
	dowse -q --metrics two.prom -n "$every_kind" >/dev/null
	ask_node_exporter
	assert_contains "$page" 'dowse_bytes_total{script="one"} 5'
	assert_contains "$page" 'dowse_size_bucket{key0="0",script="two",le="7"} 2'
}

test_node_exporter_serves_one_name_with_every_function() {
	local n=0 statement

	for statement in '@x = count()' '@x = sum(5)' '@x_total = sum(6)' '@x = max(7)' '@x = min(8)' '@x = avg(9)' \
		'@x = quantize(1)' '@x = lquantize(1, 0, 9)' '@x_total = max(2)' '@x_avg_sum = max(3)' '@x_quantize = min(4)'; do
		dowse -q --metrics "$((++n)).prom" -n "BEGIN { $statement; exit(0); }" >/dev/null 2>"$n.said"
	done
	ask_node_exporter
	for statement in '_total{script="2"} 5' '{script="5"} 8' '_avg_sum{script="6"} 9' '_quantize_count{script="7"} 1'; do
		assert_contains "$page" "dowse_x$statement"
	done
	assert_equal "$(cat {1..5}.said)" ''
	assert_contains "$(<6.said)" '@x is written as dowse_x_avg, since another file'
}

test_node_exporter_serves_a_file_of_the_first_release_too() {
	cp "$HERE/data/first_release.prom" .
	dowse -q --metrics new.prom -n "$every_kind" >/dev/null
	ask_node_exporter
	assert_contains "$page" 'dowse_bytes_total{script="first_release"} 5'
	assert_contains "$page" 'dowse_bytes_total{script="new"} 5'
}

test_totals_appear_while_tracing_and_lose_nothing() {
	mkfifo go
	start_tracing -q --metrics m.prom -x metricsrate=20ms -c "sh -c 'calls 20000 2; read -r _ <go; calls 6'" \
		-n 'syscall::getppid:entry /ppid == $target/ { @calls = count(); @by[execname] = count(); }'
	wait_until grep -qx 'dowse_calls_total{script="m"} 20000' m.prom
	echo >go
	wait "$tracer"
	assert_contains "$(<m.prom)" 'dowse_by_total{script="m",execname="calls"} 20006'
}

test_a_script_that_clears_still_prints_every_event() {
	run dowse -q --metrics m.prom -x metricsrate=1ms -c 'calls 100000 2' -n "$each_call { @[tid] = count(); }
		tick-5ms, END { printa(\"%@d\\n\", @); clear(@); }"
	assert_equal "$(awk '{ sum += $1 } END { print sum }' stdout)$stderr" 100000
}

test_drops_and_errors_are_metrics() {
	run dowse -q --metrics m.prom -x aggsize=4k -c 'calls 1000' \
		-n "$each_call { @n[n++] = count(); } $each_call { trace(*(int *)0); }"
	assert_equal "$(awk '/^dowse_n_total|kind="aggregation"/ { sum += $2 } END { print sum }' m.prom)" 1000
	assert_contains "$(<m.prom)" 'dowse_script_errors_total{script="m"} 1000'
}

test_what_cannot_work_is_refused_before_BEGIN() {
	assert_refused 1 'cannot write missing/m.prom' dowse --metrics missing/m.prom -qn 'BEGIN { trace(1); }'
	assert_equal "$stdout" ''
	assert_refused 1 'two metrics would be named dowse_a_total' \
		dowse --metrics m.prom -n 'BEGIN { @a = count(); @a_total = count(); }'
	assert_refused 2 bufpolicy dowse --metrics m.prom -x bufpolicy=ring -n BEGIN
}
