/*
 * The io provider: block I/O, synchronous waits for it, and NFS reads and writes.
 *
 * The unit of block I/O is the bio as it was submitted. A request-based disk reports completions
 * only by request, and the block layer changes a bio as it goes. So each bio is remembered at its
 * start, and is done when the last piece that it was split into is.
 */

inline int B_BUSY = 0x000001;
inline int B_DONE = 0x000002;
inline int B_ERROR = 0x000004;
inline int B_PAGEIO = 0x000010;
inline int B_PHYS = 0x000020;
inline int B_READ = 0x000040;
inline int B_WRITE = 0x000100;
inline int B_ASYNC = 0x000400;
inline int B_FLUSH = 0x010000;
inline int B_DISCARD = 0x020000;
inline int B_META = 0x040000;

typedef struct bufinfo {
	int b_flags;
	size_t b_bcount;
	caddr_t b_addr;
	uint64_t b_blkno;
	uint64_t b_lblkno;
	size_t b_resid;
	size_t b_bufsize;
	caddr_t b_iodone;
	int b_error;
	dev_t b_edev;
} bufinfo_t;

typedef struct devinfo {
	int dev_major;
	int dev_minor;
	int dev_instance;
	string dev_name;
	string dev_statname;
	string dev_pathname;
} devinfo_t;

/* What every source reduces its I/O to. */
struct __io_request {
	uintptr_t id; /* identifies a wait: the probe at its end is not given the I/O */
	int flags;
	uint32_t operation; /* a bio's bi_opf, which stands for the flags if there are none */
	int error;
	int is_in_scope;
	int64_t pieces; /* not yet complete */
	uint64_t bytes;
	uint64_t residue;
	uint64_t sector;
	void *callback;
	void *context;               /* the bio's bi_private */
	struct block_device *device; /* NULL for NFS */
	struct page *page;           /* the first of a bio's */
	struct dentry *dentry;       /* if there is no page to tell */
	int64_t offset;              /* from that page, or in that file */
};

/* What a thread is doing with a file's page cache, in case it has to wait. */
struct __io_use {
	struct inode *inode;
	int64_t offset;
	uint64_t bytes;
	int flags;
	int is_waiting;
};

struct __io_request __io_pending[uintptr_t];
uintptr_t __io_split_from[uintptr_t];
self struct __io_request __io_waits[int];
self int __io_depth;
self struct __io_request __io_last_direct;
self struct __io_use __io_use;
this struct __io_request __io_now;
this struct path __io_path;
this struct bio *__io_bio;
this struct __io_use __io_new_use;
this uintptr_t __io_id;
this uint32_t __io_left;

/* From a page to its file. */

inline uintptr_t __io_head_info[struct page *page] =
	__has_member(struct page, compound_info) ? page->compound_info : page->compound_head;

/* A tail page holds its head's address or, in some kernels, a mask that gives it. */
inline uintptr_t __io_head_from[uintptr_t page, uintptr_t link] =
	-link & (-link - 1) ? link : page & link;

inline uintptr_t __io_head[uintptr_t page, uintptr_t info] = info & 1 ? __io_head_from[page, info - 1] : page;

inline struct folio *__io_folio[struct page *page] =
	(struct folio *)__io_head[(uintptr_t)page, __io_head_info[page]];

inline int __io_is_anonymous[struct folio *folio] = (uintptr_t)folio->mapping & 1;

/* Direct I/O can use a file's pages as its buffer, but it neither locks nor writes them back. */
inline int __io_is_cached[struct folio *folio] = folio->mapping && !((uintptr_t)folio->mapping & 3) &&
	*(unsigned long *)&folio->flags & (1ul << vmlinux`PG_locked | 1ul << vmlinux`PG_writeback);

inline struct dentry *__io_dentry_of[uintptr_t alias] = (struct dentry *)(!alias ? 0 : alias -
	(__has_member(struct dentry, d_u) ? offsetof(struct dentry, d_u)
					  : offsetof(struct dentry, d_alias)));

inline struct dentry *__io_cached_in[struct folio *folio] =
	__io_dentry_of[(uintptr_t)folio->mapping->host->i_dentry.first];

