/* dowse stack, for threads that do not hold still. */
profile-4999 /pid == $target && !self->is_sampled/ {
	self->is_sampled = 1;
	__record(thread = tid, kernel = stack(), user = jstack());
}

tick-10ms { __record(tick = 1); }
