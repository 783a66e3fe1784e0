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

test_a_variable_takes_its_type_from_dwarf() {
	local module=$BUILD/modules/$PLACE/typed.ko

	grep -q ' init_task$' /proc/kallsyms || skip 'the kernel has no symbols for its variables'
	insmod "$module"
	defer rmmod typed
	assert_equal "$(dowse -q -x "object=$module" -n 'BEGIN {
		printf("%s %d %d", `typed_last.label, typed`typed_last.grams, `typed_depths[0]); exit(0); }')" 'none -1 -7'
}

# The base is not the running kernel's BTF, so only names can lead the kernel to the right types.
test_the_kernel_takes_a_distilled_base() {
	needs linux-6.11
	cp "$BUILD/modules/$PLACE/typed.ko" .
	dowse btf encode --variables none -o stranger.btf "$BUILD/modules/$PLACE/subject.ko" 2>/dev/null
	dowse btf encode -J --btf_features=default,distilled_base --btf_base stranger.btf typed.ko
	assert_equal "$(dowse btf diff typed.ko)" ''
	insmod typed.ko
	defer rmmod typed
	assert_matches "$(dowse layout --expand 'typed`parcel')" 'struct task_struct \* +sender;'
	echo 'echo 21 >/sys/module/typed/parameters/poke' >poke
	assert_equal "$(dowse -q -c 'sh poke' -n 'fbt:typed:typed_measure:entry {
		printf("%d %s", args->parcel->grams, args->parcel->sender->comm); }')" '21 sh'
}

test_the_types_of_a_loaded_module() {
	modprobe loop
	assert_matches "$(dowse layout loop_device)" '^/\* in module loop \*/$'
	assert_equal "$(dowse layout --at 0 'loop`loop_device')" \
		$'/* in module loop */\nloop_device.lo_number: int, size 4 at 0'
	assert_contains "$(dowse btf check /sys/kernel/btf/loop)" 'valid types'
}
