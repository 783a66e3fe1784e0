# dowse profile --listen at 19 Hz under a mixed load, while it is scraped without a pause. There is no
# peer here: the targets are shares of the machine.

# shellcheck source=scripts/all-day.sh
source scripts/all-day.sh
cd "$SCRATCH" || exit

# judge TITLE VALUE UNIT TARGET
judge() {
	awk -v title="$1" -v value="$2" -v unit="$3" -v target="$4" 'BEGIN {
		printf "    %-44s%8.3f %-4s target %s: %s\n", title, value, unit, target, value < target ? "met" : "MISSED" }'
}

write_mixed_load
start_profiler 'sh -c ". ./mixed-load; wait"'
sleep 30
warm_up=$(profiler_time)
sleep 120
spent=$(($(profiler_time) - warm_up))
peak=$(profiler_memory VmHWM)
stop_profiler

for name in lzma_code 'unparse (ast.py)' 'java.util.Formatter.format (Formatter.java)'; do
	zgrep -qaF "$name" scraped/*.pb.gz || { echo "bench: no profile has $name" >&2 && exit 1; }
done
echo "Profiling xz, Python and Java at 19 Hz; the first 30 s took $((warm_up / 1000000)) ms of CPU time"
judge 'Share of the CPUs in the next two minutes' "$((spent / 120 / $(nproc)))e-7" % 0.3
judge "Peak memory, with the kernel's maps" "$((peak * 1000 / 1024))e-3" MiB 64
echo "    A profile of 10 s has $(($(cat scraped/{4..13}.pb.gz | wc -c) / 10)) bytes"
