# nfsv3 and nfsv4, against the server's own counters.

# shellcheck source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

# counted VERSION: how often the server has performed each operation, by number.
counted() {
	awk -v line="$1" '$1 == line { for (i = 3; i <= NF; i++) print i - 3, $i }' /proc/net/rpc/nfsd
}

# check_server PROVIDER LINE 'NAME:NUMBER...'
check_server() {
	local pair

	counted "$2" >before
	start_tracing -qn "
		$1:::op-*-start, $1:::op-*-done { @[probename] = count(); }
		$1:::op-read-start, $1:::op-write-start {
			@asked[probename, args[0]->ci_remote, args[1]->noi_curpath] = max(args[2]->offset + args[2]->count); }
		$1:::op-read-done, $1:::op-write-done { @moved[probename] = sum(args[2]->count); }
		$1:::op-lookup-done /args[2]->status/ { @failed[args[2]->status] = count(); }"
	dd if=/dev/zero of=mounted/data bs=8k count=5 oflag=direct status=none
	dd if=mounted/data of=/dev/null bs=16k count=3 iflag=direct status=none
	mkdir mounted/folder
	rm -r mounted/folder
	[[ ! -e mounted/absent ]]
	stop_tracing
	counted "$2" >after
	stdout=$(squeeze <<<"$stdout")
	assert_equal "$stderr" ''
	for pair in $3; do
		count=$(paste before after | awk -v number="${pair#*:}" '$1 == number { print $4 - $2 }')
		assert_matches "$stdout" "^op-${pair%:*}-start $count$"
		assert_matches "$stdout" "^op-${pair%:*}-done $count$"
	done
	assert_matches "$stdout" "^op-write-start 127.0.0.1 $PWD/served/data 40960$"
	assert_matches "$stdout" "^op-read-start 127.0.0.1 $PWD/served/data 49152$"
	assert_matches "$stdout" '^op-write-done 40960$'
	assert_matches "$stdout" '^op-read-done 40960$'
	assert_matches "$stdout" '^2 [1-9]$'
}

test_version_4() {
	serve_nfs 4.1
	check_server nfsv4 proc4ops 'read:25 write:38 lookup:15 create:6 remove:28 putfh:22 sequence:53'
}

test_version_3() {
	serve_nfs 3
	check_server nfsv3 proc3 'read:6 write:7 lookup:3 create:8 mkdir:9 rmdir:13'
}
