/*
 * Histograms of the times of reads, writes, opens and syncs, for each kind of file system.
 */

#pragma D option quiet

fsinfo:::read, fsinfo:::write, fsinfo:::open, fsinfo:::fsync
/tool_traces && tool_is_regular[(struct file *)arg0]/
{
	@microseconds[args->file->fi_fs, probename] = quantize(args->time / 1000);
}

END
{
	printa("%s %s (microseconds)%@d\n", @microseconds);
}
