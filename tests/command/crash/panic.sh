# The history reaches the console of a kernel that panics at its oops.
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