/* Direct I/O has no file in its pages, but the context of its callback leads to one. */
inline struct kiocb *__io_direct[uintptr_t callback, void *context] =
	__function_address("iomap_dio_bio_end_io") && callback == __function_address("iomap_dio_bio_end_io")
		? ((struct iomap_dio *)context)->iocb :
	__function_address("iomap_dio_simple_end_io") && callback == __function_address("iomap_dio_simple_end_io")
		? ((struct iomap_dio_simple *)context)->iocb :
	__function_address("dio_bio_end_io") &&
	(callback == __function_address("dio_bio_end_io") || callback == __function_address("dio_bio_end_aio"))
		? ((struct dio *)context)->iocb : NULL;

inline struct dentry *__io_dentry_in[struct kiocb *call] = call ? call->ki_filp->f_path.dentry : NULL;

inline struct dentry *__io_file_of[struct __io_request *io, struct folio *folio] = __io_is_cached[folio]
	? __io_cached_in[folio] : __io_dentry_in[__io_direct[(uintptr_t)io->callback, io->context]];

inline struct dentry *__io_file[struct __io_request *io] =
	io->page ? __io_file_of[io, __io_folio[io->page]] : io->dentry;

/* The cache does not say through which mount a file was reached, so this is the first. */
inline struct mount *__io_mount[struct super_block *fs] = (struct mount *)(
	!__has_member(struct mount, mnt_instance) ? (uintptr_t)fs->s_mounts :
	fs->s_mounts.next == &fs->s_mounts ? 0 :
	(uintptr_t)fs->s_mounts.next - offsetof(struct mount, mnt_instance));

inline string __io_path_through[struct mount *mount, struct dentry *dentry] = !mount ? "<none>" :
	(this->__io_path.mnt = &mount->mnt, this->__io_path.dentry = dentry, d_path(&this->__io_path));

inline string __io_mount_point[struct mount *mount] =
	__io_path_through[mount, mount ? mount->mnt.mnt_root : NULL];

inline string __io_path_of[struct dentry *dentry] =
	dentry ? __io_path_through[__io_mount[dentry->d_sb], dentry] : "<none>";

inline string __io_name_of[struct dentry *dentry] = dentry ? stringof(dentry->d_name.name) : "<none>";
inline string __io_folder_of[struct dentry *dentry] = __io_path_of[dentry ? dentry->d_parent : NULL];
inline string __io_fs_of[struct dentry *dentry] = dentry ? stringof(dentry->d_sb->s_type->name) : "<none>";
inline string __io_mount_of[struct dentry *dentry] = dentry ? __io_mount_point[__io_mount[dentry->d_sb]] : "<none>";

inline int64_t __io_page_offset[struct page *page, struct folio *folio, int64_t within] =
	__io_is_cached[folio] && __io_cached_in[folio]
		? within + (folio->index + (page - (struct page *)folio)) * __page_size : -1;

translator fileinfo_t < struct __io_request *io > {
	fi_name = __io_name_of[__io_file[io]];
	fi_dirname = __io_folder_of[__io_file[io]];
	fi_pathname = __io_path_of[__io_file[io]];
	fi_offset = io->page ? __io_page_offset[io->page, __io_folio[io->page], io->offset] : io->dentry ? io->offset : -1;
	fi_fs = __io_fs_of[__io_file[io]];
	fi_mount = __io_mount_of[__io_file[io]];
	fi_oflags = 0;
};

inline uint32_t __io_device_number[struct __io_request *io] =
	io->device ? io->device->bd_dev : io->dentry->d_sb->s_dev;

translator devinfo_t < struct __io_request *io > {
	dev_major = getmajor(__io_device_number[io]);
	dev_minor = getminor(__io_device_number[io]);
	dev_instance = !io->device ? getminor(__io_device_number[io]) :
		io->device->bd_disk->first_minor /
		(io->device->bd_disk->minors ? io->device->bd_disk->minors : 1);
	dev_name = io->device ? stringof(io->device->bd_disk->disk_name) : "nfs";
	dev_statname = io->device ? stringof(io->device->bd_device.kobj.name) : "nfs";
	dev_pathname = io->device ? strjoin("/dev/", stringof(io->device->bd_device.kobj.name)) :
		__io_mount[io->dentry->d_sb] ? stringof(__io_mount[io->dentry->d_sb]->mnt_devname) :
		"<none>";
};

