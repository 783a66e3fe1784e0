# No output follows what another user could have planted, and a replaced file keeps its owner and mode.
# test-where: host

stranger=65534
outputs=(trace freopen metrics profile header object btf)

# write_as OUTPUT PATH: PATH ends in .folded, for the sake of the profile.
write_as() {
	case $1 in
	trace) dowse -qn 'BEGIN { trace(1); exit(0); }' -o "$2" ;;
	freopen) dowse -qwn 'BEGIN { freopen("%s", $$1); trace(1); exit(0); }' "$2" ;;
	metrics) dowse -qn 'BEGIN { @ = count(); exit(0); }' --metrics "$2" ;;
	profile) dowse profile -c true -o "$2" ;;
	header) dowse -h -s probes.d -o "$2" ;;
	object) dowse -G -s probes.d -o "$2" ;;
	btf) dowse btf encode types.o -o "$2" ;;
	esac
}

prepare() {
	echo 'provider p { probe start(); };' >probes.d
	echo 'int v;' | cc -g -xc -c - -o types.o
	mkdir private
	mkdir -m 1777 public
	install -d -o $stranger theirs
	echo precious >private/f.folded
}

plant_link() {
	ln -sfn "$1" "$2"
	chown -h $stranger "$2"
}

assert_private_is_intact() {
	assert_equal "$(ls -A private) $(<private/f.folded)" 'f.folded precious'
}

# assert_each_refuses PATH MESSAGE OUTPUT...
assert_each_refuses() {
	local output

	for output in "${@:3}"; do
		run write_as "$output" "$1"
		assert_contains "$stderr" "$2"
		[[ $output == freopen ]] || assert_status 1
		assert_private_is_intact
	done
}

test_a_planted_link_is_refused_in_any_component() {
	prepare
	plant_link ../private public/folder
	assert_each_refuses public/folder/f.folded "'folder' is a symbolic link that belongs to user" "${outputs[@]}"
	plant_link ../private/new theirs/f.folded
	assert_each_refuses theirs/f.folded 'belongs to user' trace freopen profile header object btf
	ln -s public/folder own
	assert_each_refuses own/f.folded 'belongs to user' trace metrics
}

test_our_link_is_refused_where_another_user_could_have_renamed_it() {
	prepare
	ln -s ../private theirs/folder
	assert_each_refuses theirs/folder/f.folded 'a folder that another user can change' trace header
	ln -s ../private own
	ln -P own public/folder
	assert_each_refuses public/folder/f.folded 'is a hard link' trace header
}

test_another_users_descriptor_is_refused() {
	needs setpriv
	prepare
	setpriv --reuid $stranger sleep 60 3<private/f.folded &
	wait_until grep -qx sleep /proc/$!/comm
	assert_each_refuses /proc/$!/fd/3 "user $stranger" trace header
	assert_each_refuses "/proc/$!/cwd/private/f.folded" "user $stranger" trace header
}

test_metrics_replace_a_link_to_a_file() {
	local link

	prepare
	ln -s private/f.folded own
	plant_link ../private/f.folded theirs/planted
	for link in own theirs/planted; do
		run write_as metrics $link
		assert_status 0
		assert_equal "$(grep -c 'replaced the symbolic link' stderr)" 1
		assert_equal "$(stat -c '%F %u' $link)" 'regular file 0'
	done
	assert_private_is_intact
}

test_a_planted_fifo_holds_nothing_up() {
	prepare
	mkfifo theirs/f.folded
	chown $stranger theirs/f.folded
	assert_each_refuses theirs/f.folded 'is a FIFO that belongs to user' "${outputs[@]}"
}

