# Probes that run at once, on two CPUs or inside one another, do not disturb each other.
# shellcheck disable=SC2016

each_call='syscall::getppid:entry /pid == $target/'
count=400000
! has guest || count=20000

test_a_global_counter_is_exact() {
	run dowse -q -c "calls $count 2" -n "long wide;
		$each_call { n++; wide -= 2; } END { printf(\"%d %d\", n, wide); }"
	assert_equal "$stdout" "$count -$((2 * count))"
}

# The second run keeps them in a hash map, where the first has task storage.
test_thread_locals_are_per_thread() {
	local option

	for option in quiet dynvarsize=1m; do
		run dowse -q -x "$option" -c "calls $count 4" -n "$each_call { @[tid] = max(++self->n); }
			END { printa(\"%@d\\n\", @); }"
		assert_equal "$(uniq -c stdout | squeeze | head -n 1)" "4 $((count / 4))"
	done
}

test_a_timer_inside_a_probe_has_its_own_scratch() {
	run dowse -q -c "calls $count 2" -n "
		$each_call { this->s = strjoin(\"out\", \"er\"); @[toupper(this->s)] = count(); }
		profile-4999 /pid == \$target/ { this->s = strjoin(\"in\", \"ner\"); @[toupper(this->s)] = count(); }"
	assert_equal "$(squeeze <stdout | sed 's/^INNER.*/INNER/' | sort)$stderr" $'INNER\nOUTER '"$count"
}

# With interrupts off, the kernel cannot refill the cache that new keys come from.
test_many_new_keys_in_one_interrupt_are_all_kept() {
	run dowse -qn 'tick-10ms { for (i = 0; i < 24; i++) @[i] = quantize(i); exit(0); }
		END { printa("%d\n", @); }'
	assert_equal "$(squeeze <stdout | sort -n)$stderr" "$(seq 0 23)"
}
