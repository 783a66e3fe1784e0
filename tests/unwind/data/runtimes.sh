# shellcheck shell=bash disable=SC2016
# For the tests of script frames. Each program in this folder prints its runtime's own account of the
# callers of mark(), and then "=". Then mark() makes a system call.

export LC_ALL=C.UTF-8
AT_ACCESS='syscall::access:entry /progenyof($target) && copyinstr(arg0) == "/mark"/'

# check_callers PROBE COMMAND MODULE LEAST: there are at least so many stacks, and in each the frames of
# that module below mark() are those of the program's account.
check_callers() {
	rm -f traced
	run dowse -q -o traced -n "$1"' { jstack(500); printf("=\n"); }' -c "$2"
	assert_equal "$stderr" ''
	assert_between "$(grep -cx = <<<"$stdout")" "$4" 1000
	assert_equal "$(squeeze <traced | awk -v module="$3" '
		$0 == "=" { below = 0; print; next }
		below && /^\[/ { print }
		index($0, module "`") != 1 || /`\[call stub\]/ { next }
		module == "node" && !(/ at / && sub(/^node`/, "")) { next }
		module == "perl" && !/ at / { next }
		below { print }
		/(^|[`.:])mark at / { below = 1 }')" "$stdout"
}

# check_samples COMMAND: the program spends its time in outer(), middle() and inner(), each called
# only by the one before. A sample may stop at any instruction, and must never show another order.
check_samples() {
	dowse profile -x hideinterpreter -F 2999 -o out.folded -c "$1" >/dev/null 2>&1
	read -r seen wrong < <(awk -F ';' '{
		calls = ""
		for (i = 1; i <= NF; i++)
			if (match($i, /(^|[.:])(outer|middle|inner) \(/))
				calls = calls substr($i, RSTART + RLENGTH - 4, 2)
		weight = $NF
		sub(/.* /, "", weight)
		if (calls && $2 !~ /^\[/) {
			seen += weight
			if (index("erleer", calls) != 1)
				wrong += weight
		}
	} END { print seen + 0, wrong + 0 }' out.folded)
	assert_between "$seen" 300 1000000
	assert_equal "$wrong" 0
}

# start_stranger COMMAND...: runs it as another user in namespaces of its own, until it writes a line.
# Its input stays open. Its pid is `stranger`.
start_stranger() {
	needs unshare setpriv
	chmod -R o+rX .
	mkfifo input
	exec {input}<>input
	unshare --pid --mount-proc --fork --kill-child \
		setpriv --reuid=65534 --regid=65534 --clear-groups "$@" <&$input >said &
	defer kill -KILL $!
	wait_until test -s said
	stranger=$(pgrep -P $!)
}

# The script frames of the stranger's threads that `dowse stack` shows, once they match.
stranger_waits_in() {
	dowse stack -p "$stranger" >listing
	[[ $(squeeze <listing | grep ' at ' | xargs -d '\n') =~ $1 ]]
}

# check_stranger FRAMES: the stranger waits to read there, and reads again after a line.
check_stranger() {
	wait_until stranger_waits_in "$1"
	start_tracing -qp "$stranger" -n 'syscall::read:entry /pid == $target && !arg0/ { jstack(); exit(0); }'
	echo >&"$input"
	wait "$tracer"
	assert_matches "$(squeeze <stdout | grep ' at ' | xargs -d '\n')" "$1"
	assert_equal "$(<stderr)" ''
}
