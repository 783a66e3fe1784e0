/*
 * A histogram of the time that a function takes.
 *
 * $1: PROVIDER:MODULE:FUNCTION, such as fbt::vfs_read, syscall::read or 'pid$target::malloc'.
 */

#pragma D option quiet

/* Calls nest, so each depth has its own time. A call in Go may end on another thread. */
self uint64_t began[int];
self int depth;
goroutine uint64_t began[int];
goroutine int depth;

$$1:entry
/tool_traces/
{
	if (__has_goroutine)
		goroutine->began[++goroutine->depth] = timestamp;
	else
		self->began[++self->depth] = timestamp;
}

$$1:return
/__has_goroutine ? goroutine->depth : self->depth/
{
	if (__has_goroutine) {
		this->began = goroutine->began[goroutine->depth];
		goroutine->began[goroutine->depth--] = 0;
	} else {
		this->began = self->began[self->depth];
		self->began[self->depth--] = 0;
	}
	@call_nanoseconds[probefunc] = quantize(timestamp - this->began);
}

END
{
	printa("%s (nanoseconds)%@d\n", @call_nanoseconds);
}
