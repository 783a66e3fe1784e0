/*
 * Histograms of I/O times, by the kernel stack that began the I/O.
 */

#pragma D option quiet

uint64_t began[uintptr_t];

io:::start
/tool_traces/
{
	began[arg0] = timestamp;
	origin[arg0] = stack();
}

io:::done
/began[arg0]/
{
	@io_microseconds[args[1]->dev_statname, origin[arg0]] = quantize((timestamp - began[arg0]) / 1000);
	began[arg0] = 0;
	origin[arg0] = 0;
}

END
{
	printa("%s (microseconds)%-4k%@d\n", @io_microseconds);
}
