/* For each device: bytes read and written as they start, the same when done, and what is unpaired. */
#pragma D option quiet
#pragma D option aggsortkey

int open[uintptr_t];

io:::start
{
	@starts[args[1]->dev_statname] = count();
	@read[args[1]->dev_statname] = sum(args[0]->b_flags & B_READ ? args[0]->b_bcount : 0);
	@written[args[1]->dev_statname] = sum(args[0]->b_flags & B_WRITE ? args[0]->b_bcount : 0);
	@unpaired[args[1]->dev_statname] = sum(1 + open[arg0]);
	open[arg0] = 1;
}

io:::done
{
	@dones[args[1]->dev_statname] = count();
	@was_read[args[1]->dev_statname] = sum(args[0]->b_flags & B_READ ? args[0]->b_bcount : 0);
	@was_written[args[1]->dev_statname] = sum(args[0]->b_flags & B_WRITE ? args[0]->b_bcount : 0);
	@unpaired[args[1]->dev_statname] = sum(-open[arg0]);
	open[arg0] = 0;
}

END
{
	printa("%s %@d %@d %@d %@d unpaired %@d starts %@d dones %@d\n", @read, @written, @was_read,
	       @was_written, @unpaired, @starts, @dones);
}
