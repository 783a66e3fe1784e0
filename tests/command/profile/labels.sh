# The labels that tell whose a sample is.
# test-where: guest
# test-needs: jq x86_64

# shellcheck source=tests/session/data/cgroups.sh
source "$ROOT/tests/session/data/cgroups.sh"

id=$(printf 'c0ffee12%.0s' {1..8})
uid=0d137909-8596-495c-92b3-048a901457b2
path=kubepods.slice/kubepods-pod${uid//-/_}.slice/crio-$id.scope

labels() {
	jq -r --arg name "$1" 'select(.type == "stack" and .frames[-1].function == $name) | .parts[].labels |
		"\(.pid) \(.cgroup) \(.container) \(.pod)"' | sort -u
}

test_samples_and_waits_have_their_pid_cgroup_container_and_pod() {
	local spinner sleeper

	make_cgroups "$path"
	become_in "$path" spin 100000 &
	spinner=$!
	become_in "$path" sleep 999 &
	sleeper=$!
	wait_until grep -q spin "/proc/$spinner/comm"
	wait_until grep -q nanosleep "/proc/$sleeper/stack"
	assert_equal "$(dowse profile --json --container c0ffee -F 97 -d 1 | labels spin)" "$spinner /$path $id $uid"
	assert_equal "$(dowse profile --json --off-cpu --unit kubepods.slice -d 0.1 | labels sleep)" "$sleeper /$path $id $uid"
	echo "echo \$\$ >pid; echo \$\$ >$tree/$path/cgroup.procs; exec sleep 0.1" >moves
	dowse profile --json --off-cpu -c 'sh moves' >waits
	assert_equal "$(labels sleep <waits)" "$(<pid) /$path $id $uid"
}

# Both are then in the same version 2 cgroup.
test_containers_of_version_1_stay_apart() {
	local other=${id//c/d}

	mkdir legacy
	wait_until mount -t cgroup -o pids none legacy # a controller leaves its last tree slowly
	defer umount legacy
	mkdir "legacy/$id" "legacy/$other"
	defer rmdir "legacy/$id" "legacy/$other"
	echo 'for id; do echo $$ >legacy/$id/cgroup.procs; spin 50; done' >moves
	dowse profile --json -F 97 -c "sh moves $id $other" >samples
	assert_equal "$(labels spin <samples | cut -d ' ' -f 3 | sort -u | xargs)" "$id $other"
}
