# DWARF to BTF on Debian's cloud kernel, and one struct's layout, beside pahole.

scripts/packages test
vmlinux=$(scripts/debug-kernel)
cat "$vmlinux" >/dev/null

# Both get the flags of a kernel build, so both describe types, functions and per-CPU variables.
encode() {
	local flags=(-J -j2 --btf_gen_floats "--btf_encode_detached=$SCRATCH/out.btf" "$vmlinux")

	rm -f "$SCRATCH/out.btf"
	elapsed /usr/bin/time -f %M -o "$SCRATCH/memory.$1" "${@:2}" "${flags[@]}"
}

mebibytes() {
	awk '{ print $1 / 1024 }' "$SCRATCH/memory.$1"
}

for ((round = 0; round < 3; round++)); do
	sample dowse encode dowse dowse btf encode
	sample pahole encode pahole pahole
done
report 'Encoding the BTF of a kernel, on two threads' ms 0.5 pahole

sample dowse mebibytes dowse
sample pahole mebibytes pahole
report 'Peak memory of that' MiB 1 pahole

for ((round = 0; round < ROUNDS; round++)); do
	sample dowse elapsed dowse layout task_struct
	sample pahole elapsed pahole -C task_struct /sys/kernel/btf/vmlinux
done
report "The layout of task_struct, from the kernel's BTF" ms 0.25 pahole
