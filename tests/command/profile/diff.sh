# dowse profile --diff. The files named first_release were written by release 0.1.0.
# test-where: host
# test-needs: jq

saved=$HERE/data/first_release

# The second is twice as long. In it, parse has gone, cache is new, and render's share is the same.
write_pair() {
	printf '%s\n' 'app;main;parse 30' 'app;main;render 50' 'app;main;render;write_[k] 20' >before.folded
	printf '%s\n' 'app;main;cache 80' 'app;main;render 100' 'app;main;render;write_[k] 20' >after.folded
}

rows() {
	dowse profile --diff "$@" | sed '1,5d; /^$/,$d' | squeeze
}

test_shares_are_compared_and_what_vanished_is_listed() {
	write_pair
	assert_equal "$(rows before.folded after.folded)" '0.0% 40.0% +40.0 0.0% 40.0% +40.0 - cache
30.0% 0.0% -30.0 30.0% 0.0% -30.0 - parse
20.0% 10.0% -10.0 20.0% 10.0% -10.0 - write
50.0% 50.0% +0.0 70.0% 60.0% -10.0 - render'
	assert_equal "$(rows before.folded after.folded -n 1 | wc -l)" 1
	dowse profile --json --diff before.folded after.folded >out
	assert_equal "$(jq -c 'select(.type == "comparison") | [.before.total, .after.total]' out)" '[100,200]'
	assert_equal "$(jq -c 'select(.function == "write") | [.kind, .self]' out)" '["kernel",{"before":20,"after":20,"change":-10}]'
	assert_equal "$(jq -c 'select(.frames[0].function == "parse") | [.before, .after, .change]' out)" '[30,0,-30]'
}

