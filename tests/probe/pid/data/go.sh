# shellcheck shell=bash
# Checks of a build of calls.go, which is $1, that hold on every processor.

GO_DATA=$ROOT/tests/probe/pid/data

check_go_values() {
	run dowse -qs "$GO_DATA/calls.d" -c "$1 values"
	assert_equal "$stderr$stdout" "$(<"$GO_DATA/calls.out")"
}

# The first instruction runs again each time that the stack has grown.
check_go_entry_fires_once() {
	local entries returns sum huge again

	run dowse -qc "$1 grow" -n '
		pid$target::main.deep:entry { @entries = count(); @sum = sum(arg0); }
		pid$target::main.deep:return { @returns = count(); }
		pid$target::main.huge:entry { @huge = count(); }
		pid$target::main.deep:0 { @again = count(); }
		END { printa("%@d %@d %@d %@d %@d", @entries, @returns, @sum, @huge, @again); }'
	read -r entries returns sum huge again <<<"$stdout"
	assert_equal "$entries $returns $sum $huge" "400 400 $((4 * 99 * 100 / 2)) 4"
	assert_between "$again" 401 1000
}

# handle() is given the number that runtime.Stack() prints. The second 20 reuse the first's runtime.g.
check_go_goroutines() {
	run dowse -qc "$1 sleep" -n '
		pid$target::main.handle:entry {
			@entries[goid == arg0, goroutine->calls++] = count();
			goroutine->number["kept"] = arg0;
		}
		pid$target::main.handle:return { @returns[goroutine->number["kept"] == goid] = count(); }'
	assert_equal "$stderr$(xargs <<<"$stdout")" '1 0 40 1 40'
}
