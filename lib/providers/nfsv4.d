/*
 * The nfsv4 provider: the operations that this host's NFS server performs. A request is a compound
 * of them, and each starts as the one before it succeeds.
 */

self uintptr_t __nfs4_request;
self uint64_t __nfs4_offset;

inline struct nfsd`nfsd4_compoundargs *__nfs4_compound = ((struct nfsd`svc_rqst *)self->__nfs4_request)->rq_argp;
inline struct nfsd`nfsd4_compoundres *__nfs4_reply = ((struct nfsd`svc_rqst *)self->__nfs4_request)->rq_resp;

inline int __NFS4_READ = 25;
inline int __NFS4_WRITE = 38;
inline int __NFS4_READ_PLUS = 68; /* NFS 4.2's, which counts as a READ */

inline int __nfs4_describe[struct nfsd`nfsd4_op *op] = (
	__nfs_begin[self->__nfs4_request, op->opnum == __NFS4_READ_PLUS ? __NFS4_READ : op->opnum],
	this->__nfs.dentry = __nfs4_reply->cstate.current_fh.fh_dentry,
	this->__nfs.number == __NFS4_READ ? __nfs_asks[op->u.read.rd_offset, op->u.read.rd_length, 0] :
	this->__nfs.number == __NFS4_WRITE
		? __nfs_asks[op->u.write.wr_offset, op->u.write.wr_buflen, op->u.write.wr_stable_how] : 0);

/* As it replies, the server cuts a read's length to what was read, or else moves its offset on. */
inline int __nfs4_transferred[struct nfsd`nfsd4_op *op] =
	this->__nfs.number == __NFS4_READ ? (op->u.read.rd_offset > self->__nfs4_offset
		? op->u.read.rd_offset - self->__nfs4_offset : op->u.read.rd_length) :
	this->__nfs.number == __NFS4_WRITE ? op->u.write.wr_bytes_written : 0;

