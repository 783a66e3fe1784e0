# shellcheck shell=bash
# Fetches Debian 12's packages for any processor, without installing them. For scripts to source.
#
# apt runs on lists of its own, so that this works alike on every Debian and Ubuntu release.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/dowse
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# read_package_lists ARCHITECTURE [backports]: sets $apt, the options that make apt see those lists.
read_package_lists() {
	local trust='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	local updates='debian-security bookworm-security'

	# For s390x only the backports have a kernel with BTF.
	[[ $1 != s390x && ${2-} != backports ]] || updates='debian bookworm-backports'
	apt=(-qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)"
		-o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$scratch/lists" -o Dir::State::status=/dev/null
		-o "Dir::Cache=$scratch" -o "Dir::Cache::Archives=$scratch" -o Acquire::Languages=none)
	mkdir -p "$scratch/lists/partial" "$scratch/partial"
	cat >"$scratch/sources.list" <<-END
		deb $trust http://deb.debian.org/debian bookworm main
		deb $trust http://deb.debian.org/$updates main
	END
	apt-get "${apt[@]}" --error-on=any update
}

# unpack FOLDER: makes it hold the files of the packages that were downloaded, and no others.
unpack() {
	local name package

	rm -rf "$1"
	for name in bin sbin lib; do
		mkdir -p "$1/usr/$name"
		ln -s "usr/$name" "$1/$name"
	done
	for package in "$scratch"/*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$1" \
			--exclude='./usr/share/'{doc,info,locale,man}
	done
}

# once FOLDER MARK COMMAND...: runs the command unless an earlier run has left the file MARK there.
once() {
	mkdir -p "$cache"
	{
		flock 9
		[[ -f $1/$2 ]] || "${@:3}" >&2
	} 9>"$1.lock"
}
