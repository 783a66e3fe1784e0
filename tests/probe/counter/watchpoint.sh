# Two threads each write one variable 100 times and read it once, and write its neighbour 101 times.

test_writes_and_accesses_are_counted_exactly() {
	run dowse -qc 'touches 100' -n '
		watchpoint$target:a.out:neighbour:write, watchpoint$target::watched:access-4 {
			@[probename, ufunc(arg1)] = count(); }
		watchpoint$target::watched:access-4 { @most = max(*(userland int *)arg2); }'
	assert_status 0
	assert_equal "$(squeeze <<<"$stdout")" $'access-4 touches`scribble 202\nwrite touches`scribble 202\n99'
}

test_a_kernel_variable() {
	needs guest
	insmod "$BUILD/modules/$PLACE/subject.ko"
	defer rmmod subject
	echo 'for i in 1 2 3; do echo add >/sys/module/subject/parameters/run; done' >add
	run dowse -qc 'sh add' -n 'watchpoint:subject:subject_total:write { @[func(arg0), *(long *)arg2] = count(); }'
	assert_equal "$(squeeze <<<"$stdout")" 'subject`subject_add 36 3'
}
