/* dowse stack, for threads that do not hold still. One inside execve() has no user stack yet. */
profile-4999
/pid == $target && !self->is_sampled && (!curthread->mm || curthread->mm->start_code)/
{
	self->is_sampled = 1;
	__record(thread = tid, kernel = stack(), user = jstack());
}

tick-10ms { __record(tick = 1); }
