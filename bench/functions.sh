# The time that probes add to each call of a user function, on x86-64.

calls=100000

declare -A entry=(
	[dowse]='pidTARGET:a.out:FUNCTION:entry { @ = count(); }'
	[bpftrace]='uprobe:PROGRAM:FUNCTION /pid == TARGET/ { @ = count(); }'
)
declare -A timed=(
	[dowse]='pidTARGET:a.out:FUNCTION:entry { self->began = timestamp; }
		pidTARGET:a.out:FUNCTION:return /self->began/ { @ = quantize(timestamp - self->began); @calls = count(); self->began = 0; }'
	[bpftrace]='uprobe:PROGRAM:FUNCTION /pid == TARGET/ { @began[tid] = nsecs; }
		uretprobe:PROGRAM:FUNCTION /@began[tid]/ { @ = hist(nsecs - @began[tid]); @calls = count(); delete(@began, tid); }'
)
declare -A static=(
	[dowse]='prologuesTARGET:::mark { @ = count(); }'
	[bpftrace]='usdt:PROGRAM:prologues:mark /pid == TARGET/ { @ = count(); }'
)

# A copy of its own, so that no other process meets the peer's probes.
program=$SCRATCH/prologues
cp "$(command -v prologues)" "$program"

untraced() {
	"$program" "$1" $calls | cut -d ' ' -f 2
}

# per_call TRACER SCRIPT FUNCTION
per_call() {
	local script=${2//FUNCTION/$3}

	trace "$1" "${script//PROGRAM/$program}" "$program $3 $calls" |
		awk -v calls=$calls '$1 == "each" { time = $2 } $NF == calls { is_right = 1 }
			END { print time (is_right ? "" : " MISCOUNTED") }'
}

# compare SCRIPTS FUNCTION TITLE [DOWSE-OPTION]
compare() {
	local -n scripts=$1
	local round

	for ((round = 0; round < ROUNDS; round++)); do
		sample baseline untraced "$2"
		sample dowse per_call dowse "${4:+#pragma D option $4$'\n'}${scripts[dowse]}" "$2"
		sample bpftrace per_call bpftrace "${scripts[bpftrace]}" "$2"
	done
	report "$3" ns 1.0 bpftrace
}

compare timed pushes "Added time: a user function's entry and return, timed"
compare timed subtracts 'The same, if its first instruction is one that the kernel would step'
compare timed pushes 'The first of those, as before Linux 6.18' emulation=kernel
compare entry pushes "A user function's entry"
compare entry subtracts 'The same, if its first instruction is one that the kernel would step'
compare entry loads_global 'The same with a later push, as before Linux 6.18' emulation=kernel
compare static marks 'A static probe'

echo 'Probes that take no single step: here, as before Linux 6.18, and with neither way'
for file in "$(ldd "$program" | awk '/libc\.so/ { print $3 }')" "$(find "$(scripts/servers)" -type f -name postgres)"; do
	for probe in entry return; do
		printf '    %-12s%-8s' "${file##*/}" $probe
		for emulation in all kernel inplace; do
			dowse -eS -x emulation=$emulation -n "uprobe:$file::$probe { @ = count(); }" 2>&1 |
				awk '$1 == "instructions:" { cheap += $2 + $7 + $13; all += $2 + $7 + $13 + $16 }
					END { printf "%8.1f%% of %d", 100 * cheap / all, all }'
		done
		echo
	done
done
