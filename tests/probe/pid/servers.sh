# Requests and queries of all workers, traced from their parent's pid, against the servers' own logs.
# test-where: host
# test-needs: uprobes linux-6.12
# test-download: servers
# test-timeout: 120
# shellcheck disable=SC2016

# shellcheck source=tests/lib/servers.sh
source "$ROOT/tests/lib/servers.sh"

# assert_latencies_agree MILLISECONDS: `traced` and `logged` have lines of "PID NAME MICROSECONDS".
# Both must have the same names in the same processes. A busy machine may delay some of either's
# readings of the clock, so it is the median difference that must be within the bound.
assert_latencies_agree() {
	local median

	sort -o traced traced
	sort -o logged logged
	assert_equal "$(cut -d' ' -f1,2 traced)" "$(cut -d' ' -f1,2 logged)"
	median=$(paste traced logged | awk '{ print ($3 > $6 ? $3 - $6 : $6 - $3) }' | sort -n |
		sed -n "$(($(wc -l <logged) / 2))p")
	echo "median difference: $median us"
	assert_between "$median" 0 $(($1 * 1000))
}

# On a busy machine, Dowse may be slow to probe a caller, and says so.
warnings() {
	sed '/waited at a tail call/d' <<<"$stderr"
}

# The rate limit makes each reply take from 0.1 to 0.4 s.
fetch_slowly() {
	local number clients=()

	for number in "$@"; do
		fetch "page?rate=$((200 + 20 * number))k&number=$number" -o /dev/null &
		clients+=($!)
	done
	wait "${clients[@]}"
}

has_new_workers() {
	[[ $(pgrep -P "$server" | grep -cvxF "$1") == 4 ]] && ! pgrep -P "$server" | grep -qxF "$1"
}

test_nginx_before_and_after_a_reload() {
	local workers

	head -c 100k /dev/zero >page
	start_nginx 4 'log_format times "$pid $arg_number $request_time"; access_log times times;
		limit_rate $arg_rate; output_buffers 1 8k;'
	workers=$(pgrep -P "$server")
	start_tracing -x follow -qp "$server" -n '
		pid$target:a.out:ngx_http_create_request:return { began[pid, arg1] = timestamp; }
		pid$target:a.out:ngx_http_arg:entry /copyinstr(arg1, arg2) == "number"/ { self->value = arg3; }
		pid$target:a.out:ngx_http_arg:return /self->value/ {
			this->text = (userland uintptr_t *)self->value;
			self->number = copyinstr(this->text[1], this->text[0]);
			self->value = 0;
		}
		pid$target:a.out:ngx_http_free_request:entry { self->took = timestamp - began[pid, arg0]; }
		pid$target:a.out:ngx_http_free_request:return {
			printf("%d %s %d\n", pid, self->number, self->took / 1000);
		}

		/* The first leaves by a tail call, which leads to the second. */
		pid$target:a.out:ngx_http_handler:entry { self->ran = 0; }
		pid$target:a.out:ngx_http_core_run_phases:return { self->ran = 1; }
		pid$target:a.out:ngx_http_handler:return { @handled[self->ran] = count(); }
		END { printa("handled %d %@d\n", @handled); }'
	fetch_slowly {1..20}
	kill -HUP "$server"
	wait_until has_new_workers "$workers"
	fetch_slowly {21..40}
	kill -QUIT "$server"
	wait "$server"
	stop_tracing
	assert_equal "$(warnings)$(grep handled <<<"$stdout")" 'handled 1 40'
	grep '^[0-9]' <<<"$stdout" >traced
	awk '{ print $1, $2, $3 * 1000000 }' times >logged
	assert_between "$(cut -d' ' -f1 logged | sort -u | wc -l)" 4 8
	assert_latencies_agree 5
}

sleep_in_queries() {
	printf 'select pg_sleep(0.0%d);\n' "$@"
}

# ExecutorRun() is no more than a tail call.
test_postgresql_with_old_and_new_connections() {
	local early

	start_postgresql -c log_min_duration_statement=0 -c 'log_line_prefix=%p '
	{
		wait_until test -e go
		sleep_in_queries {2..9}
	} | query >/dev/null &
	early=$!
	wait_until pgrep -fP "$server" 'test postgres' >/dev/null
	start_tracing -x follow -qp "$server" -n '
		postgresql$target:::query-start { self->query = copyinstr(arg0); }
		pid$target:a.out:ExecutorRun:entry { self->began = timestamp; }
		pid$target:a.out:ExecutorRun:return /self->query != ""/ {
			printf("%d %s %d\n", pid, strchr(self->query, 40), (timestamp - self->began) / 1000);
		}
		postgresql$target:::query-done { self->query = NULL; @done = count(); }
		END { printa("done %@d\n", @done); }'
	touch go
	for _ in 1 2 3; do
		sleep_in_queries {2..9} | query >/dev/null
	done
	wait "$early"
	kill -TERM "$server"
	wait "$server"
	stop_tracing
	assert_equal "$(warnings)$(grep 'done' <<<"$stdout")" 'done 32'
	grep '^[0-9]' <<<"$stdout" >traced
	awk '/duration:/ { print $1, substr($NF, index($NF, "(")), int($4 * 1000) }' log >logged
	assert_latencies_agree 3
}
