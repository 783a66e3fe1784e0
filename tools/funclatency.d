/*
 * A histogram of the time that a function takes.
 *
 * $1: PROVIDER:MODULE:FUNCTION, such as fbt::vfs_read, syscall::read or 'pid$target::malloc'.
 */

#pragma D option quiet

/* Calls nest, so each depth has its own time. */
self uint64_t began[int];
self int depth;

$$1:entry
/!$target || progenyof($target)/
{
	self->began[++self->depth] = timestamp;
}

$$1:return
/self->depth/
{
	@call_nanoseconds[probefunc] = quantize(timestamp - self->began[self->depth]);
	self->began[self->depth--] = 0;
}

END
{
	printa("%s (nanoseconds)%@d\n", @call_nanoseconds);
}
