# Each kind of lock is held for 50 ms while a known thread waits for it.

test_each_kind_of_wait() {
	insmod "$BUILD/modules/$PLACE/subject.ko"
	defer rmmod subject
	echo 'for kind in mutex spin rwlock rwsem rwlock-ww rwlock-rw rwsem-ww rwsem-rw; do echo $kind >/sys/module/subject/parameters/run; done' >contend
	run dowse -qc 'taskset -c 1 sh contend' -n '
		uint64_t began;
		inline string lock = arg0 == (uintptr_t)&subject`subject_mutex ? "mutex" :
		    arg0 == (uintptr_t)&subject`subject_spinlock ? "spinlock" :
		    arg0 == (uintptr_t)&subject`subject_rwlock ? "rwlock" :
		    arg0 == (uintptr_t)&subject`subject_rwsem ? "rwsem" : "";
		lockstat:::adaptive-block, lockstat:::spin-spin /pid == $target && lock != ""/ {
			printf("%s %s %d\n", probename, lock, args[1] > 0 && args[1] < timestamp - began); }
		lockstat:::rw-spin, lockstat:::rw-block /pid == $target && lock != ""/ {
			printf("%s %s %d %d\n", probename, lock, args[1] > 0 && args[1] < timestamp - began,
			    args[2] == RW_READER); }
		syscall::write:entry /pid == $target/ { began = timestamp; }'
	assert_status 0
	assert_equal "$stdout" 'adaptive-block mutex 1
spin-spin spinlock 1
rw-spin rwlock 1 1
rw-block rwsem 1 1
rw-spin rwlock 1 0
rw-spin rwlock 1 0
rw-block rwsem 1 0
rw-block rwsem 1 0'
}

test_each_hold() {
	insmod "$BUILD/modules/$PLACE/subject.ko"
	defer rmmod subject
	echo 'for kind in mutex rwlock; do echo $kind >/sys/module/subject/parameters/run; done' >contend
	run dowse -qc 'taskset -c 1 sh contend' -n '
		lockstat:::adaptive-acquire, lockstat:::adaptive-release /args[0] == (void *)&subject`subject_mutex/ {
			printf("%s %d %d\n", probename, pid == $target, mutex_owner(args[0]) == curthread); }
		lockstat:::rw-acquire, lockstat:::rw-release /args[0] == (void *)&subject`subject_rwlock/ {
			@[probename, pid == $target, args[1] == RW_READER] = count(); }'
	assert_status 0
	assert_equal "$(squeeze <<<"$stdout")" 'adaptive-acquire 0 1
adaptive-release 0 1
adaptive-acquire 1 1
adaptive-release 1 1
rw-acquire 0 0 1
rw-acquire 1 1 1
rw-release 0 0 1
rw-release 1 1 1'
}

# The holder lets go while the waiter waits, and the waiter when it is alone.
test_who_holds_a_rwlock() {
	insmod "$BUILD/modules/$PLACE/subject.ko"
	defer rmmod subject
	echo 'for kind in rwlock rwlock-rw; do echo $kind >/sys/module/subject/parameters/run; done' >contend
	run dowse -qc 'taskset -c 1 sh contend' -n '
		inline string state[rwlock_t *lock] = strjoin(strjoin(rw_read_held(lock) ? "r" : "-",
		    rw_write_held(lock) ? "w" : "-"), rw_iswriter(lock) ? "+" : "-");
		lockstat:::rw-release /args[0] == (void *)&subject`subject_rwlock/ { printf("%s ", state[args[0]]); }
		END { printf("%s", state[(rwlock_t *)&subject`subject_rwlock]); }'
	assert_equal "$stderr$stdout" '-w+ r-- r-+ -w+ ---'
}
