# The time that printing every system call adds to each, beside strace.

batches=5 batch_size=10000
loop=(timed_calls "$batches" "$batch_size" "$SCRATCH/nanoseconds")

untraced() {
	"${loop[@]}" && cat "$SCRATCH/nanoseconds"
}

printed() {
	local remark=''

	rm -f "$SCRATCH/output"
	if [[ $1 == dowse ]]; then
		dowse truss -o "$SCRATCH/output" -c "${loop[*]}" || return
	else
		strace -f -o "$SCRATCH/output" "${loop[@]}" || return
	fi
	(($(grep -c 'getppid() *= [0-9]' "$SCRATCH/output") == batches * batch_size)) || remark=' MISCOUNTED'
	echo "$(<"$SCRATCH/nanoseconds")$remark"
}

for ((round = 0; round < ROUNDS; round++)); do
	sample baseline untraced
	sample dowse printed dowse
	sample strace printed strace
done
report 'Time added to each getppid() by printing all calls into a file' ns 0.05 strace
