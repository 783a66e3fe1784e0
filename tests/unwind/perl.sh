# jstack() on Perl, against its own caller(). PERLS='/a/perl /b/perl' tries other builds.
# test-where: anywhere
# test-needs: x86_64 /usr/bin/perl
# test-timeout: 240
# shellcheck disable=SC2016
# shellcheck source=tests/unwind/data/runtimes.sh
source "$HERE/data/runtimes.sh"

read -ra perls <<<"${PERLS:-/usr/bin/perl}"

test_frames_are_those_of_caller() {
	for perl in "${perls[@]}"; do
		check_callers 'syscall::getppid:entry /progenyof($target)/' "$perl $HERE/data/frames.pl" perl 40
	done
}

test_samples_follow_the_calls() {
	! has guest || skip 'an emulator cannot keep up with the samples'
	echo 'sub inner { $_[0] . "" } sub middle { inner($_[0]) . inner(1) } sub outer { middle($_[0]) }
		outer($_) for 1 .. 1000000' >busy.pl
	for perl in "${perls[@]}"; do
		check_samples "$perl busy.pl"
	done
}

test_a_running_stranger() {
	printf '%s\n' 'sub next_line { sysread STDIN, $_, 9 }' 'syswrite STDOUT, "ready\n";' \
		'1 while next_line()' >waits.pl
	start_stranger /usr/bin/perl waits.pl
	check_stranger 'perl`main::next_line at waits.pl:1 perl`\(main\) at waits.pl:3'
}