provider nfsv4 {
	/* The others are made from these two. */
	probe any:start, any:done();

	probe op-access-start, op-close-start, op-commit-start, op-create-start, op-delegpurge-start,
	      op-delegreturn-start, op-getattr-start, op-getfh-start, op-link-start, op-lock-start, op-lockt-start,
	      op-locku-start, op-lookup-start, op-lookupp-start, op-nverify-start, op-open-start,
	      op-openattr-start, op-open-confirm-start, op-open-downgrade-start, op-putfh-start, op-putpubfh-start,
	      op-putrootfh-start, op-read-start, op-readdir-start, op-readlink-start, op-remove-start,
	      op-rename-start, op-renew-start, op-restorefh-start, op-savefh-start, op-secinfo-start,
	      op-setattr-start, op-setclientid-start, op-setclientid-confirm-start, op-verify-start,
	      op-write-start, op-release-lockowner-start, op-exchange-id-start, op-create-session-start,
	      op-destroy-session-start, op-sequence-start, compound-start
		(struct __nfs_operation *operation, nfsargs_t *arguments) :
		(conninfo_t *operation, nfsopinfo_t *operation, nfsargs_t *arguments);

	probe op-access-done, op-close-done, op-commit-done, op-create-done, op-delegpurge-done,
	      op-delegreturn-done, op-getattr-done, op-getfh-done, op-link-done, op-lock-done, op-lockt-done,
	      op-locku-done, op-lookup-done, op-lookupp-done, op-nverify-done, op-open-done, op-openattr-done,
	      op-open-confirm-done, op-open-downgrade-done, op-putfh-done, op-putpubfh-done, op-putrootfh-done,
	      op-read-done, op-readdir-done, op-readlink-done, op-remove-done, op-rename-done, op-renew-done,
	      op-restorefh-done, op-savefh-done, op-secinfo-done, op-setattr-done, op-setclientid-done,
	      op-setclientid-confirm-done, op-verify-done, op-write-done, op-release-lockowner-done,
	      op-exchange-id-done, op-create-session-done, op-destroy-session-done, op-sequence-done, compound-done
		(struct __nfs_operation *operation, nfsres_t *result) :
		(conninfo_t *operation, nfsopinfo_t *operation, nfsres_t *result);

	for op-access-start, op-close-start, op-commit-start, op-create-start, op-delegpurge-start,
	    op-delegreturn-start, op-getattr-start, op-getfh-start, op-link-start, op-lock-start, op-lockt-start,
	    op-locku-start, op-lookup-start, op-lookupp-start, op-nverify-start, op-open-start, op-openattr-start,
	    op-open-confirm-start, op-open-downgrade-start, op-putfh-start, op-putpubfh-start, op-putrootfh-start,
	    op-read-start, op-readdir-start, op-readlink-start, op-remove-start, op-rename-start, op-renew-start,
	    op-restorefh-start, op-savefh-start, op-secinfo-start, op-setattr-start, op-setclientid-start,
	    op-setclientid-confirm-start, op-verify-start, op-write-start, op-release-lockowner-start,
	    op-exchange-id-start, op-create-session-start, op-destroy-session-start, op-sequence-start {
		nfsv4:any::start
		{
			if (this->__nfs.number == 3) fire op-access-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 4) fire op-close-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 5) fire op-commit-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 6) fire op-create-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 7) fire op-delegpurge-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 8) fire op-delegreturn-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 9) fire op-getattr-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 10) fire op-getfh-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 11) fire op-link-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 12) fire op-lock-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 13) fire op-lockt-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 14) fire op-locku-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 15) fire op-lookup-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 16) fire op-lookupp-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 17) fire op-nverify-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 18) fire op-open-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 19) fire op-openattr-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 20) fire op-open-confirm-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 21) fire op-open-downgrade-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 22) fire op-putfh-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 23) fire op-putpubfh-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 24) fire op-putrootfh-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 25) fire op-read-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 26) fire op-readdir-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 27) fire op-readlink-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 28) fire op-remove-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 29) fire op-rename-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 30) fire op-renew-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 31) fire op-restorefh-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 32) fire op-savefh-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 33) fire op-secinfo-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 34) fire op-setattr-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 35) fire op-setclientid-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 36) fire op-setclientid-confirm-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 37) fire op-verify-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 38) fire op-write-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 39) fire op-release-lockowner-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 42) fire op-exchange-id-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 43) fire op-create-session-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 44) fire op-destroy-session-start(&this->__nfs, &this->__nfs.arguments);
			if (this->__nfs.number == 53) fire op-sequence-start(&this->__nfs, &this->__nfs.arguments);
		}
	}

	for op-access-done, op-close-done, op-commit-done, op-create-done, op-delegpurge-done, op-delegreturn-done,
	    op-getattr-done, op-getfh-done, op-link-done, op-lock-done, op-lockt-done, op-locku-done,
	    op-lookup-done, op-lookupp-done, op-nverify-done, op-open-done, op-openattr-done, op-open-confirm-done,
	    op-open-downgrade-done, op-putfh-done, op-putpubfh-done, op-putrootfh-done, op-read-done,
	    op-readdir-done, op-readlink-done, op-remove-done, op-rename-done, op-renew-done, op-restorefh-done,
	    op-savefh-done, op-secinfo-done, op-setattr-done, op-setclientid-done, op-setclientid-confirm-done,
	    op-verify-done, op-write-done, op-release-lockowner-done, op-exchange-id-done, op-create-session-done,
	    op-destroy-session-done, op-sequence-done {
		nfsv4:any::done
		{
			if (this->__nfs.number == 3) fire op-access-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 4) fire op-close-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 5) fire op-commit-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 6) fire op-create-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 7) fire op-delegpurge-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 8) fire op-delegreturn-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 9) fire op-getattr-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 10) fire op-getfh-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 11) fire op-link-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 12) fire op-lock-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 13) fire op-lockt-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 14) fire op-locku-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 15) fire op-lookup-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 16) fire op-lookupp-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 17) fire op-nverify-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 18) fire op-open-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 19) fire op-openattr-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 20) fire op-open-confirm-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 21) fire op-open-downgrade-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 22) fire op-putfh-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 23) fire op-putpubfh-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 24) fire op-putrootfh-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 25) fire op-read-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 26) fire op-readdir-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 27) fire op-readlink-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 28) fire op-remove-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 29) fire op-rename-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 30) fire op-renew-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 31) fire op-restorefh-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 32) fire op-savefh-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 33) fire op-secinfo-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 34) fire op-setattr-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 35) fire op-setclientid-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 36) fire op-setclientid-confirm-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 37) fire op-verify-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 38) fire op-write-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 39) fire op-release-lockowner-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 42) fire op-exchange-id-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 43) fire op-create-session-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 44) fire op-destroy-session-done(&this->__nfs, &this->__nfs.result);
			if (this->__nfs.number == 53) fire op-sequence-done(&this->__nfs, &this->__nfs.result);
		}
	}

	for any:start, any:done, compound-start, compound-done {
		rawtp:nfsd::nfsd_compound
		{
			self->__nfs4_request = arg0;
			if (__nfs4_compound->opcnt) {
				__nfs4_describe[__nfs4_compound->ops];
				fire compound-start(&this->__nfs, &this->__nfs.arguments);
				fire any:start();
			}
		}

		/* args[1] operations have been done, and args[2] is the status of the last. */
		rawtp:nfsd::nfsd_compound_status
		/self->__nfs4_request/
		{
			__nfs4_describe[__nfs4_compound->ops + args[1] - 1];
			this->__nfs.result.status = ntohl(args[2]);
			__nfs_gives[__nfs4_transferred[__nfs4_compound->ops + args[1] - 1]];
			fire any:done();
			if (args[2] || args[1] >= __nfs4_compound->opcnt) {
				self->__nfs4_request = self->__nfs4_offset = 0;
				fire compound-done(&this->__nfs, &this->__nfs.result);
			} else {
				__nfs4_describe[__nfs4_compound->ops + args[1]];
				self->__nfs4_offset = this->__nfs.arguments.offset;
				fire any:start();
			}
		}
	}
};
