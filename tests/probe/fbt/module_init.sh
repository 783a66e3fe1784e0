# Every kind of kernel probe reaches a module's init, which is over before anything could attach to it.
# test-where: guest
# test-needs: kprobes

module=$BUILD/modules/$PLACE/bad_start.ko

position() {
	echo "bad_start.c:$(grep -n "/\* $1 \*/" "$ROOT/tests/modules/bad_start.c" | cut -d: -f1)"
}

test_fbt_and_kinst() {
	run dowse -qx "object=$module" -c "insmod $module" -n '
		fbt:bad_start:bad_init:entry { printf("init\n"); }
		fbt:bad_start:bad_check:entry { stack(2); }
		kinst:bad_start:bad_check:entry { seen = local.count; }
		fbt:bad_start:bad_init:return { printf("%d %d\n", seen, (int)arg1); }'
	assert_equal "$(squeeze <<<"$stdout" | sed 's/+0x.*//' | xargs)" \
		'init bad_start`bad_check bad_start`init_module 3 -22'
}

test_an_installed_module_is_found_by_name_with_its_types() {
	rmmod dummy 2>/dev/null || true
	defer rmmod dummy
	run dowse -qc 'modprobe dummy numdummies=2' -n 'fbt:dummy:dummy_setup:entry { @ = sum(args[0]->mtu + 1); }'
	assert_equal "$(squeeze <<<"$stdout")" 2
}

test_step() {
	run dowse step bad_check -c "insmod $module"
	assert_matches "$stdout" '^call 1 of bad_check'
	assert_matches "$stdout" '=0xffffffea'
}

test_why_explains_a_failing_insmod_in_one_run() {
	run dowse why --no-bulk -e EINVAL -c "insmod $module"
	assert_matches "$stdout" '^finit_module\(.* = -1 EINVAL$'
	assert_contains "$stdout" "decided at $(position 'no power of two') (bad_check+"
	assert_contains "$stdout" 'count=3'
}

test_why_explains_a_drivers_probe() {
	defer rmmod bad_start
	run dowse why --no-bulk -e EINVAL -c "insmod $module mode=2"
	assert_matches "$stdout" "^finit_module\(.* = 0, but a driver's probe failed with EINVAL$"
	assert_contains "$stdout" "decided at $(position 'no power of two') (bad_check+"
}

test_the_events_are_removed() {
	dowse -qx "object=$module" -c true -n 'fbt:bad_start:bad_check:entry {}'
	assert_lacks "$(unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; cat /sys/kernel/tracing/dynamic_events')" bad_start
}
