/*
 * Which CPUs the work runs on, sampled 99 times a second.
 */

#pragma D option quiet
#pragma D option aggsortkey

/* An idle thread has the pid 0. */
profile-99
/curthread->pid && tool_traces/
{
	@samples[cpu] = count();
}

END
{
	if (tool_has_heading)
		printf("%4s %8s\n", "CPU", "SAMPLES");
	printa("%4d %@8d\n", @samples);
}
