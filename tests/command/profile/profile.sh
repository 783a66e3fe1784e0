# shellcheck shell=bash
# test-where: host
# test-needs: x86_64

# shellcheck source=tests/command/profile/data/helpers.sh
source "$HERE/data/helpers.sh"

test_time_is_shared_out_as_it_was_spent() {
	run dowse profile -c 'sh -c "spin; :"' -o out.folded
	assert_matches "$stdout" '^[0-9,]+ samples in [0-9.]+ s$'
	assert_matches "$(sed -n 4p <<<"$stdout")" '^ *[0-9.]+% +[0-9.]+%  spin +spin$'
	assert_between "$(percent out.folded '^spin;_start;.*;main;heavy;spin')" 65 85
	assert_between "$(percent out.folded '^spin;_start;.*;main;light;spin')" 15 35
}

test_kernel_frames_stand_on_user_frames() {
	dowse profile -c 'dd if=/dev/urandom of=/dev/null bs=64k count=500 status=none' -o out.folded >/dev/null
	assert_between "$(percent out.folded '__libc_start_main;.*;read;entry_SYSCALL[^;]*_.k.;.*vfs_read_.k.')" 50 100
}

# At least 99.5% of the samples that have a user stack must reach the outermost frame, which
# has no name in a stripped program.
check_whole_stacks() {
	local all whole

	dowse profile -c "$1" -o out.folded >/dev/null
	all=$(($(weight out.folded .) - $(weight out.folded '^[^;]*;[^;]*_.k.')))
	whole=$(weight out.folded '^[^;]*;(_start|_dl_start_user|.ld-linux[^;]*|.true 0x[0-9a-f]*.)[; ]')
	assert_between "$all" 200 100000
	((whole * 1000 >= all * 995)) || fail "$whole of $all:" "$(grep -F ';[' out.folded | grep -v ';_start;')"
}

test_perl_samples_are_whole() {
	needs perl
	cat >work.pl <<-'EOF'
		use List::Util 'reduce';
		sub f { $_[0] < 2 ? $_[0] : f($_[0] - 1) + f($_[0] - 2) }
		until ((times)[0] > 0.6) {
			my %h = map { $_ => sprintf "%x %g", $_, sqrt } 1 .. 3000;
			my $text = reduce { "$a $b" } sort { $a cmp $b or f(3) } values %h;
			$text =~ s/(\d+)/f(2) . $1/ge;
		}
	EOF
	check_whole_stacks 'perl work.pl'
}

test_python_samples_are_whole() {
	[[ -x /usr/bin/python3 ]] || skip 'needs python3'
	cat >work.py <<-'EOF'
		import decimal, hashlib, json, re, time, zlib
		while time.process_time() < 0.6:
		    text = json.dumps([{str(i): i ** 0.5} for i in range(1000)])
		    sorted(json.loads(text), key=lambda item: re.sub(r"\d", "x", str(item)))
		    hashlib.sha256(zlib.compress(text.encode()) * 20).digest()
		    decimal.Decimal(2).sqrt()
	EOF
	check_whole_stacks '/usr/bin/python3 work.py'
}

test_bash_samples_are_whole() {
	cat >work.sh <<-'EOF'
		f() { if (($1)); then f $(($1 - 1)); else printf -v text '%q' "${PATH//:/ }"; [[ $text =~ (b.n)+ ]]; fi; }
		for ((i = 0; i < 12000; i++)); do f 5; ((i % 200)) || text=$(/bin/true); done
	EOF
	check_whole_stacks "$BASH work.sh"
}

test_functions_without_symbols_are_told_apart() {
	local name starts=()

	strip -o bare "$WORKLOADS/spin"
	for name in heavy light; do
		starts+=("$(printf %#x $((0x$(nm "$WORKLOADS/spin" | awk -v name=$name '$3 == name { print $1 }'))))")
	done
	dowse profile -c ./bare -o out.folded >/dev/null
	assert_between "$(weight out.folded ";.bare ${starts[1]}.;")" 1 "$(weight out.folded ";.bare ${starts[0]}.;")"
}

test_an_orphan_stays_in_the_profile() {
	mkfifo finished
	dowse profile -c 'sh -c "( (sleep 0.1; spin 30; echo >finished) & ); read _ <finished"' -o out.folded >/dev/null
	assert_between "$(weight out.folded ';heavy;')" 30 1000
}

test_a_wait_that_has_not_ended_counts() {
	run dowse profile --off-cpu -d 0.5 -c 'sleep 100' -o out.folded
	assert_status 0
	assert_between "$(weight out.folded 'clock_nanosleep;.*schedule_.k. ')" 100000 20000000
	assert_matches "$stdout" 'libc.so.6 +clock_nanosleep$'
}

