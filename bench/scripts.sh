# Script frames, on Debian's Python or that in PYTHON. py-spy is measured if it is on the PATH.

python=${PYTHON:-/usr/bin/python3}

# Prints the nanoseconds that each getppid() took, under 20 Python frames or about as many native ones.
cat >"$SCRATCH/calls.py" <<'END'
import os, sys, time

def call():
    began = time.time()
    for _ in range(200000):
        os.getppid()
    print("each", (time.time() - began) * 1e9 / 200000)

level0 = call
for depth in range(18):
    exec(f"def level{depth + 1}():\n    level{depth}()")

def nest(depth):
    sorted([depth - 1], key=nest) if depth else call()

level18() if sys.argv[1] == "script" else nest(3)
END

# added KIND ACTION: the time that counting a stack adds to a call, and the commonest stack's frames.
added() {
	local command="$python $SCRATCH/calls.py $1"

	{
		$command
		trace dowse "syscall::getppid:entry /pid == TARGET/ { @[$2] = count(); }" "$command"
	} | awk '$1 == "each" { time = $2 - time }
		/`/ && !in_stack { script = native = 0 }
		{ in_stack = /`/ }
		/^ +python`/ { script++; next }
		/`/ { native++ }
		END { print time, script + 0, "Python and", native, "native frames" }'
}

for ((round = 0; round < ROUNDS; round++)); do
	sample dowse added script 'jstack()'
	sample ustack added native 'ustack(20)'
done
report 'Time added by counting a jstack() with 20 Python frames, beside a ustack() of 20' ns 3 ustack

cat >"$SCRATCH/server.py" <<'END'
import ast, inspect, os, sys, threading, time

def wait(depth):
    wait(depth - 1) if depth else time.sleep(3600)

for _ in range(8):
    threading.Thread(target=wait, args=(10,), daemon=True).start()
print(flush=True)
while sys.argv[1] == "busy":
    ast.unparse(ast.parse(inspect.getsource(threading)))
wait(0)
END

start_server() {
	coproc exec "$python" "$SCRATCH/server.py" "$1"
	server=$COPROC_PID
	read -r <&"${COPROC[0]}"
}

stop_server() {
	kill "$server"
	wait "$server" || true
}

# Milliseconds of CPU time, from start to exit.
cpu_time() {
	local TIMEFORMAT='%U %S'

	{ time "$@" >/dev/null 2>&1; } 2>&1 | awk '{ print ($1 + $2) * 1000 }'
}

# The probes run in the time of the process that they sample, so the kernel's count of that is added.
# An overhead limit makes it count.
profile_with_dowse() {
	local in_probes

	cpu_time dowse profile -x overhead=100 -F 100 -d 10 -p "$server" -o "$SCRATCH/dowse.folded" >"$SCRATCH/own" &
	sleep 9.9
	in_probes=$(bpftool -j prog | jq '[.[] | select(.name // "" | startswith("dowse")).run_time_ns // 0] | add / 1e6')
	wait $!
	grep -q 'unparse (ast.py)' "$SCRATCH/dowse.folded"
	awk -v probes="$in_probes" '{ printf "%f of which %.0f ms in probes\n", $1 + probes, probes }' "$SCRATCH/own"
}

start_server busy
for ((round = 0; round < 2; round++)); do
	sample dowse profile_with_dowse
	! command -v py-spy >/dev/null || sample py-spy cpu_time py-spy record --nonblocking -r 100 -d 10 \
		-f raw -o "$SCRATCH/py-spy.folded" -p "$server"
done
stop_server
report 'CPU time to profile nine Python threads at 100 Hz for 10 s' ms 0.5 py-spy

start_server idle
for ((round = 0; round < ROUNDS; round++)); do
	sample dowse elapsed dowse stack -p "$server"
	sample gdb elapsed gdb -nx -batch -iex 'set debuginfod enabled off' -p "$server" -ex 'thread apply all bt'
done
stop_server
report 'The stacks of nine sleeping Python threads' ms 0.1 gdb
