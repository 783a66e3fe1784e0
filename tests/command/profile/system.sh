# shellcheck shell=bash
# test-where: guest
# test-needs: x86_64

# shellcheck source=tests/command/profile/data/helpers.sh
source "$HERE/data/helpers.sh"

test_a_cgroup_takes_in_those_below_it_and_nothing_else() {
	mkdir groups
	mount -t cgroup2 none groups
	defer umount -l groups
	mkdir -p groups/outer/inner
	cp "$WORKLOADS/spin" outsider
	nice ./outsider 100000 &
	(echo "$BASHPID" >groups/outer/inner/cgroup.procs && exec spin 100000) &
	wait_until grep -q spin "/proc/$!/comm"
	dowse profile --cgroup groups/outer -F 97 -d 1 -o out.folded >/dev/null
	assert_between "$(percent out.folded '^spin;_start;.*;main;heavy')" 80 100
	assert_equal "$(weight out.folded '^outsider')" 0
}

test_a_cgroup_off_cpu_has_the_waits_that_began_earlier() {
	mkdir groups
	mount -t cgroup2 none groups
	defer umount -l groups
	mkdir -p groups/waiting/inner
	cp "$(type -P sleep)" outsider
	./outsider 999 &
	(echo "$BASHPID" >groups/waiting/inner/cgroup.procs && exec sleep 999) &
	sleeper=$!
	wait_until grep -q nanosleep "/proc/$sleeper/stack"
	dowse profile --off-cpu --cgroup groups/waiting -o out.folded >/dev/null 2>notices &
	wait_until grep -q profiling notices
	nap 2
	kill "$sleeper"
	wait "$sleeper" || true
	kill $!
	wait $!
	assert_between "$(weight out.folded '^sleep;.*;clock_nanosleep;')" 1000 100000000
	assert_equal "$(weight out.folded '^outsider')" 0
}

test_the_whole_system_off_cpu() {
	(while sleep 0.05; do :; done) &
	dowse profile --off-cpu -d 1.5 -o out.folded >/dev/null
	assert_between "$(weight out.folded '^sleep;.*;clock_nanosleep;.*do_nanosleep_.k.')" 40000 100000000
}
