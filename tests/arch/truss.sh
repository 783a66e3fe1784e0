# dowse truss passes each kernel's verifier, and takes each processor's constants and structs.
# test-timeout: 240

test_a_failing_open_and_a_child() {
	echo hello >file
	run dowse truss -o calls -c "sh -c 'cat file missing; exit 3'"
	assert_status 0
	assert_matches "$(<calls)" '^execve\("[^"]*sh", \["sh", "-c", "cat file missing; exit 3"\], \[\.\.\.\]\) = 0$'
	assert_matches "$(<calls)" 'open(at)?\((AT_FDCWD, )?"missing", O_RDONLY(\|O_LARGEFILE)?\) = -1 ENOENT$'
	assert_matches "$(<calls)" 'clone\(.*SIGCHLD\|CLONE_CHILD_CLEARTID\|CLONE_CHILD_SETTID|vfork\(|clone\(.*CLONE_VFORK'
	assert_matches "$(<calls)" '\[exited with 1\], (0|WNOHANG), NULL\) = [0-9]+$'
	assert_matches "$(<calls)" '\+\+\+ exited with 3 \+\+\+$'
	assert_lacks "$stderr" dowse:
}