test_a_planted_file_is_not_appended_to_or_imitated() {
	prepare
	ln private/f.folded theirs/hard
	assert_each_refuses theirs/hard 'is a hard link' trace freopen
	install -o $stranger -m 666 /dev/null public/squatter
	assert_each_refuses public/squatter 'anyone can write to' trace freopen
	chmod 4777 private/f.folded
	umask 022
	write_as header theirs/hard
	write_as header public/squatter
	assert_equal "$(stat -c '%u %a %h' theirs/hard public/squatter)" $'0 644 1\n0 644 1'
	assert_private_is_intact
}

test_a_replaced_file_keeps_its_owner_and_mode() {
	local output

	prepare
	umask 077
	for output in metrics profile header btf; do
		install -o $stranger -g $stranger -m 664 private/f.folded theirs/f.folded
		exec 3<theirs/f.folded
		write_as $output theirs/f.folded >/dev/null
		assert_equal "$(stat -c '%u:%g %a' theirs/f.folded) $(ls -A theirs)" "$stranger:$stranger 664 f.folded"
		assert_equal "$(cat <&3)" precious
		assert_lacks "$(tr -d '\0' <theirs/f.folded)" precious
	done
	install -o $stranger -m 4755 types.o theirs/program
	dowse btf encode theirs/program
	assert_equal "$(stat -c '%u %a' theirs/program)" "$stranger 4755"
}

test_our_own_links_and_those_of_the_sudo_user_are_followed() {
	local output

	prepare
	mkdir real
	ln -s "$PWD/real" public/own
	for output in "${outputs[@]}"; do
		write_as "$output" "public/own/$output.folded" >/dev/null
		[[ -f real/$output.folded ]]
	done
	ln -s real/new dangling
	write_as header dangling
	[[ -L dangling && -s real/new ]]
	plant_link ../real theirs/link
	SUDO_UID=$stranger write_as trace theirs/link/sudo
	assert_equal "$(<real/sudo)" 1
}

test_devices_descriptors_and_our_own_fifos_are_written_to() {
	local output

	prepare
	mkfifo fifo
	for output in trace header btf; do
		write_as $output $output
		write_as $output /dev/stdout | cmp - $output
		write_as $output /dev/fd/3 3>copy
		cmp copy $output
		write_as $output >(cat >substituted)
		wait $!
		cmp substituted $output
		write_as $output fifo &
		cmp fifo $output
		wait $!
		write_as $output /dev/null
	done
	assert_contains "$(write_as metrics /dev/stdout)" dowse_script_errors_total
	[[ -c /dev/null && -L /dev/stdout && -p fifo ]]
}

test_the_real_roots_links_are_followed_in_a_user_namespace() {
	local as_stranger=(setpriv --reuid "$stranger" --regid "$stranger" --clear-groups unshare -r)

	needs setpriv unshare
	"${as_stranger[@]}" true || skip 'no user namespaces'
	prepare
	chmod 755 .
	cp "$BUILD/dowse" .
	"${as_stranger[@]}" sh -c './dowse -h -s probes.d -o /dev/stdout >theirs/header'
	assert_contains "$(<theirs/header)" P_START
	ln -s ../theirs/header public/header
	chown -h 1 public/header
	assert_refused 1 'symbolic link that belongs to user' "${as_stranger[@]}" ./dowse -h -s probes.d -o public/header
}

test_bad_paths_are_named() {
	prepare
	ln -s loop loop
	assert_each_refuses loop 'Too many levels of symbolic links' trace header
	assert_each_refuses private/ 'Is a directory' trace header metrics
	assert_each_refuses probes.d/x 'Not a directory' trace header
	write_as header "$(printf %0255d 0)"
}

test_a_traced_string_cannot_lead_freopen_out_of_its_folder() {
	mkdir logs
	run dowse -qwn 'BEGIN { s = "../out"; freopen("logs/%s", s); trace(1);
		freopen("logs/%s", "../own"); trace(2); s = "..."; freopen("logs/%s", s); trace(3); exit(0); }'
	assert_contains "$stderr" "a string puts '..' into 'logs/../out'"
	assert_equal "$stdout $(<own) $(<logs/...)" '1 2 3'
}
