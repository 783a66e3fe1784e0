# The scripts on other releases, whose package tools are played by stand-ins.
# test-where: host
# test-needs: dpkg

# stand_in PROGRAM SHELL-CODE
stand_in() {
	mkdir -p bin
	printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
	chmod +x "bin/$1"
	PATH=$PWD/bin:$PATH
}

play_ubuntu_22_04() {
	stand_in dpkg-query 'echo installed bash'
	stand_in pkg-config 'exit 1'
	stand_in meson 'exit 127'
	stand_in apt-cache 'case $2 in meson) echo "  Candidate: 0.61.2-1" ;; *) echo "  Candidate: 1:0.5.0-1ubuntu22.04.1" ;; esac'
	stand_in apt-get "echo \"\$*\" >>$PWD/asked"
}

test_an_old_release_is_told_what_it_lacks_before_anything_is_installed() {
	play_ubuntu_22_04
	for script in demo test; do
		assert_refused 1 'scripts/package static' "$ROOT/scripts/$script"
		assert_contains "$stderr" 'it has libbpf-dev 0.5.0, and 1.1 or later is needed'
		assert_contains "$stderr" 'it has meson 0.61.2, and 0.63 or later is needed'
	done
	assert_lacks "$(<asked)" install
}

test_newer_copies_that_were_installed_by_hand_count() {
	play_ubuntu_22_04
	stand_in pkg-config 'echo 1.4.0'
	stand_in meson 'echo 1.3.2'
	"$ROOT/scripts/packages" build
}

# sources_for MIRROR: what apt would read, on a machine whose own sources name that mirror.
sources_for() {
	stand_in apt-get "[ \$1 != indextargets ] || echo $1"
	bash -ec 'source "$0"; read_package_lists amd64; cut -d " " -f 4,5 "$scratch/sources.list"' \
		"$ROOT/scripts/debian.sh" | xargs
}

test_the_mirror_comes_from_apt_or_from_a_variable() {
	unset DEBIAN_MIRROR
	assert_equal "$(sources_for file:/a/debian/)" 'file:/a/debian bookworm file:/a/debian-security bookworm-security'
	assert_equal "$(sources_for mirror+file:/debian.list/)" \
		'mirror+file:/debian.list bookworm mirror+file:/debian-security.list bookworm-security'
	assert_equal "$(DEBIAN_MIRROR=file:/b/debian sources_for file:/ubuntu/)" \
		'file:/b/debian bookworm file:/b/debian-security bookworm-security'
	assert_refused 1 'set DEBIAN_MIRROR' sources_for file:/ubuntu/
}

test_no_script_names_a_host() {
	assert_equal "$(grep -rE 'https?://' "$ROOT/scripts" "$ROOT/.ci" | grep -vE '//(127\.0\.0\.1|localhost)' || true)" ''
}
