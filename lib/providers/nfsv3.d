/*
 * The nfsv3 provider: the operations that this host's NFS server performs. An operation starts once
 * its file handle has been looked up, so that it has a path.
 */

inline int __NFS_PROGRAM = 100003;

self uintptr_t __nfs3_request, __nfs3_handle;
self struct __nfs_operation __nfs3_started;

inline struct nfsd`svc_rqst *__nfs3 = (struct nfsd`svc_rqst *)self->__nfs3_request;
inline struct nfsd`nfsd3_readargs *__nfs3_read = __nfs3->rq_argp;
inline struct nfsd`nfsd3_writeargs *__nfs3_write = __nfs3->rq_argp;

/* Procedures 6 and 7 are READ and WRITE. */
inline int __nfs3_describe[struct dentry *dentry] = (
	__nfs_begin[self->__nfs3_request, __nfs3->rq_proc], this->__nfs.dentry = dentry,
	__nfs3->rq_proc == 6 ? __nfs_asks[__nfs3_read->offset, __nfs3_read->count, 0] :
	__nfs3->rq_proc == 7 ? __nfs_asks[__nfs3_write->offset, __nfs3_write->count, __nfs3_write->stable] : 0);

provider nfsv3 {
	/* The others are made from these two. */
	probe any:start, any:done();

	probe op-null-start, op-getattr-start, op-setattr-start, op-lookup-start, op-access-start,
	      op-readlink-start, op-read-start, op-write-start, op-create-start, op-mkdir-start, op-symlink-start,
	      op-mknod-start, op-remove-start, op-rmdir-start, op-rename-start, op-link-start, op-readdir-start,
	      op-readdirplus-start, op-fsstat-start, op-fsinfo-start, op-pathconf-start, op-commit-start
		(struct __nfs_operation *operation, nfsargs_t *arguments) :
		(conninfo_t *operation, nfsopinfo_t *operation, nfsargs_t *arguments);

	probe op-null-done, op-getattr-done, op-setattr-done, op-lookup-done, op-access-done, op-readlink-done,
	      op-read-done, op-write-done, op-create-done, op-mkdir-done, op-symlink-done, op-mknod-done,
	      op-remove-done, op-rmdir-done, op-rename-done, op-link-done, op-readdir-done, op-readdirplus-done,
	      op-fsstat-done, op-fsinfo-done, op-pathconf-done, op-commit-done
		(struct __nfs_operation *operation, nfsres_t *result) :
		(conninfo_t *operation, nfsopinfo_t *operation, nfsres_t *result);

	for op-null-start, op-getattr-start, op-setattr-start, op-lookup-start, op-access-start, op-readlink-start,
	    op-read-start, op-write-start, op-create-start, op-mkdir-start, op-symlink-start, op-mknod-start,
	    op-remove-start, op-rmdir-start, op-rename-start, op-link-start, op-readdir-start,
	    op-readdirplus-start, op-fsstat-start, op-fsinfo-start, op-pathconf-start, op-commit-start {
		nfsv3:any::start
		{
			if (this->__nfs.number == 0) fire op-null-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 1) fire op-getattr-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 2) fire op-setattr-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 3) fire op-lookup-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 4) fire op-access-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 5) fire op-readlink-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 6) fire op-read-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 7) fire op-write-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 8) fire op-create-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 9) fire op-mkdir-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 10) fire op-symlink-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 11) fire op-mknod-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 12) fire op-remove-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 13) fire op-rmdir-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 14) fire op-rename-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 15) fire op-link-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 16) fire op-readdir-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 17) fire op-readdirplus-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 18) fire op-fsstat-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 19) fire op-fsinfo-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 20) fire op-pathconf-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 21) fire op-commit-start(&this->__nfs, &this->__nfs.arguments);
		}
	}

	for op-null-done, op-getattr-done, op-setattr-done, op-lookup-done, op-access-done, op-readlink-done,
	    op-read-done, op-write-done, op-create-done, op-mkdir-done, op-symlink-done, op-mknod-done,
	    op-remove-done, op-rmdir-done, op-rename-done, op-link-done, op-readdir-done, op-readdirplus-done,
	    op-fsstat-done, op-fsinfo-done, op-pathconf-done, op-commit-done {
		nfsv3:any::done
		{
			if (this->__nfs.number == 0) fire op-null-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 1) fire op-getattr-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 2) fire op-setattr-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 3) fire op-lookup-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 4) fire op-access-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 5) fire op-readlink-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 6) fire op-read-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 7) fire op-write-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 8) fire op-create-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 9) fire op-mkdir-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 10) fire op-symlink-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 11) fire op-mknod-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 12) fire op-remove-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 13) fire op-rmdir-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 14) fire op-rename-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 15) fire op-link-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 16) fire op-readdir-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 17) fire op-readdirplus-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 18) fire op-fsstat-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 19) fire op-fsinfo-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 20) fire op-pathconf-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 21) fire op-commit-done(&this->__nfs, &this->__nfs.result);
		}
	}

	for any:start, any:done {
		fbt:nfsd:nfsd_dispatch:entry
		/args[0]->rq_prog == __NFS_PROGRAM && args[0]->rq_vers == 3/
		{
			self->__nfs3_request = arg0;
		}

		fbt:nfsd:fh_verify:entry
		/self->__nfs3_request && !self->__nfs3_started.local/
		{
			self->__nfs3_handle = arg1;
		}

		fbt:nfsd:fh_verify:return
		/self->__nfs3_handle/
		{
			__nfs3_describe[((struct nfsd`svc_fh *)self->__nfs3_handle)->fh_dentry];
			self->__nfs3_handle = 0;
			self->__nfs3_started = this->__nfs;
			fire any:start();
		}

		/* Every result but that of NULL, which is procedure 0, starts with its status. */
		fbt:nfsd:nfsd_dispatch:return
		/self->__nfs3_request/
		{
			if (self->__nfs3_started.local) {
				this->__nfs = self->__nfs3_started;
			} else {
				__nfs3_describe[NULL];
				fire any:start();
			}
			this->__nfs.result.status = __nfs3->rq_proc ? ntohl(*(uint32_t *)__nfs3->rq_resp) : 0;
			__nfs_gives[__nfs3->rq_proc == 6 ? ((struct nfsd`nfsd3_readres *)__nfs3->rq_resp)->count :
				    __nfs3->rq_proc == 7 ? ((struct nfsd`nfsd3_writeres *)__nfs3->rq_resp)->count : 0];
			self->__nfs3_request = 0;
			self->__nfs3_started = 0;
			fire any:done();
		}
	}
};
