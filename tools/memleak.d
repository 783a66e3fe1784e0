/*
 * The stacks that have allocated memory and still hold it.
 *
 * It needs a target, and sees only what is allocated while it runs.
 */

#pragma D option quiet
#pragma D option zdefs
#pragma D option aggnonzero
#pragma D option dynvarsize=128m

self uint64_t size, old_block, old_size;
self uintptr_t result_at;
uint64_t sizes[pid_t, uint64_t];

/* _Znw and _Zna are C++'s new, and _Zdl and _Zda its delete. The new that only places an object ends in Pv. */
pid$target::malloc:entry, pid$target::valloc:entry, pid$target::pvalloc:entry,
pid$target::_Zn[wa][mj]:entry, pid$target::_Zn[wa][mj][RS]*:entry
{
	self->size = arg0;
}

pid$target::calloc:entry { self->size = arg0 * arg1; }
pid$target::memalign:entry, pid$target::aligned_alloc:entry { self->size = arg1; }
pid$target::posix_memalign:entry { self->size = arg2; self->result_at = arg0; }

pid$target::realloc:entry, pid$target::reallocarray:entry
{
	self->size = probefunc == "realloc" ? arg1 : arg1 * arg2;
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
		sizes[pid, this->block] = this->size;
		holders[pid, this->block] = this->holder = ustack();
		@bytes[this->holder] = sum(this->size);
		@blocks[this->holder] = sum(1);
	}
	self->size = self->old_block = self->old_size = self->result_at = 0;
}

/* A block is given up on the way in, as another thread may get its address before the call returns. */
pid$target::free:entry, pid$target::realloc:entry, pid$target::reallocarray:entry, pid$target::_Zd[la]Pv*:entry
/sizes[pid, arg0]/
{
	this->holder = holders[pid, arg0];
	@bytes[this->holder] = sum(-sizes[pid, arg0]);
	@blocks[this->holder] = sum(-1);
	sizes[pid, arg0] = 0;
	holders[pid, arg0] = 0;
}

END
{
	printa("%@d bytes in %@d blocks from%-4k\n", @bytes, @blocks);
}
