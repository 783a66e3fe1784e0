# shellcheck shell=bash
# Fetches Debian's packages for any processor and release, without installing them. For scripts to source.
#
# apt runs on lists of its own, so that this works alike on every Debian and Ubuntu release.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/dowse
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Prints the address of Debian's archive: $DEBIAN_MIRROR, or else the one that apt uses here. That may be
# a file of mirrors, as in Debian's cloud images.
debian_mirror() {
	local mirror=${DEBIAN_MIRROR-}

	# shellcheck disable=SC2016 # apt's own variable
	[[ $mirror ]] || mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Component: main' |
		sed -nE '\#/debian(\.list)?/$#{p;q}')
	if [[ ! $mirror ]]; then
		echo "apt has no mirror of Debian here: set DEBIAN_MIRROR to the address of one" >&2
		return 1
	fi
	echo "${mirror%/}"
}

# read_package_lists ARCHITECTURE [SUITE...]: sets $apt, the options that make apt see those lists.
# The default is Debian 12 with its security updates. The architecture may be "source".
read_package_lists() {
	local trust='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg check-valid-until=no]'
	local suites=("${@:2}") type=deb mirror security suite

	((${#suites[@]})) || suites=(bookworm bookworm-security)
	[[ $1 != source ]] || type=deb-src
	mirror=$(debian_mirror)
	security=$mirror-security
	[[ $mirror != *.list ]] || security=${mirror%.list}-security.list
	apt=(-qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)"
		-o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$scratch/lists" -o Dir::State::status=/dev/null
		-o "Dir::Cache=$scratch" -o "Dir::Cache::Archives=$scratch" -o Acquire::Languages=none)
	mkdir -p "$scratch/lists/partial" "$scratch/partial"
	for suite in "${suites[@]}"; do
		if [[ $suite != *-security ]]; then
			echo "$type $trust $mirror $suite main"
		elif [[ $1 != s390x ]]; then # which no longer gets security updates
			echo "$type $trust $security $suite main"
		fi
	done >"$scratch/sources.list"
	apt-get "${apt[@]}" --error-on=any update
}

# unpack FOLDER: makes it hold the files of the packages that were downloaded, and no others.
unpack() {
	local name package

	rm -rf "$1"
	for name in bin sbin lib lib64; do
		mkdir -p "$1/usr/$name"
		ln -s "usr/$name" "$1/$name"
	done
	for package in "$scratch"/*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$1" \
			--exclude='./usr/share/'{doc,info,locale,man}
		rm "$package"
	done
}

# in_root ROOT FOLDER... -- COMMAND...: runs it in an unpacked system, with those folders in their places.
in_root() {
	# shellcheck disable=SC2016 # the inner shell's
	unshare --mount sh -ec '
		mkdir -p "$0/tmp"
		while [ "$1" != -- ]; do
			mkdir -p "$0$1"
			mount --rbind "$1" "$0$1"
			shift
		done
		shift
		PATH=/usr/bin:/usr/sbin TMPDIR=/tmp exec chroot "$0" "$@"' "$1" /dev /proc "${@:2}"
}

# once FOLDER MARK COMMAND...: runs the command unless an earlier run has left the file MARK there.
# With DOWSE_OFFLINE set, it fails instead.
once() {
	if [[ -v DOWSE_OFFLINE && ! -f $1/$2 ]]; then
		echo "$1 has not been downloaded, and DOWSE_OFFLINE is set" >&2
		return 1
	fi
	mkdir -p "$cache"
	{
		flock 9
		[[ -f $1/$2 ]] || "${@:3}" >&2
	} 9>"$1.lock"
}
