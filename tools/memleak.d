/*
 * The stacks that have allocated memory and still hold it.
 *
 * It needs a target, and sees only what is allocated while it runs.
 */

#pragma D option quiet
#pragma D option zdefs
#pragma D option aggnonzero
#pragma D option dynvarsize=128m

self uint64_t size, old_block, old_size, result_at;
uint64_t sizes[pid_t, uint64_t];
int has_allocated[pid_t];

/* _Znw and _Zna are C++'s new, and _Zdl and _Zda its delete. The new that only places an object ends in Pv. */
pid$target::malloc:entry, pid$target::valloc:entry, pid$target::pvalloc:entry,
pid$target::_Zn[wa][mj]:entry, pid$target::_Zn[wa][mj][RS]*:entry
{
	self->size = arg0;
	self->holder = ustack();
}

pid$target::calloc:entry, pid$target::memalign:entry, pid$target::aligned_alloc:entry, pid$target::posix_memalign:entry
{
	self->size = probefunc == "calloc" ? arg0 * arg1 : probefunc == "posix_memalign" ? arg2 : arg1;
	self->result_at = probefunc == "posix_memalign" ? arg0 : 0;
	self->holder = ustack();
}

pid$target::realloc:entry, pid$target::reallocarray:entry
{
	self->size = probefunc == "realloc" ? arg1 : arg1 * arg2;
	self->holder = ustack();
	if (sizes[pid, arg0]) {
		self->old_block = arg0;
		self->old_size = sizes[pid, arg0];
	}
}

/*
 * Where one of these calls another, as new calls malloc, the inner one has the block. A realloc()
 * that fails leaves the old block, which then counts as its own.
 */
pid$target::malloc:return, pid$target::calloc:return, pid$target::realloc:return,
pid$target::reallocarray:return, pid$target::valloc:return, pid$target::pvalloc:return,
pid$target::memalign:return, pid$target::aligned_alloc:return, pid$target::posix_memalign:return,
pid$target::_Zn[wa][mj]:return, pid$target::_Zn[wa][mj][RS]*:return
{
	this->block = arg1;
	if (probefunc == "posix_memalign")
		this->block = (int)arg1 || !self->result_at ? 0 : *(userland uintptr_t *)self->result_at;
	this->size = this->block || !self->size ? self->size : self->old_size;
	this->block = this->block ? this->block : self->old_block;
	if (this->block && this->size) {
		has_allocated[pid] = 1;
		holders[pid, this->block] = this->holder = self->holder;
		sizes[pid, this->block] = this->size;
	}

	/* A block for which there was no room would never be seen to be freed. */
	if (this->size && sizes[pid, this->block]) {
		@bytes[pid, this->holder] = sum(this->size);
		if (!tool_draws_stacks)
			@blocks[pid, this->holder] = sum(1);
	}
	self->size = self->old_block = self->old_size = self->result_at = 0;
	self->holder = 0;
}

/* A block is given up on the way in, as another thread may get its address before the call returns. */
pid$target::free:entry, pid$target::realloc:entry, pid$target::reallocarray:entry, pid$target::_Zd[la]Pv*:entry
/sizes[pid, arg0]/
{
	this->holder = holders[pid, arg0];
	@bytes[pid, this->holder] = sum(-sizes[pid, arg0]);
	if (!tool_draws_stacks)
		@blocks[pid, this->holder] = sum(-1);
	sizes[pid, arg0] = 0;
	holders[pid, arg0] = 0;
}

proc:::exec-success
/has_allocated[pid]/
{
	printf("pid %d is now %s: the stacks of its last program hold nothing any more\n", pid, execname);
	has_allocated[pid] = 0;
}

END
{
	if (!tool_draws_stacks)
		printa("%@d bytes in %@d blocks, in pid %d, from%-4k\n", @bytes, @blocks);
}
