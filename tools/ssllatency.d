/*
 * Histograms of the times of TLS handshakes, reads and writes.
 *
 * SSL_connect() and SSL_accept() show as SSL_do_handshake, which they call.
 * $1: the file that has OpenSSL (default libssl.so.3).
 */

#pragma D option quiet
#pragma D option zdefs

$$1:SSL_do_handshake:entry, $$1:SSL_read:entry, $$1:SSL_read_ex:entry, $$1:SSL_write:entry,
$$1:SSL_write_ex:entry, $$1:SSL_shutdown:entry
{
	self->began[probefunc] = timestamp;
}

$$1:SSL_do_handshake:return, $$1:SSL_read:return, $$1:SSL_read_ex:return, $$1:SSL_write:return,
$$1:SSL_write_ex:return, $$1:SSL_shutdown:return
/self->began[probefunc]/
{
	@call_microseconds[probefunc] = quantize((timestamp - self->began[probefunc]) / 1000);
	self->began[probefunc] = 0;
}

END
{
	printa("%s (microseconds)%@d\n", @call_microseconds);
}
