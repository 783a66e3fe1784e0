/*
 * A histogram of I/O times for each device.
 */

#pragma D option quiet

uint64_t began[uintptr_t];

io:::start
/tool_traces/
{
	began[arg0] = timestamp;
}

io:::done
/began[arg0]/
{
	@io_microseconds[args[1]->dev_statname] = quantize((timestamp - began[arg0]) / 1000);
	began[arg0] = 0;
}

END
{
	printa("%s (microseconds)%@d\n", @io_microseconds);
}
