/*
 * How much of what is read comes from the page cache, each second.
 *
 * What the kernel reads ahead counts as missed. Mapped files are not counted.
 */

#pragma D option quiet

long read, missed;

BEGIN
/tool_has_heading/
{
	printf("%12s %12s %5s\n", "READ(KiB)", "MISSED(KiB)", "HITS");
}

fbt:vmlinux:filemap_read:entry
/tool_traces/
{
	self->reads = 1;
}

sdt:filemap::mm_filemap_add_to_page_cache
/self->reads/
{
	missed += __page_size << args->order;
}

fbt:vmlinux:filemap_read:return
/self->reads/
{
	read += args->result > 0 ? args->result : 0;
	self->reads = 0;
}

tick-1s, END
{
	this->read = read;
	this->missed = missed;
	read -= this->read;
	missed -= this->missed;
	printf("%12d %12d %4d%%\n", this->read_kib = this->read / 1024, this->missed_kib = this->missed / 1024,
	       this->hit_percent = this->read > this->missed ? 100 - this->missed * 100 / this->read : 0);
}
