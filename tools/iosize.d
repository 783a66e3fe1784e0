/*
 * A histogram of I/O sizes for each command.
 */

#pragma D option quiet

io:::start
/tool_traces && args[0]->b_bcount/
{
	@io_bytes[execname] = quantize(args[0]->b_bcount);
}

END
{
	printa("%s (bytes)%@d\n", @io_bytes);
}
