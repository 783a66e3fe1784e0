/*
 * Each TLS handshake, read and write, with its time but not its data.
 *
 * SSL_connect() and SSL_accept() show as SSL_do_handshake, which they call.
 * $1: the file that has OpenSSL (default libssl.so.3).
 */

#pragma D option quiet
#pragma D option zdefs

BEGIN
/tool_has_heading/
{
	printf("%7s %7s %-16s %-16s %9s %s\n", "PID", "TID", "COMMAND", "CALL", "TIME(us)", "RETURNED");
}

$$1:SSL_do_handshake:entry, $$1:SSL_read:entry, $$1:SSL_read_ex:entry, $$1:SSL_write:entry,
$$1:SSL_write_ex:entry, $$1:SSL_shutdown:entry
{
	self->began[probefunc] = timestamp;
}

$$1:SSL_do_handshake:return, $$1:SSL_read:return, $$1:SSL_read_ex:return, $$1:SSL_write:return,
$$1:SSL_write_ex:return, $$1:SSL_shutdown:return
/self->began[probefunc]/
{
	printf("%7d %7d %-16s %-16s %9d %d\n", pid, tid, execname, probefunc,
	       this->microseconds = (timestamp - self->began[probefunc]) / 1000, this->returned = (int)arg1);
	self->began[probefunc] = 0;
}