inline int __io_memory_flag[struct folio *folio] =
	__io_is_cached[folio] ? B_PAGEIO : __io_is_anonymous[folio] ? B_PHYS : 0;

translator bufinfo_t < struct __io_request *io > {
	b_flags = (io->flags ? io->flags : __io_flags_of[io->operation]) |
		(io->pieces ? B_BUSY : B_DONE) | (io->error ? B_ERROR : 0) |
		(io->page ? __io_memory_flag[__io_folio[io->page]] : 0);
	b_bcount = io->bytes;
	b_addr = NULL;
	b_blkno = io->sector;
	b_lblkno = io->sector - (io->device ? io->device->bd_start_sect : 0);
	b_resid = io->error && io->device ? io->bytes : io->residue;
	b_bufsize = io->bytes;
	b_iodone = io->callback;
	b_error = io->error;
	b_edev = __io_device_number[io];
};

/* From the block layer's terms to ours. */

inline int __io_flags_of[uint32_t flags] =
	((flags & 0xff) == vmlinux`REQ_OP_DISCARD ? B_DISCARD : flags & 1 ? B_WRITE : B_READ) |
	(flags & 1 << vmlinux`__REQ_PREFLUSH ? B_FLUSH : 0) |
	(flags & 1 << vmlinux`__REQ_META ? B_META : 0) |
	((flags & 1 ? !(flags & 1 << vmlinux`__REQ_SYNC) : flags & 1 << vmlinux`__REQ_RAHEAD) ? B_ASYNC : 0);

/* The values of blk_status_t are macros, which BTF does not hold. */
inline int __io_errno_of[int status] =
	status == 0 ? 0 : status == 1 ? EOPNOTSUPP : status == 2 ? ETIMEDOUT : status == 3 ? ENOSPC :
	status == 4 ? ENOLINK : status == 5 ? EREMOTEIO : status == 6 ? EBADE : status == 7 ? ENODATA :
	status == 8 ? EILSEQ : status == 9 ? ENOMEM : status == 12 ? EAGAIN : EIO;

inline int __IO_IN_FLUSH_SEQUENCE =
	__has_name(vmlinux`__RQF_FLUSH_SEQ) ? 1 << vmlinux`__RQF_FLUSH_SEQ : 1 << 4;

/* Only reads and writes, which are operations 0 and 1, have pages. */
inline struct bio_vec *__io_first_vector[struct bio *bio] =
	bio->bi_io_vec && bio->bi_iter.bi_size && (bio->bi_opf & 0xff) <= 1
		? bio->bi_io_vec + bio->bi_iter.bi_idx : NULL;

inline struct page *__io_page_of[struct bio_vec *vector] = vector ? vector->bv_page : NULL;

inline int64_t __io_offset_in[struct bio_vec *vector, struct bio *bio] = !vector ? 0 : vector->bv_offset +
	(__has_member(struct bvec_iter, bi_bvec_done) ? bio->bi_iter.bi_bvec_done : bio->bi_iter.bi_offset);

translator struct __io_request < struct bio *bio > {
	operation = bio->bi_opf;
	is_in_scope = __scope_has_bio[bio];
	pieces = 1;
	bytes = bio->bi_iter.bi_size;
	sector = bio->bi_iter.bi_sector;
	callback = (void *)bio->bi_end_io;
	context = bio->bi_private;
	device = bio->bi_bdev;
	page = __io_page_of[__io_first_vector[bio]];
	offset = __io_offset_in[__io_first_vector[bio], bio];
};

/* Sources in modules fill in the rest: a translator from their types would open every module's. */
translator struct __io_request < uint64_t size > {
	is_in_scope = inscope;
	pieces = 1;
	bytes = size;
};

/* Moves the thread's innermost wait to this->__io_now. */
inline int __io_end_wait = (this->__io_now = self->__io_waits[self->__io_depth],
	self->__io_waits[self->__io_depth--] = 0, this->__io_now.pieces = 0);

inline int __NFS_SUPER_MAGIC = 0x6969;

/* A device's own page cache belongs to an inode that follows the device in memory. */
inline struct block_device *__io_device_of[struct inode *inode] = (inode->i_mode & S_IFMT) == S_IFBLK
	? &container_of(inode, struct bdev_inode, vfs_inode)->bdev : inode->i_sb->s_bdev;

inline uint64_t __io_folio_size[struct folio *folio] =
	!(*(unsigned long *)&folio->flags & 1ul << vmlinux`PG_head) ? __page_size :
	__page_size << (__has_member(struct page, compound_order) ? ((struct page *)folio)[1].compound_order
								  : folio->_flags_1 & 0xff);

