# A probed file gets new contents. The kernel would plant the old probes in the new code.
# test-where: anywhere
# shellcheck disable=SC2016

one=$WORKLOADS/plugin1.so two=$WORKLOADS/plugin2.so
calls='pid$target:plug.so:work:entry { @ = count(); }'

# reloading COMMAND: steps that load three versions, each put in place by `COMMAND VERSION plug.so`.
reloading() {
	local version

	for version in "$one" "$two" "$one"; do
		printf "'run=%s %s plug.so' load=./plug.so unload " "$1" "$version"
	done
}

test_an_overwritten_library_is_probed_anew() {
	run dowse -Zqn "$calls" -c "plugins $(reloading cp)"
	assert_equal "$(xargs <<<"$stdout")" '41 42 41 3'
}

test_a_replaced_library_is_probed_anew() {
	! has guest || skip 'it does not depend on the kernel'
	run dowse -Zqn "$calls" -c "plugins $(reloading install)"
	assert_equal "$(xargs <<<"$stdout")$stderr" '41 42 41 3'
}

test_a_running_process_may_reload_what_it_had_at_the_start() {
	local command

	for command in cp install; do
		rm -f go*
		cp "$one" plug.so
		plugins load=./plug.so await=go call unload "run=$command $two plug.so" load=./plug.so >said &
		wait_until test -e go.awaited
		run dowse -qp $! -wn "$calls"' BEGIN { system("touch go"); }'
		assert_equal "$(xargs <said), $(xargs <<<"$stdout")" '41 41 42, 2'
	done
}

test_the_recorder_probes_the_new_code() {
	! has guest || skip 'it does not depend on the kernel'
	needs branch-probes
	run dowse -Zq -x branchsource=software -x branchin='plug.so:*' -c "plugins $(reloading cp)" \
		-n 'syscall::exit_group:entry /pid == $target/ { branches(); }'
	assert_equal "$(head -3 <<<"$stdout" | xargs)" '41 42 41'
}

test_a_writer_that_keeps_the_file_open() {
	local steps='' version

	for version in "$one" "$two" "$one"; do
		steps+="'run=cat $version >/proc/self/fd/9' load=/proc/self/fd/9 unload "
	done
	run dowse -Zqn 'pid$target::work:entry { @ = count(); }' -c "plugins memfd $steps"
	assert_equal "$(xargs <<<"$stdout")$stderr" '41 42 41 3'
	run dowse -Zqn 'pid$target::work:entry { @ = count(); }' -c "plugins $steps" 9<>plug.so
	assert_equal "$(xargs <<<"$stdout")$stderr" '41 42 41 3'
}

test_a_program_is_overwritten_between_two_execs() {
	cp "$WORKLOADS/calls" program
	cp "$WORKLOADS/plugins" first
	run dowse -Zqn 'pid$target:first::entry { @[probefunc] = count(); }' \
		-c "./first exec=$WORKLOADS/plugins 'run=cp $WORKLOADS/spin first; cp $WORKLOADS/plugins first' exec=./first noise=3"
	assert_matches "$stdout" 'noise +3$'
}

has_fired() {
	plugins load=./plug.so >>said
	grep -q "$1" stdout
}

test_a_probe_by_path_spares_every_process_even_while_dowse_is_busy() {
	cp "$one" plug.so
	start_tracing -qw -n 'uprobe:./plug.so:work:entry /progenyof($1)/ { printf("fired\n"); }
		BEGIN { system("cp %s plug.so; plugins load=./plug.so >said; touch done", $$2); }' "$BASHPID" "$two"
	wait_until test -e "done"
	wait_until has_fired fired
	stop_tracing
	assert_equal "$(sort -u said)" 42
	assert_contains "$stderr" 'plug.so was opened for writing'
}

test_a_file_without_a_lease_is_polled() {
	cp "$one" plug.so
	chown 1 plug.so
	run setpriv --bounding-set=-lease dowse -Zqn "$calls" \
		-c "plugins load=./plug.so unload 'run=cp $two plug.so; until test -s stderr; do sleep 0.1; done' load=./plug.so"
	assert_equal "$(xargs <<<"$stdout")" '41 42 2'
	assert_contains "$stderr" 'could have no lease'
}
