/*
 * Where threads sleep, by kernel stack, in microseconds.
 */

#pragma D option quiet

sched:::sleep
/!$target || pid == $target/
{
	self->began = timestamp;
}

sched:::on-cpu
/self->began/
{
	@[execname, stack()] = sum(timestamp - self->began);
	self->began = 0;
}

END
{
	normalize(@, 1000);
}
