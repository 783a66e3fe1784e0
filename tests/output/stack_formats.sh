# -x oformat=folded, flamegraph and pprof.
# shellcheck disable=SC2016 # $target is D's

three_writes() {
	dowse -c 'dd if=/dev/zero of=/dev/null bs=1000 count=3 status=none' "${@:2}" \
		-qn "syscall::write:entry /pid == \$target/ { $1; }"
}

test_folded_stacks_are_the_printed_ones_reversed() {
	local frames

	frames=$(three_writes '@[ustack()] = count()' | squeeze | sed '$d' | grep -c .)
	run three_writes 'if (++writes == 3) @[stack(), ustack(), execname, arg0] = sum(writes * arg2)' -x oformat=folded
	assert_equal "$stderr" ''
	assert_matches "$stdout" '^dd;1;[^ ]*.*__libc_start_main;.*write;.*_\[k\] 3000$'
	assert_equal "$(tr ';' '\n' <<<"$stdout" | grep -vc '_\[k\]')" $((frames + 2))
}

test_all_else_goes_to_standard_error() {
	run three_writes '@stacks[ustack(1)] = count(); @bytes = sum(arg2); printf("wrote\n")' -x oformat=folded
	assert_matches "$stdout" '^[_a-zA-Z]*write 3$'
	assert_equal "$(squeeze <<<"$stderr")" $'wrote\nwrote\nwrote\n3000'
}

test_intervals_add_up_and_nothing_counts_twice() {
	local ending

	for ending in 'printa(@)' 'printa(@); clear(@)' 'printa(@); trunc(@)' 'printa(@); trunc(@, 5)'; do
		assert_equal "$(three_writes "@[ustack(1)] = count(); $ending" -x oformat=folded | cut -d' ' -f2)" 3
	done
	run three_writes '@[ustack(1)] = count(); clear(@)' -x oformat=folded
	assert_equal "$stdout$stderr" 'dowse: no stack was counted'
}

test_several_aggregations_and_negative_sums() {
	run three_writes '@a[ustack(1)] = count(); @b[ustack(1)] = sum(500); normalize(@b, 100); @c[ustack(1)] = sum(-1)' \
		-x oformat=folded
	assert_equal "$(awk -F '[; ]' '{ print $1, $NF }' <<<"$stdout")" $'@a 3\n@b 15'
	assert_equal "$stderr" 'dowse: @c: left out 1 stack whose sum is below 0'
}

test_a_flame_graph_replaces_its_file_and_keeps_keys_as_text() {
	needs python3
	echo stale >graph.svg
	three_writes '@bytes["<script>&\n", ustack()] = sum(arg2)' -x oformat=flamegraph -o graph.svg
	assert_equal "$(python3 -c 'import xml.etree.ElementTree as tree
print(*[title.text for title in tree.parse("graph.svg").findall(".//{*}title")][:2], sep="\n")')" \
		$'all (3,000, 100.00%)\n<script>&  (3,000, 100.00%)'
}

test_go_reads_the_pprof() {
	needs go
	three_writes '@bytes[execname, ustack()] = sum(arg2)' -x oformat=pprof -o bytes.pb.gz
	run go tool pprof -traces -symbolize=none bytes.pb.gz
	assert_contains "$stdout" 'Type: @bytes'
	assert_matches "$stdout" '^ +3000 +[_a-zA-Z]*write$'
	assert_matches "$stdout" '^ +dd$'
}

test_what_cannot_be_drawn_is_refused() {
	echo kept >graph.svg
	assert_refused 2 'needs an aggregation that has a stack as a key' \
		three_writes '@[execname] = count()' -x oformat=flamegraph -o graph.svg
	assert_equal "$(<graph.svg)" kept
	assert_refused 2 'needs count() or sum(), but @times has avg()' \
		three_writes '@times[ustack()] = avg(arg2)' -x oformat=folded
	assert_refused 2 'not for this command' dowse profile -x oformat=folded -c true
}