# With only CPU 0 traced, the switches on CPU 1 are lost. A busy machine loses others now and then,
# so this test and the next wait many times.
test_a_lost_switch_invents_no_wait() {
	needs two-cpus
	cc -D_GNU_SOURCE -x c -o hops - <<-'EOF'
		#include <sched.h>
		#include <time.h>
		#include <unistd.h>
		static void move_to(unsigned long mask) { sched_setaffinity(0, sizeof(mask), (cpu_set_t *)&mask); }
		static void spin(void) { for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;); }
		int main(void) { move_to(1); for (int i = 0; i < 15; i++) usleep(10000); move_to(2); spin(); move_to(1); }
	EOF
	run taskset 1 dowse profile --off-cpu -x cpu=0 -c ./hops -o out.folded
	assert_contains "$stderr" 'dropped wait'
	assert_between "$(weight out.folded 'usleep')" 50000 20000000
	assert_between "$(weight out.folded 'sched_setaffinity')" 0 200000
	run taskset 1 dowse run offcpu -x cpu=0 -c ./hops
	assert_contains "$stdout" do_nanosleep
	assert_contains "$stderr" 'dropped wait'
}

test_a_wait_in_stripped_code_goes_to_the_function_that_has_a_name() {
	cc -O2 -s -shared -fPIC -x c -o libnap.so - <<-'EOF'
		static __attribute__((noinline)) void hidden(void) {
			long call = 35 /* nanosleep */, time[] = { 0, 20000000 };
			__asm__ volatile("syscall" : "+a"(call) : "D"(time), "S"(0L) : "rcx", "r11", "memory");
		}
		void library_call(void) { for (int i = 0; i < 10; i++) hidden(); __asm__ volatile(""); }
	EOF
	run dowse profile --off-cpu -n 1000 -c 'stacks libraries ./libnap.so'
	assert_matches "$stdout" 'libnap.so +library_call$'
}

test_a_running_process() {
	spin 10000 &
	dowse profile -p $! -d 0.3 -F 4999 -x srclines -o out.folded >/dev/null
	assert_between "$(percent out.folded ';main;heavy;spin')" 90 100
}

test_pprof_reads_the_same_numbers() {
	needs go
	dowse profile -c 'spin 50' -x srclines -o out.pb.gz -o out.folded >/dev/null
	GOCACHE=$BUILD/go-cache go tool pprof -top -sample_index=samples -nodefraction=0 out.pb.gz >top
	assert_contains "$(<top)" "of $(weight out.folded .) total"
	assert_equal "$(awk '$6 == "heavy" { print $4 }' top)" "$(weight out.folded ';heavy[; ]')"
	assert_matches "$(go tool pprof -top -lines out.pb.gz)" 'ms .* light .*spin.c:[0-9]+$'
}

make_graph() {
	objcopy --redefine-sym 'main=</svg><img src=x onerror="injected=1">]]>&amp;' "$WORKLOADS/spin" $'spin\xff<b>'
	dowse profile -c $'./spin\xff\\<b\\> 50' -o "$1" >/dev/null
}

test_the_page_zooms_and_searches_and_names_stay_text() {
	needs chromium
	make_graph graph.html
	printf '<script>%s</script>' "$(<"$HERE/data/drive.js")" >>graph.html
	HOME=$SCRATCH chromium --headless --no-sandbox --window-size=800,300 --disable-gpu --disable-background-networking \
		--disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom \
		"file://$SCRATCH/graph.html" 2>chromium.log >page
	assert_equal "$(sed -n 's|^<title>\(.*\)</title>$|\1|p' page)" \
		'in-view=true narrow=true zoomed=true hidden=true back=true found=2 matched=true text=true injected=false'
}

test_the_picture_is_sound_xml() {
	needs python3
	make_graph graph.svg
	assert_contains "$(python3 -c 'import sys, xml.etree.ElementTree as tree
print(*tree.parse(sys.argv[1]).getroot().itertext())' graph.svg)" '</svg><img src=x'
}

test_mistakes_are_caught_before_anything_runs() {
	assert_refused 2 'must end in .html' dowse profile -c 'touch ran' -o out.png
	assert_refused 1 'cannot write missing/out.svg' dowse profile -c 'touch ran' -o missing/out.svg
	assert_refused 2 '-F takes a number from 1 to 5000' dowse profile -c 'touch ran' -F 9999
	assert_refused 2 '-d takes a number of seconds' dowse profile -c 'touch ran' -d soon
	assert_refused 2 'a command goes after -c' dowse profile touch ran
	assert_refused 2 'only one of' dowse profile -c 'touch ran' --cgroup x
	assert_refused 1 'is not a version 2 cgroup' dowse profile --cgroup "$SCRATCH"
	[[ ! -e ran ]]
}
