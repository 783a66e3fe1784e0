# shellcheck shell=bash
# Disks and an NFS server, for tests in a guest.

# Sets `disk` to a new loop device. It is request-based, and needs a flush for each forced write.
make_disk() {
	modprobe loop
	truncate -s 320M image
	[[ $# == 0 ]] || "$@" image
	disk=$(losetup --find --show image)
	defer losetup --detach "$disk"
	disk=${disk#/dev/}
}

mount_disk() {
	mkdir mounted
	mount "/dev/$disk" mounted
	defer umount mounted
}

# Version 3 needs a port mapper and a mount daemon. This says yes to the first's calls, and gives the
# second's the file handle of the export whose ID is 0.
answer_for_mountd() {
	exec perl -MSocket -e '
		socket L, AF_INET, SOCK_STREAM, 0; setsockopt L, SOL_SOCKET, SO_REUSEADDR, 1;
		bind L, sockaddr_in(111, INADDR_LOOPBACK) or die; listen L, 9; open F, ">mountd-listens";
		$SIG{CHLD} = "IGNORE";
		while (accept C, L) {
			next if fork;
			while (read(C, $mark, 4) && read(C, $call, unpack("N", $mark) & 0xffff)) {
				($id, $program, $procedure) = (unpack "N6", $call)[0, 3, 5];
				$result = !$procedure ? "" : $program == 100005 ? pack("N2 H16 N2", 0, 8, "0100010000000000", 1, 1) : pack("N", 1);
				syswrite C, pack("N7", 0x80000018 + length $result, $id, 1, 0, 0, 0, 0) . $result;
			}
			exit;
		}'
}

# serve_nfs VERSION: the server's tables are filled by hand, which spares us rpc.mountd.
serve_nfs() {
	local forever=2147483647 root_and_any_port=9218 version=$1

	mkdir served mounted
	mount -t tmpfs served served
	defer umount --lazy served
	modprobe -a nfsd "nfsv${version%.*}"
	mountpoint -q /proc/fs/nfsd || mount -t nfsd nfsd /proc/fs/nfsd
	mkdir -p /var/lib/nfs/v4recovery # without it, the server's grace period cannot be cut short
	mount -t tmpfs clients /var/lib/nfs/v4recovery
	echo 10 >/proc/fs/nfsd/nfsv4gracetime # the least, for a kernel that needs a daemon to cut it short
	if [[ $version == 3 ]]; then
		echo '+3 -4' >/proc/fs/nfsd/versions
		answer_for_mountd &
		defer kill $!
		wait_until test -e mountd-listens
	else
		echo '-3 +4' >/proc/fs/nfsd/versions
	fi
	echo 'tcp 2049' >/proc/fs/nfsd/portlist
	echo 2 >/proc/fs/nfsd/threads
	defer eval 'echo 0 >/proc/fs/nfsd/threads'
	[[ $version == 3 ]] || echo Y 2>/dev/null >/proc/fs/nfsd/v4_end_grace || wait_until grep -q Y /proc/fs/nfsd/v4_end_grace
	echo "nfsd 127.0.0.1 $forever self" >/proc/net/rpc/auth.unix.ip/channel
	echo "self $PWD/served $forever $root_and_any_port 0 0 0" >/proc/net/rpc/nfsd.export/channel
	printf '%s\n' "self 1 \\x00000000 $forever $PWD/served" >/proc/net/rpc/nfsd.fh/channel
	if [[ $version == 3 ]]; then
		mount -i -t nfs -o vers=3,addr=127.0.0.1,port=2049,mountport=111,mountproto=tcp,nolock,noacl 127.0.0.1:/ mounted
	else
		mount -i -t nfs4 -o "vers=$version,addr=127.0.0.1,clientaddr=127.0.0.1" 127.0.0.1:/ mounted
	fi
	defer umount mounted
}
