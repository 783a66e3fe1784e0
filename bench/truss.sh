# The time that printing every system call adds to each, beside strace.

batches=5

untraced() {
	timed_calls $batches "$1" "$SCRATCH/nanoseconds" && cat "$SCRATCH/nanoseconds"
}

# printed TOOL BATCH_SIZE
printed() {
	local loop=(timed_calls "$batches" "$2" "$SCRATCH/nanoseconds") remark=''

	rm -f "$SCRATCH/output"
	if [[ $1 == dowse ]]; then
		dowse truss -o "$SCRATCH/output" -c "${loop[*]}" || return
	else
		strace -f -o "$SCRATCH/output" "${loop[@]}" || return
	fi
	(($(grep -c 'getppid() *= [0-9]' "$SCRATCH/output") == batches * $2)) || remark=' MISCOUNTED'
	echo "$(<"$SCRATCH/nanoseconds")$remark"
}

for ((round = 0; round < ROUNDS; round++)); do
	sample baseline untraced 20000
	sample dowse printed dowse 20000
	sample strace printed strace 20000
done
report 'Time added to each getppid() by printing all calls into a file' ns 0.05 strace
