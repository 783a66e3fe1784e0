# jstack() on CPython, against its own tracebacks. PYTHONS='/a/python /b/python' tries other builds.
# test-where: anywhere
# test-needs: /usr/bin/python3
# test-timeout: 240
# shellcheck disable=SC2016
# shellcheck source=tests/unwind/data/runtimes.sh
source "$HERE/data/runtimes.sh"

read -ra pythons <<<"${PYTHONS:-/usr/bin/python3}"
stacks='syscall::getppid:entry /progenyof($target)/ { jstack(500); printf("=\n"); }'

check_against_tracebacks() {
	rm -f traced
	PYTHONUTF8=1 PYTHONWARNINGS=ignore run dowse -q -o traced -n "$stacks" -c "$1 $HERE/data/frames.py"
	assert_between "$(grep -c = <<<"$stdout")" 69 69
	assert_equal "$stderr$(squeeze <traced | grep '^python`\|^=\|^\[')" "$stdout"

	# Each run of script frames is followed by the native frame that runs them.
	assert_equal "$(squeeze <traced | awk '/^python`/ { after = 1; next }
		after && !/`(_PyEval_EvalFrameDefault|0x)/ { print } { after = 0 }')" ''
}

test_frames_are_those_of_the_traceback() {
	for python in "${pythons[@]}"; do
		check_against_tracebacks "$python"
	done
}

test_a_shared_interpreter() {
	local library

	! has guest || skip 'it does not depend on the kernel'
	library=$(ldconfig -p | awk '/libpython3\.[0-9]+\.so.*64/ && !found++ { print $NF }')
	[[ $library ]] || skip 'there is no libpython'
	cc -x c -o embeds - -x none "$library" <<<'int Py_BytesMain(int, char **);
		int main(int count, char **words) { return Py_BytesMain(count, words); }'
	PYTHONHOME=/usr check_against_tracebacks ./embeds
}

test_samples_follow_the_calls() {
	! has guest || skip 'an emulator cannot keep up with the samples'
	printf '%s\n' 'def inner(n): return str(n)' 'def middle(n): return list(map(inner, (n, 1)))' \
		'def outer(n): return middle(n)' 'for n in range(1000000): outer(n)' >busy.py
	for python in "${pythons[@]}"; do
		check_samples "$python busy.py"
	done
}

test_a_running_stranger() {
	printf '%s\n' 'import os, threading' 'def serve():' '    while os.read(0, 9): pass' \
		'threading.Thread(target=serve).start()' 'os.write(1, b"ready")' >waits.py
	start_stranger /usr/bin/python3 waits.py
	check_stranger 'python`serve at [^ ]*waits.py:3 python`Thread.run at'
}

nested='import os; sorted([1], key=lambda _: os.getppid())'

test_ustack_has_no_script_frames_and_an_option_hides_the_interpreter() {
	echo "$nested" >nested.py
	run dowse -x hideinterpreter -qc "${pythons[0]} nested.py" -n '
		syscall::getppid:entry /pid == $target/ { jstack(); printf("=\n"); ustack(); }'
	assert_equal "$(squeeze <<<"${stdout%=*}" | sed 's/+0x.*//; s/ at .*\// at /' | head -3)" 'libc.so.6`getppid
python`<lambda> at nested.py:1
python`<module> at nested.py:1'
	assert_equal "$(grep -c 'python`' <<<"${stdout#*=}")" 0
	assert_contains "${stdout#*=}" _PyEval_EvalFrameDefault
}

test_the_limit_counts_both_kinds() {
	echo "$nested" >nested.py
	run dowse -qc "${pythons[0]} nested.py" -n 'syscall::getppid:entry /pid == $target/ { jstack(); printf("=\n"); jstack(8); }'
	assert_equal "$(squeeze <<<"${stdout#*=}")" "$(squeeze <<<"$stdout" | head -8)"
	assert_contains "${stdout#*=}" 'python`<lambda>'
}

# Dowse is stopped, so it has read nothing of the interpreter when the first stack comes.
test_a_stack_before_the_runtime_is_known_is_marked() {
	echo "$nested" >nested.py
	start_tracing -qn "syscall::getppid:entry /progenyof($BASHPID)/ { jstack(); }"
	kill -STOP "$tracer"
	"${pythons[0]}" nested.py
	kill -CONT "$tracer"
	wait_until grep -qF 'python`[runtime not read yet]' stdout
	"${pythons[0]}" nested.py
	stop_tracing
	assert_contains "$stderr" 'lack their python frames'
	assert_equal "$(grep -c 'python`<lambda>' <<<"$stdout")" 1
}

test_an_unknown_version_gives_native_frames_and_says_so() {
	! has guest || skip 'it does not depend on the kernel'
	cc -x c -o future - <<<'#include <unistd.h>
		long PyCode_Type[9] = { 1 }, _PyRuntime[9] = { 1 }, Py_Version = 0x03630000;
		void PyEval_EvalFrameEx(void) { getppid(); }
		int main(void) { PyEval_EvalFrameEx(); }'
	run dowse -qn "$stacks" -c ./future
	assert_matches "$(xargs <<<"${stdout//\`/:}")" 'python:\[version not supported\] future:PyEval_EvalFrameEx.* future:main'
	assert_contains "$stderr" 'only the versions from 3.9 to 3.14'
	assert_contains "$stderr" '1 incomplete stack'
}

test_profile_and_crash_show_script_frames() {
	printf '%s\n' 'import os, time' 'def burn(end):' '    while time.process_time() < end: pass' \
		'    os.abort()' 'burn(time.process_time() + 1)' >burn.py
	ulimit -c 0
	run dowse profile -o out.folded -c "${pythons[0]} burn.py"
	assert_matches "$(<out.folded)" ';<module> \(burn.py\);.*burn \(burn.py\)'
	run dowse crash -c "${pythons[0]} burn.py"
	assert_matches "$stdout" 'python`burn at .*burn.py:4'
}
