/*
 * The first bytes of all that processes receive from Unix sockets.
 */

#pragma D option quiet

inline int MOST = 256;
inline int is_unix[struct sock *socket] = socket && socket->__sk_common.skc_family == AF_UNIX;
inline long word[long address, int n] = curpsinfo->pr_dmodel == PR_MODEL_ILP32
	? ((userland uint32_t *)address)[n] : ((userland long *)address)[n];

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %4s %s\n", "PID", "COMMAND", "FD", "BYTES");
}

syscall::read:entry, syscall::recvfrom:entry, syscall::recvmsg:entry, syscall::readv:entry
/tool_traces && is_unix[socket_of_fd[arg0]]/
{
	self->fd = arg0;
	self->buffer = arg1;
	self->room = arg2;
}

/* Of a vector, only the first buffer is shown. */
syscall::read:return, syscall::recvfrom:return, syscall::recvmsg:return, syscall::readv:return
/self->buffer/
{
	this->data = self->buffer;
	this->bytes = errno ? 0 : arg0;
	this->room = self->room;
	this->fd = self->fd;
	self->fd = self->buffer = self->room = 0;
	if (this->bytes && probefunc == "recvmsg")
		this->data = word[this->data, 2];
	if (this->bytes && (probefunc == "recvmsg" || probefunc == "readv")) {
		this->room = word[this->data, 1];
		this->data = word[this->data, 0];
	}
	if (this->bytes) {
		printf("%7d %-16s %4d %d", pid, execname, this->fd, this->bytes);
		tracemem((userland char *)this->data, MOST, this->room < this->bytes ? this->room : this->bytes);
	}
}
