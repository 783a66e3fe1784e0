# The mappings of the kernel and of a module, against kallsyms, sysfs and the module's own file.
# test-where: guest
# test-needs: jq x86_64
# shellcheck disable=SC2016 # $target is D's

test_the_kernel_and_a_module() {
	local module=$BUILD/modules/$PLACE/subject.ko address text start function id
	local script='fbt:subject:subject_add:entry /pid == $target/ { @[stack()] = count(); }'

	insmod "$module"
	defer rmmod subject
	echo 'echo add >/sys/module/subject/parameters/run' >call
	dowse -x oformat=pprof -o out.pb.gz -qn "$script" -c 'sh call'
	dowse symbolize --json out.pb.gz "$module" 2>log |
		jq -r '.frames as $frames | .parts[0].locations // [] | to_entries[] | $frames[.key] + .value |
		"\(.module) \(.function) \(.build_id) \(.address) \(.file // "-")"' | sort -u >frames

	read -r _ function id address _ < <(grep -m1 '^vmlinux vfs_write ' frames)
	assert_contains "$(od -An -v -tx1 /sys/kernel/notes | tr -d ' \n')" "$id"
	assert_contains "$(<log)" "found no file with build ID $id ([kernel.kallsyms]_text)"
	read -r text start < <(awk '$3 == "_text" || $3 == "vfs_write" { printf "0x%s ", $1 } END { print "" }' /proc/kallsyms)
	assert_between $((address - 0xffffffff81000000 - (start - text))) 1 2000

	grep '^subject ' frames >own
	assert_contains "$(<own)" subject.c
	while read -r _ function id address _; do
		assert_contains "$(readelf -n "$module")" "Build ID: $id"
		assert_matches "$(addr2line -fij .text -e "$module" "$address")" "^${function%%.*}"
	done <own
}
