/*
 * Each round of writing dirty pages to disk, and its reason.
 *
 * It watches the whole machine. A target only sets how long.
 * --wide adds the rounds that wrote nothing.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%-12s %-16s %8s %9s\n", "DEVICE", "REASON", "PAGES", "TIME(us)");
}

rawtp:writeback::writeback_start
{
	self->began = timestamp;
	self->budget = args->work->nr_pages;
}

/* The kernel takes each page that it writes from the round's budget. */
rawtp:writeback::writeback_written
/self->began/
{
	this->pages = self->budget - args->work->nr_pages;
	if (this->pages || tool_is_wide)
		printf("%-12s %-16s %8d %9d\n", this->device = stringof(args->wb->bdi->dev_name),
		       this->reason = tolower(substr(enumstr(args->work->reason), strlen("WB_REASON_"))), this->pages,
		       this->microseconds = (timestamp - self->began) / 1000);
	self->began = self->budget = 0;
}