test_the_graph_shows_both_sides_and_keeps_names_as_text() {
	needs python3
	write_pair
	sed -i 's/cache/<b>\&"/' after.folded
	dowse profile --diff before.folded after.folded -o diff.svg -o diff.html >/dev/null
	assert_equal "$(python3 -c 'import xml.etree.ElementTree as tree
for box in tree.parse("diff.svg").findall(".//*[@class=\"box\"]")[3:]:
    print(box.get("width"), box.find("{*}rect").get("fill").split(",")[0], box.find("{*}title").text)')" \
		'20.0000% hsl(4 <b>&" (+40.00; before: 0, 0.00%; after: 80, 40.00%)
15.0000% hsl(215 parse (-30.00; before: 30, 30.00%; after: 0, 0.00%)
65.0000% hsl(215 render (-10.00; before: 70, 70.00%; after: 120, 60.00%)
15.0000% hsl(215 write (-10.00; before: 20, 20.00%; after: 20, 10.00%)'
	assert_contains "$(<diff.html)" "$(<diff.svg)"
}

test_one_run_of_the_first_release_is_equal_in_both_formats() {
	local name

	for name in on stripped; do
		assert_contains "$(dowse profile --diff "${saved}_$name.pb.gz" "${saved}_$name.folded" 2>&1)" \
			"No function's share has changed"
	done

	# Folded stacks round each wait to microseconds.
	dowse profile --json --diff "${saved}_off.folded" "${saved}_off.pb.gz" >out
	assert_equal "$(jq -sc '[.[1].before.unit, (map(.change // empty | fabs) | length, max < 0.001)]' out)" '["nanoseconds",3,true]'
}

test_one_run_of_today_is_equal_in_both_formats() {
	dowse profile -c 'spin 30' -x srclines -o out.pb.gz -o out.folded >/dev/null
	assert_contains "$(dowse profile --diff out.folded out.pb.gz)" "No function's share has changed"
}

test_a_real_change_leads_the_list_although_the_program_was_renamed() {
	sed 's/spin(3 \* milliseconds)/(void)milliseconds/' "$ROOT/tests/workloads/spin.c" | cc -O2 -x c -o faster -
	dowse profile -c './faster 150' -o after.pb.gz >/dev/null
	dowse profile --json --diff "${saved}_on.pb.gz" after.pb.gz >out
	assert_equal "$(jq -r 'select(.type == "changed_function" and (.total.change | fabs) > 40) |
		"\(.function) \(.total.change > 0)"' out | sort)" $'heavy false\nlight true'
	assert_equal "$(jq -r '.frames[-1].function // empty' out | sort -u)" 'spin → faster'
	assert_matches "$(dowse profile --diff "${saved}_on.pb.gz" after.pb.gz -n 1000)" '^\? With so few samples'
}

test_addresses_are_compared_only_within_one_build() {
	placeholders() {
		dowse profile --json --diff "$@" 2>log | jq -r '.frames[]?.function' | grep '^\[spin' | sed 's/0x.*]/0x]/' | sort -u
	}

	strip -o spin "$WORKLOADS/spin"
	dowse profile -c './spin 20' -o one.pb.gz >/dev/null
	cc -O1 -s -o spin "$ROOT/tests/workloads/spin.c"
	dowse profile -c './spin 20' -o other.pb.gz >/dev/null
	assert_contains "$(placeholders one.pb.gz one.pb.gz)" '[spin 0x]'
	assert_equal "$(placeholders one.pb.gz other.pb.gz)" '[spin]'
	assert_matches "$(<log)" '% of other.pb.gz is in functions that have no name'
	assert_equal "$(placeholders "${saved}_stripped.folded" one.pb.gz)" '[spin]'
}

test_inlined_frames_of_only_one_side_are_no_change() {
	# shellcheck source=tests/command/symbolize/data/helpers.sh
	source "$ROOT/tests/command/symbolize/data/helpers.sh"
	build_program app
	record plain.pb.gz ./app.full
	record lines.pb.gz ./app.full -x srclines
	assert_contains "$(dowse profile --diff plain.pb.gz lines.pb.gz)" "No function's share has changed"
	assert_contains "$(dowse profile --json --diff lines.pb.gz lines.pb.gz)" '"inlined"'
}

test_time_on_and_off_the_cpu_is_not_compared() {
	local on off

	for on in pb.gz folded; do
		for off in pb.gz folded; do
			assert_refused 1 "cannot compare time on the CPU in ${saved}_on.$on with time off the CPU in" \
				dowse profile --diff "${saved}_on.$on" "${saved}_off.$off"
		done
	done
	echo 'sleep;nanosleep;hrtimer_nanosleep_[k] 5' >unclear.folded
	run dowse profile --diff unclear.folded "${saved}_off.pb.gz"
	assert_equal "$status $stderr" '0 dowse: unclear.folded does not say what it measures, and is taken for time off the CPU'
}

test_folded_stacks_as_people_save_them() {
	write_pair
	printf '\xef\xbb\xbf# by hand\r\napp;main;parse 10 \r\n\r\napp;main;render\t50\r\napp;main;parse  20\r\napp;idle 0\r\napp;main;render;write_[k] 20' |
		gzip >messy.gz
	assert_equal "$(rows messy.gz <(cat after.folded))" "$(rows before.folded after.folded)"
}

test_bad_input_is_refused() {
	write_pair
	assert_refused 2 'takes two saved profiles' dowse profile --diff before.folded
	assert_refused 2 'takes only -o, -n and --json' dowse profile -c true --diff before.folded after.folded
	assert_refused 2 'must end in .html or .svg' dowse profile -o out.pb.gz --diff before.folded after.folded
	assert_refused 1 'cannot open absent' dowse profile --diff before.folded absent
	: >empty
	assert_refused 1 'empty has no samples' dowse profile --diff empty after.folded
	printf 'a;b 1\na;c 1.5\n' >bad
	assert_refused 1 'bad: line 2: a folded stack ends in a space and a whole number' dowse profile --diff bad after.folded
	echo 'a;b 99999999999999999999999' >bad
	assert_refused 1 'the weights add up to more than' dowse profile --diff bad after.folded
	echo "$(seq -s';' 20000) 1" >bad
	assert_refused 1 'more than 16,384 frames' dowse profile --diff bad after.folded
	iconv -t UTF-16 before.folded >bad
	assert_refused 1 'bad is UTF-16 text' dowse profile --diff bad after.folded
	dowse profile --json --diff before.folded after.folded >bad
	assert_refused 1 'bad is JSON' dowse profile --diff bad after.folded
}