inline int __io_begin_use[struct inode *inode, int64_t offset, uint64_t bytes, int flags] = (
	this->__io_new_use.inode = inode, this->__io_new_use.offset = offset, this->__io_new_use.bytes = bytes,
	this->__io_new_use.flags = flags, self->__io_use = this->__io_new_use, 1);

provider io {
	probe start, done, wait-start, wait-done, genunix:start, genunix:done, genunix:wait-start,
	      genunix:wait-done, nfs:start, nfs:done(uintptr_t id, struct __io_request *io) :
		(bufinfo_t *io, devinfo_t *io, fileinfo_t *io);

	/* An argument of fire is worked out only if a clause reads it. */
	for start {
		rawtp:block::block_bio_queue
		{
			fire start(arg0, (this->__io_now = xlate<struct __io_request>(args[0]), &this->__io_now))
				for __scope_has_bio[args[0]];
		}
	}

	for done {
		rawtp:block::block_bio_queue
		{
			__io_pending[arg0] = xlate<struct __io_request>(args[0]);
		}

		/* A new piece is chained to what remains. dm names no new piece, but trims a known one. */
		rawtp:block::block_split
		/!__io_pending[arg0].pieces && !__io_split_from[arg0]/
		{
			this->__io_id = (uintptr_t)args[0]->bi_private;
			if (__io_split_from[this->__io_id])
				this->__io_id = __io_split_from[this->__io_id];
			if (__io_pending[this->__io_id].pieces) {
				__io_split_from[arg0] = this->__io_id;
				__io_pending[this->__io_id].pieces++;
			}
		}

		/*
		 * args[2] bytes have completed, which may be only some of the request's bios, or part of
		 * one. A request that needs flushes around its data completes once more after them.
		 */
		rawtp:block::block_rq_complete
		/!(args[0]->rq_flags & __IO_IN_FLUSH_SEQUENCE)/
		{
			this->__io_left = args[2];
			for (this->__io_bio = args[0]->bio; this->__io_bio; this->__io_bio = this->__io_bio->bi_next) {
				this->__io_id = __io_split_from[(uintptr_t)this->__io_bio];
				if (!this->__io_id)
					this->__io_id = (uintptr_t)this->__io_bio;
				if (args[1] && __io_pending[this->__io_id].pieces)
					__io_pending[this->__io_id].error = __io_errno_of[args[1]];
				if (this->__io_bio->bi_iter.bi_size > this->__io_left)
					break;
				if (this->__io_id != (uintptr_t)this->__io_bio)
					__io_split_from[(uintptr_t)this->__io_bio] = 0;
				if (__io_pending[this->__io_id].pieces &&
				    !--__io_pending[this->__io_id].pieces) {
					this->__io_now = __io_pending[this->__io_id];
					__io_pending[this->__io_id] = 0;
					fire done(this->__io_id, &this->__io_now) for this->__io_now.is_in_scope;
				}
				this->__io_left -= this->__io_bio->bi_iter.bi_size;
				if (!this->__io_left)
					break;
			}
		}

		/* Here a whole bio completes only after all of its pieces, so it needs no counting. */
		rawtp:block::block_bio_complete
		{
			this->__io_id = __io_split_from[arg1];
			if (this->__io_id) {
				__io_split_from[arg1] = 0;
				if (__io_pending[this->__io_id].pieces) {
					if (args[1]->bi_status)
						__io_pending[this->__io_id].error = __io_errno_of[args[1]->bi_status];
					if (--__io_pending[this->__io_id].pieces)
						this->__io_id = 0;
				}
			} else {
				this->__io_id = arg1;
			}
			this->__io_now = __io_pending[this->__io_id];
			if (this->__io_now.device) {
				__io_pending[this->__io_id] = 0;
				this->__io_now.pieces = 0;
				if (args[1]->bi_status)
					this->__io_now.error = __io_errno_of[args[1]->bi_status];
				fire done(this->__io_id, &this->__io_now) for this->__io_now.is_in_scope;
			}
		}
	}

	for start, done {
		rawtp:nfs::nfs_initiate_read, rawtp:nfs::nfs_initiate_write
		{
			this->__io_now = xlate<struct __io_request>((uint64_t)args[0]->args.count);
			this->__io_now.flags = (probename == "nfs_initiate_read" ? B_READ : B_WRITE) | (args[0]->dreq ? B_PHYS : B_PAGEIO);
			this->__io_now.sector = args[0]->args.offset / 512;
			this->__io_now.dentry = args[0]->args.context->dentry;
			this->__io_now.offset = args[0]->args.offset;
			fire start(arg0, &this->__io_now);
		}
	} else {
	}

	for done {
		rawtp:nfs::nfs_initiate_read, rawtp:nfs::nfs_initiate_write
		{
			__io_pending[arg0] = this->__io_now;
		}

		/* After a short transfer the client asks for the rest, as part of the same I/O. */
		rawtp:nfs::nfs_readpage_done, rawtp:nfs::nfs_writeback_done
		/__io_pending[arg1].pieces && (args[0]->tk_status < 0 || !args[1]->res.count ||
		 args[1]->res.count >= args[1]->args.count ||
		 (__io_pending[arg1].flags & B_READ && args[1]->res.eof))/
		{
			this->__io_now = __io_pending[arg1];
			__io_pending[arg1] = 0;
			this->__io_now.pieces = 0;
			this->__io_now.residue = args[1]->args.count;
			if (args[0]->tk_status < 0)
				this->__io_now.error = -args[0]->tk_status;
			else if (args[1]->res.count < args[1]->args.count)
				this->__io_now.residue -= args[1]->res.count;
			else
				this->__io_now.residue = 0;
			fire done(arg1, &this->__io_now) for this->__io_now.is_in_scope;
		}
	} else {
	}

	/* Each thread has a stack of waits, since a driver may wait inside another's wait. */
	for wait-start, wait-done {
		fbt:vmlinux:submit_bio_wait:entry
		{
			this->__io_now = xlate<struct __io_request>(args[0]);
			this->__io_now.flags = __io_flags_of[args[0]->bi_opf] & ~B_ASYNC;
			this->__io_now.sector += args[0]->bi_bdev->bd_start_sect;
			this->__io_now.id = arg0;
			self->__io_waits[++self->__io_depth] = this->__io_now;
			fire wait-start(arg0, &this->__io_now);
		}

		fbt:vmlinux:submit_bio_wait:return
		/self->__io_depth/
		{
			__io_end_wait;
			this->__io_now.error = -(int)arg1;
			fire wait-done(this->__io_now.id, &this->__io_now);
		}
	}

	for wait-start, wait-done {
		rawtp:xfs::xfs_buf_iowait
		{
			/* XBF_WRITE is bit 1. It may be clear already, if the I/O completed before the wait. */
			this->__io_now = xlate<struct __io_request>((uint64_t)args[0]->b_length * 512);
			this->__io_now.flags = B_META | (args[0]->b_flags & 2 ? B_WRITE : B_READ);
			this->__io_now.sector = args[0]->b_maps->bm_bn + args[0]->b_target->bt_bdev->bd_start_sect;
			this->__io_now.device = args[0]->b_target->bt_bdev;
			self->__io_waits[++self->__io_depth] = this->__io_now;
			fire wait-start(arg0, &this->__io_now);
		}

		rawtp:xfs::xfs_buf_iowait_done
		/self->__io_depth/
		{
			__io_end_wait;
			this->__io_now.error = -args[0]->b_error;
			fire wait-done(arg0, &this->__io_now);
		}
	} else {
	}

	/* The function in which a thread waits for a folio cannot be probed, so these stand around it. */
	for wait-start, wait-done {
		fbt:vmlinux:filemap_read:entry
		{
			__io_begin_use[args[0]->ki_filp->f_mapping->host, args[0]->ki_pos, args[1]->count, B_READ];
		}

		fbt:vmlinux:filemap_fault:entry
		{
			__io_begin_use[args[0]->vma->vm_file->f_mapping->host, args[0]->pgoff * __page_size, __page_size, B_READ];
		}

		fbt:vmlinux:folio_wait_writeback:entry
		/__io_is_cached[args[0]]/
		{
			__io_begin_use[args[0]->mapping->host, args[0]->index * __page_size, __io_folio_size[args[0]], B_WRITE];
		}

		fbt:vmlinux:filemap_read:return, fbt:vmlinux:filemap_fault:return, fbt:vmlinux:folio_wait_writeback:return
		{
			self->__io_use = 0;
		}

		fbt:vmlinux:io_schedule:entry
		/self->__io_use.inode/
		{
			this->__io_now = xlate<struct __io_request>(self->__io_use.bytes);
			this->__io_now.id = (uintptr_t)self->__io_use.inode;
			this->__io_now.flags = B_PAGEIO | self->__io_use.flags;
			this->__io_now.device = __io_device_of[self->__io_use.inode];
			this->__io_now.dentry = __io_dentry_of[(uintptr_t)self->__io_use.inode->i_dentry.first];
			this->__io_now.offset = self->__io_use.offset;
			if (this->__io_now.device)
				this->__io_now.sector = this->__io_now.device->bd_start_sect;
			if (this->__io_now.device ||
			    (this->__io_now.dentry && self->__io_use.inode->i_sb->s_magic == __NFS_SUPER_MAGIC)) {
				self->__io_waits[++self->__io_depth] = this->__io_now;
				self->__io_use.is_waiting = 1;
				fire wait-start(this->__io_now.id, &this->__io_now);
			}
		}

		fbt:vmlinux:io_schedule:return
		/self->__io_use.is_waiting/
		{
			self->__io_use.is_waiting = 0;
			__io_end_wait;
			fire wait-done(this->__io_now.id, &this->__io_now);
		}
	} else {
	}

	/* Direct I/O sleeps once all its bios are out, so the wait goes by the last of them. */
	for wait-start, wait-done {
		rawtp:block::block_bio_queue
		/!curthread->bio_list && __io_first_vector[args[0]] &&
		 !__io_is_cached[__io_folio[__io_first_vector[args[0]]->bv_page]]/
		{
			self->__io_last_direct = xlate<struct __io_request>(args[0]);
			self->__io_last_direct.id = arg0;
		}

		fbt:vmlinux:blk_io_schedule:entry
		/self->__io_last_direct.id/
		{
			this->__io_now = self->__io_last_direct;
			self->__io_waits[++self->__io_depth] = this->__io_now;
			fire wait-start(this->__io_now.id, &this->__io_now);
		}

		fbt:vmlinux:blk_io_schedule:return
		/self->__io_depth && self->__io_waits[self->__io_depth].id == self->__io_last_direct.id/
		{
			__io_end_wait;
			fire wait-done(this->__io_now.id, &this->__io_now);
		}
	} else {
	}

	/* On Solaris the module tells disks from NFS. */
	for genunix:start, nfs:start {
		io:::start
		{
			if (((struct __io_request *)arg1)->device)
				fire genunix:start(arg0, (struct __io_request *)arg1);
			else
				fire nfs:start(arg0, (struct __io_request *)arg1);
		}
	}

	for genunix:done, nfs:done {
		io:::done
		{
			if (((struct __io_request *)arg1)->device)
				fire genunix:done(arg0, (struct __io_request *)arg1);
			else
				fire nfs:done(arg0, (struct __io_request *)arg1);
		}
	}

	for genunix:wait-start, genunix:wait-done {
		io:::wait-start
		{
			fire genunix:wait-start(arg0, (struct __io_request *)arg1);
		}

		io:::wait-done
		{
			fire genunix:wait-done(arg0, (struct __io_request *)arg1);
		}
	}
};
