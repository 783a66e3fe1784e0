# The time that `dowse why` adds to each good call of a user function with four tests.

calls=20000

# per_call FLAG...: the time to attach and detach is measured too, and taken off.
per_call() {
	local idle busy

	idle=$(elapsed dowse "$@" -c 'failing 0') && busy=$(elapsed dowse "$@" -c "failing $calls") &&
		awk "BEGIN { print ($busy - $idle) * 1000000 / $calls }"
}

untraced() {
	local took

	took=$(elapsed failing $calls) && awk "BEGIN { print $took * 1000000 / $calls }"
}

# shellcheck disable=SC2016 # D has $target
for ((round = 0; round < ROUNDS; round++)); do
	sample baseline untraced
	sample dowse per_call why -e EINVAL build_request
	((round)) || sample all-probed per_call -qn 'pid$target::build_request:0-fff { @ = count(); }'
	sample entry-return per_call -qn 'pid$target::build_request:entry, pid$target::build_request:return { @ = count(); }'
done
report 'Added time per good call under dowse why' ns '' all-probed entry-return
