# The tools that probe programs and libraries.
# test-where: anywhere
# test-timeout: 120

# shellcheck source=tests/tools/data/common.sh
source "$HERE/data/common.sh"

test_memleak() {
	needs leaks
	tool memleak -x holdtime=60s -c leaks
	assert_equal "$(awk '/ bytes in / { held = $1 " " $4 } held && match($0, /`(by_|all_)[a-z_]+/) {
		print held, substr($0, RSTART + 1, RLENGTH - 1); held = "" }' <<<"$stdout")" '303 3 by_malloc
306 3 by_calloc
309 3 by_realloc
312 3 by_reallocarray
315 3 by_posix_memalign
318 3 by_memalign
321 3 by_valloc
324 3 by_new
327 3 by_failing_realloc
384 3 by_aligned_new'
	assert_equal "$(dowse run memleak -x holdtime=60s -x oformat=folded -c leaks 2>/dev/null | grep -o ';by_calloc;.*')" \
		';by_calloc;calloc 306'
	assert_refused 2 '$target needs a process' dowse run memleak
}

test_gethostlatency() {
	tool gethostlatency -c "perl -MSocket=:addrinfo -e 'getaddrinfo(\$_, 0, { flags => AI_NUMERICHOST }) for qw(127.0.0.1 nowhere)'"
	assert_matches "$stdout" '^[0-9]+ perl [0-9]+ OK 127.0.0.1$'
	assert_matches "$stdout" '^[0-9]+ perl [0-9]+ EAI_NONAME nowhere$'
	tool gethostlatency -c "perl -e 'gethostbyname q(127.0.0.2)'"
	assert_equal "$(sed 1d <<<"$stdout" | cut -d' ' -f4-)" 'OK 127.0.0.2'
}

test_threadsnoop() {
	tool threadsnoop -c 'calls 12 4'
	assert_equal "$(grep -c '^[0-9]* calls calls`[a-z_]*$' <<<"$stdout")" 3
	assert_refused 0 'pid' dowse run sslsnoop -c true
	assert_matches "$stderr" '^dowse: warning: pid[0-9]+:libssl.so.3:SSL_do_handshake:entry never matched a probe'
}

test_bashreadline() {
	tool bashreadline -o lines -c 'sh -c "bash --norc -i 2>&-"' <<<': typed by hand'
	assert_matches "$(squeeze <lines)" '^[0-9]+ 0 : typed by hand$'
}

test_a_tool_without_a_target_sees_every_process() {
	needs guest
	dowse run threadsnoop >threads &
	wait_until grep -qs COMMAND threads
	calls 12 3
	kill $!
	wait $!
	assert_equal "$(grep -c ' calls ' threads)" 2
	assert_refused 1 'libabsent.so; give' dowse run sslsnoop libabsent.so
}

# Both ends of one connection, which never leaves memory.
test_the_tls_tools() {
	needs /usr/bin/python3
	cat >tls.py <<-'EOF'
		import _ssl
		pipes = _ssl.MemoryBIO(), _ssl.MemoryBIO()
		ends = []
		for is_server in False, True:
		    context = _ssl._SSLContext(_ssl.PROTOCOL_TLS)
		    context.maximum_version = _ssl.PROTO_TLSv1_2
		    context.set_ciphers("AECDH-AES128-SHA:@SECLEVEL=0")
		    ends.append(context._wrap_bio(pipes[is_server], pipes[not is_server], is_server))
		for end in (ends * 3)[:5]:
		    try:
		        end.do_handshake()
		    except _ssl.SSLWantReadError:
		        pass
		ends[0].write(b"secret")
		assert ends[1].read(6) == b"secret"
	EOF
	tool sslsnoop -x holdtime=60s -c '/usr/bin/python3 -S tls.py'
	assert_equal "$(sed 1d <<<"$stdout" | cut -d' ' -f4,6 | xargs)" \
		"$(printf 'SSL_do_handshake %d ' -1 -1 -1 1 1)SSL_write_ex 1 SSL_read_ex 1"
	tool ssllatency -x holdtime=60s -c '/usr/bin/python3 -S tls.py'
	assert_equal "$(count_from 0)" 7
}
