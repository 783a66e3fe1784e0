/*
 * Where threads sleep, by kernel stack, in microseconds.
 */

#pragma D option quiet

sched:::sleep
/!$target || progenyof($target)/
{
	self->began = timestamp;
}

sched:::on-cpu
/self->began/
{
	@asleep_microseconds[stack(), execname] = sum((timestamp - self->began + 500) / 1000);
	self->began = 0;
}

END
{
	printa("%-4k    %s: %@d microseconds\n", @asleep_microseconds);
}
