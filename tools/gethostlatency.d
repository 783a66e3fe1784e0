/*
 * Each lookup of a host's name, and the time that it took.
 *
 * $1: the file that has the resolver (default libc.so.6).
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %9s %-12s %s\n", "PID", "COMMAND", "TIME(us)", "RESULT", "HOST");
}

/* getaddrinfo() has errors of its own. */
inline string lookup_error[int n] = n == -2 ? "EAI_NONAME" : n == -3 ? "EAI_AGAIN" : n == -4 ? "EAI_FAIL" :
	n == -5 ? "EAI_NODATA" : n == -8 ? "EAI_SERVICE" : n == -9 ? "EAI_ADDRFAMILY" : n == -11 ? "EAI_SYSTEM" : lltostr(n);

/* Some of these call others, and only the outermost counts. */
$$1:getaddrinfo:entry, $$1:gethostbyname:entry, $$1:gethostbyname2:entry, $$1:gethostbyname*_r:entry
/arg0 && !self->began/
{
	self->host = copyinstr(arg0);
	self->function = probefunc;
	self->found_at = probefunc == "gethostbyname_r" ? arg4 : probefunc == "gethostbyname2_r" ? arg5 : 0;
	self->began = timestamp;
}

$$1:getaddrinfo:return, $$1:gethostbyname:return, $$1:gethostbyname2:return, $$1:gethostbyname*_r:return
/self->began && self->function == probefunc/
{
	if (probefunc == "getaddrinfo")
		this->result = (int)arg1 ? lookup_error[arg1] : "OK";
	else if (self->found_at)
		this->result = *(userland uintptr_t *)self->found_at ? "OK" : (int)arg1 ? errno_name[arg1] : "failed";
	else
		this->result = arg1 ? "OK" : "failed";
	printf("%7d %-16s %9d %-12s %s\n", pid, execname, this->microseconds = (timestamp - self->began) / 1000,
	       this->result, self->host);
	self->host = self->function = NULL;
	self->began = self->found_at = 0;
}
