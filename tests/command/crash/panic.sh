# Oopses that a guest does not survive whole.
# test-where: console

test_the_history_survives_a_panic() {
	cat >job <<-END
		insmod '$BUILD/modules/$PLACE/crasher.ko'
		dowse crash --kernel --console --in 'crasher:corrupt_stack' -c "sh -c 'echo smash >/proc/crasher'"
	END
	run env -C "$ROOT" scripts/guest --kernel "$PLACE" --append oops=panic --timeout 250 \
		--console "$SCRATCH/console" "$(<job)"
	assert_status 125
	assert_contains "$(<console)" 'Kernel panic - not syncing: Fatal exception'
	assert_matches "$(<console)" 'dowse: +1  return  from corrupt_stack\+0x[^ ]* \[crasher\] to 0x0'
	assert_contains "$(<console)" 'did not go back to its caller, run+0x'

	# The oops itself cannot tell.
	assert_lacks "$(grep -v dowse: console)" corrupt_stack
}

# A module that has oopsed in its init can never be removed, so this takes a guest of its own.
test_an_oops_in_a_modules_init() {
	local line

	line=$(grep -n '/\* oops \*/' "$ROOT/tests/modules/bad_start.c" | cut -d: -f1)
	run env -C "$ROOT" scripts/guest --kernel "$PLACE" --timeout 250 \
		"dowse crash --kernel --in 'bad_start:*' -c 'insmod $BUILD/modules/$PLACE/bad_start.ko mode=1'"
	assert_matches "$stdout" "instruction +bad_start.bad_poke\+0x[0-9a-f]+ \(bad_start.c:$line\)"
	assert_matches "$stdout" '^ +1  (call|entry) +from bad_start.init_module.* to bad_start.bad_poke'
}
