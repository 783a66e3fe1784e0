# What the compiler does in line, or only once, to spare a call.
# shellcheck disable=SC2016

# Each name replaces a longer one.
test_execname_of_every_length() {
	local whole=$'a\x01\x80bcdefg\xffhijkl' length expected=''

	cat >rename <<'END'
for ((length = ${#1}; length > 0; length--)); do
	printf %s "${1:0:length}" >/proc/$$/comm
	kill -0 $$
done
END
	run dowse -q -c "bash rename $whole" -n 'syscall::kill:entry /pid == $target/ {
			@[execname] = count(); @[stringof(curthread->comm)] = count();
		}
		END { printa("%s %@d\n", @); }'
	for length in {1..15}; do
		expected+="${whole:0:length} 2"$'\n'
	done
	assert_equal "$(squeeze <stdout | sort)" "$(printf %s "$expected" | sort)"
}

# The thread has no storage at the first lookup of each script.
test_a_thread_local_is_seen_wherever_it_was_first_set() {
	local setter

	for setter in 'self->x = 7;' 'if (pid) self->x = 7;' 'if (!pid) self->y = 1; else self->x = 7;' \
		'for (this->i = 0; this->i < 7; this->i++) self->x++;'; do
		run dowse -q -c 'calls 1' -n "syscall::getppid:entry /pid == \$target && !self->x/ {
			$setter this->set = self->x; self->x = 0; printf(\"%d %d\", this->set, self->x);
		}"
		assert_equal "$setter $stdout" "$setter 7 0"
	done
}

test_quantize_at_every_power_of_two() {
	local sign power expected=''

	run dowse -qn 'BEGIN {
		for (this->i = 0; this->i < 63; this->i++) {
			this->low = 1LL << this->i; this->high = this->low - 1 + this->low;
			@ = quantize(this->low); @ = quantize(this->high, 2);
			@ = quantize(-this->low); @ = quantize(-this->high, 2);
		}
		@ = quantize(0, 5); @ = quantize(1LL << 63, 10); exit(0);
	}'
	for sign in - ''; do
		for power in {0..62}; do
			expected+="$sign$((1 << power)) 3"$'\n'
		done
	done
	assert_equal "$(awk '/\|/ { print $1, $NF }' stdout | sort -n)" \
		"$(sort -n <<<"${expected/ 3$'\n'-4611686018427387904 3/ 3$'\n'-4611686018427387904 13}0 5")"
}
