# shellcheck shell=bash
# What the benchmark and the stress script share, to measure `dowse profile --listen`.

# Writes `mixed-load`, which fills all idle time with xz, Python and Java until its shell is gone.
write_mixed_load() {
	cat >Busy.java <<-'END'
		import java.util.stream.*;

		public class Busy {
			public static void main(String[] unused) {
				while (ProcessHandle.current().parent().get().pid() == Long.getLong("parent"))
					IntStream.range(0, 20000).mapToObj(n -> String.format("%x %s", n, n / 7.0))
						.map(text -> text.replaceAll("[0-4]+", "x")).sorted()
						.collect(Collectors.groupingBy(String::length));
			}
		}
	END
	javac Busy.java
	cat >busy.py <<-'END'
		import ast, inspect, json, os, sys, threading

		while os.getppid() == int(sys.argv[1]):
		    json.loads(json.dumps(ast.unparse(ast.parse(inspect.getsource(threading))).split()))
	END
	cat >mixed-load <<-'END'
		nice -n 19 java -XX:-UsePerfData -Xmx128m -Dparent=$$ Busy &
		nice -n 19 /usr/bin/python3 busy.py $$ &
		while kill -0 $$ 2>/dev/null; do nice -n 19 xz -c /usr/bin/perl >/dev/null; done &
	END
}

# start_profiler COMMAND: serves its profile, and scrapes that without a pause, 10 s at a time, into
# the folder `scraped`. Sets `profiler`. The overhead limit makes the kernel count the probes' time.
start_profiler() {
	local n=0

	: >profiler.log
	dowse profile --listen 0 -x overhead=100 -c "$1" 2>profiler.log &
	profiler=$!
	until [[ $(<profiler.log) =~ serving\ (http:[^[:space:]]*) ]]; do
		kill -0 "$profiler" || return
		sleep 0.1
	done
	mkdir scraped
	while curl --silent --fail --noproxy '*' -o "scraped/$((++n)).pb.gz" "${BASH_REMATCH[1]}?seconds=10"; do
		:
	done &
	scraper=$!
}

stop_profiler() {
	kill "$profiler"
	wait "$profiler"
	wait "$scraper"
}

# Nanoseconds that the profiler has run, in its threads and in its probes.
profiler_time() {
	awk '$1 == "run_time_ns:" { sum += $2 } FILENAME ~ /schedstat/ { sum += $1 } END { printf "%.0f\n", sum }' \
		"/proc/$profiler"/task/*/schedstat <(profiler_descriptors prog_id)
}

# profiler_descriptors FIELD: the kernel's account of each descriptor that has the field.
profiler_descriptors() {
	grep -ls "^$1" "/proc/$profiler"/fdinfo/* | xargs grep -Ls '^link_type' | xargs cat
}

# profiler_memory FIELD: KiB of its VmRSS or VmHWM, and of its maps and programs in the kernel. The
# maps that it has mapped count once.
profiler_memory() {
	awk -v field="$1:" '
		$1 == field { sum += $2 }
		$1 == "memlock:" { sum += $2 / 1024 }
		/^[0-9a-f]+-[0-9a-f]+ / { is_map = /bpf-map/ }
		$1 == "Rss:" && is_map { sum -= $2 }
		END { print int(sum) }' "/proc/$profiler"/{status,smaps} <(profiler_descriptors memlock)
}
