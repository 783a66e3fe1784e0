# jstack() on Node.js, against V8's own stack traces. NODES='/a/node /b/node' tries other builds.
# test-where: host
# test-needs: x86_64 unshare
# test-download: node
# test-timeout: 300
# shellcheck disable=SC2016
# shellcheck source=tests/unwind/data/runtimes.sh
source "$HERE/data/runtimes.sh"

# Debian's build reads some of its modules from /usr/share/nodejs, so Dowse and it get a view with them.
take_nodes() {
	read -ra nodes <<<"${NODES-}"
	((${#nodes[@]} == 0)) || return 0
	debian=$("$ROOT/scripts/node") || skip 'Node.js could not be fetched'
	nodes=("$debian/usr/bin/node")
	dowse() {
		LD_LIBRARY_PATH=$debian/usr/lib/x86_64-linux-gnu unshare --mount sh -c \
			'mount -t overlay overlay -o "lowerdir=$0/usr/share:/usr/share" /usr/share && exec "$@"' \
			"$debian" "$DOWSE" "$@"
	}
}

test_frames_are_those_of_the_stack_trace() {
	take_nodes
	for node in "${nodes[@]}"; do
		for flag in '' --no-opt --always-sparkplug; do
			check_callers "$AT_ACCESS" "$node $flag $HERE/data/frames.js" node 174
		done
	done
}

test_samples_follow_the_calls() {
	take_nodes
	echo 'function inner(n) { return String(n).length; }
		function middle(n) { return inner(n) + inner(n + 1); }
		function outer(n) { return middle(n) ^ middle(n >> 2); }
		for (let n = 0, sum = 0; n < 4000000 || sum < 0; n++) sum += outer(n);' >busy.js
	for node in "${nodes[@]}"; do
		check_samples "$node busy.js"
	done
}

test_a_running_stranger() {
	needs /usr/bin/node
	printf '%s\n' 'const fs = require("fs");' 'function next() { return fs.readSync(0, Buffer.alloc(9)); }' \
		'fs.writeSync(1, "ready\n"); while (next());' >waits.js
	start_stranger /usr/bin/node waits.js
	check_stranger 'node`next at [^ ]*waits.js:2 node`<anonymous> at [^ ]*waits.js:3'
}
