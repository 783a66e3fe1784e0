# shellcheck shell=bash disable=SC2016
# test-where: guest

test_a_module_without_btf_is_traced_through_its_dwarf() {
	local module=$BUILD/modules/$PLACE/typed.ko

	insmod "$module"
	defer rmmod typed
	[[ ! -e /sys/kernel/btf/typed ]]
	echo 'echo 21 >/sys/module/typed/parameters/poke' >poke
	assert_equal "$(dowse -q -x "btf=$module" -c 'sh poke' -n '
		fbt:typed:typed_measure:entry { printf("%s %d %d %d ", args[0]->label, args[0]->grams,
			args[1], args[0]->sender == curthread); }
		fbt:typed:typed_measure:return { printf("%d", args[1]); }')" 'books 21 2 1 43'
}

test_the_types_of_a_loaded_module() {
	modprobe loop
	assert_matches "$(dowse layout loop_device)" '^/\* in module loop \*/$'
	assert_equal "$(dowse layout --at 0 'loop`loop_device')" \
		$'/* in module loop */\nloop_device.lo_number: int, size 4 at 0'
	assert_contains "$(dowse btf check /sys/kernel/btf/loop)" 'valid types'
}
