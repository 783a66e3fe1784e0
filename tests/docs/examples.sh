# Every `dowse` command in the README and the docs runs, and every block of D compiles.
# A new example that names a file of the reader's needs a stand-in below.
# test-where: guest
# test-needs: linux-7.0 no-sanitizer
# test-timeout: 240

# What cannot be given the name that it has in an example, or would take a guest too long.
RENAMED='s/mydriver/crasher/g; s/\bdrv\b/failing/g; s/:0x268 /:branches /; s/::fail:/::main:/
	s/dasd_eckd_mod.ko.xz .*/failing.ko build_request/; s/+0x15\/0x80//; s/-c .\/failing/-c "failing 1"/
	s/du -s \/usr\/include/du -s ./; s/--repeat /--repeat=2 /; s/\/srv\/debug/debug-files/'

make_stand_ins() {
	local name

	for name in app server one.o old.ko new.ko; do
		ln -s "$WORKLOADS/example" "$name"
	done
	# Debian's Python has USDT probes, which one that comes before it on the PATH may lack.
	mkdir bin && ln -s /usr/bin/python3 bin
	PATH=$PWD/bin:$PATH
	ln -s "$WORKLOADS/failing" .
	for name in crasher failing; do
		ln -s "$BUILD/modules/$PLACE/$name.ko" .
		[[ -d /sys/module/$name ]] || insmod $name.ko
	done
	mkdir linux-source-6.1 debug-files
	for name in before old new; do
		cp "$ROOT/tests/command/profile/data/first_release_on.pb.gz" $name.pb.gz
	done
	cp "$ROOT/tests/command/profile/data/first_release_on.folded" after.folded
	touch app.py work.pl nap.pl reads.sh
	echo 'all:' >Makefile
	modprobe ext4
	defer rmmod dummy
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	mkdir -p /sys/fs/cgroup/system.slice/{nginx.service,"docker-9b7d2e$(printf %058d 0).scope"}
	sleep 1000 &
	some_process=$!
}

pages() {
	printf '%s\n' "$ROOT"/*.md "$ROOT"/docs/*.md | grep -vF '*'
}

# A block whose first line is a comment with only a file's name is saved as that file.
save_named_blocks() {
	pages | xargs awk '/^```/ { file = ""; is_first = 1; next }
		is_first && /^(#|\/\*) [a-z]+\.[a-z]+( \*\/)?$/ { file = $2 }
		{ is_first = 0 }
		file { print >file }'
}

# Joins the lines of a command. One with a word in capitals for an argument is a synopsis.
commands() {
	pages | xargs awk '
		!open && /^ *(\$ )?(sudo )?(build\/)?dowse / { sub(/^ *(\$ )?(sudo )?(build\/)?/, ""); open = 1; text = "" }
		open {
			continued = sub(/\\$/, "")
			text = text " " $0
			bare = text
			gsub(/\047[^\047]*\047/, "", bare)
			if (continued || bare ~ /\047/)
				next
			open = 0
			if (bare !~ /\[|\.\.\.| (FILE|NAME|PID|COMMAND|FUNCTION)/ && !seen[text]++)
				print text
		}'
}

# It blocks SIGTERM, which is bit 15, once its probes are attached. So does bash as it forks, and
# starting a thread blocks every signal for a moment, SIGURG (23) too.
is_live_or_over() {
	local key value name

	while read -r key value; do
		[[ $key != State: || $value != Z* ]] || return 0
		[[ $key != Name: ]] || name=$value
		[[ $key != SigBlk: || $name != dowse ]] || { ((0x$value >> 14 & 1 && !(0x$value >> 22 & 1))) && return; }
	done 2>/dev/null <"/proc/$1/status" && return 1
	return 0
}

# One that would run until Ctrl-C is stopped as soon as it is live.
succeeds() {
	local job

	bash -c "exec ${1//-p 1234/-p $some_process}" </dev/null >output 2>&1 &
	job=$!
	if [[ $1 != *' -c '* ]]; then
		wait_until is_live_or_over $job
		kill -TERM $job 2>/dev/null || true
	fi
	wait $job || [[ $? == 139 && $1 == *' crash -c '* ]]
}

test_commands() {
	local command count=0 some_process

	make_stand_ins
	save_named_blocks
	while read -r command; do
		succeeds "$command" || printf '%s\n' "$command" "$(tail -n 5 output)" >>failures
		[[ $command != *stacks.d* ]] || cp output tutorial
		count=$((count + 1))
	done < <(commands | sed "$RENAMED")
	[[ ! -e failures ]] || fail "$(<failures)"
	assert_between $count 80 1000
	assert_contains "$(<tutorial)" 'perl`Perl_pp_syswrite'
	assert_contains "$(<tutorial)" Distribution
}

# A block with no brace and no declaration is the inside of a clause.
test_blocks_of_d() {
	local block

	pages | xargs awk '/^```/ { file = $0 == "```d" ? "block" ++count ".d" : ""; next } file { print >file }'
	for block in block*.d; do
		grep -qE '[{}]|^inline ' "$block" || echo "syscall::nanosleep:entry { $(<"$block") }" >"$block"
		if grep -q '^provider .* {' "$block" && ! grep -q fire "$block"; then
			run dowse -hs "$block" -o header.h
		else
			run dowse -ex empty -x defaultargs -s "$block" -c example
		fi
		((status == 0)) || printf '%s\n' "$(<"$block")" "$stderr" >>failures
	done
	[[ ! -e failures ]] || fail "$(<failures)"
}
