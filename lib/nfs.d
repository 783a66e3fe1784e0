/* What the nfsv3 and nfsv4 providers share. */

typedef struct conninfo {
	string ci_local;
	string ci_remote;
	string ci_protocol;
} conninfo_t;

typedef struct nfsopinfo {
	uint64_t noi_xid;
	uid_t noi_uid;
	string noi_curpath;
} nfsopinfo_t;

struct __nfs_data {
	uint32_t data_len;
};

struct __nfs_transfer {
	uint32_t count;
	struct __nfs_data data;
};

struct __nfs_choice {
	struct __nfs_transfer ok;
};

/* These have a transfer's size under each name that the protocols' definitions give it. */
typedef struct nfsargs {
	uint64_t offset;
	uint32_t count, data_len;
	struct __nfs_data data;
	int stable;
} nfsargs_t;

typedef struct nfsres {
	int status;
	uint32_t count, data_len;
	struct __nfs_choice res_u;
} nfsres_t;

struct __nfs_operation {
	struct __kernel_sockaddr_storage *local, *remote;
	struct dentry *dentry;
	uint32_t xid;
	uid_t uid;
	int number;
	nfsargs_t arguments;
	nfsres_t result;
};

this struct __nfs_operation __nfs;

inline int __nfs_asks[uint64_t offset, uint32_t size, int stable] = (
	this->__nfs.arguments.offset = offset, this->__nfs.arguments.stable = stable,
	this->__nfs.arguments.count = this->__nfs.arguments.data_len = this->__nfs.arguments.data.data_len = size);

inline int __nfs_gives[uint32_t size] = this->__nfs.result.count = this->__nfs.result.data_len =
	this->__nfs.result.res_u.ok.count = this->__nfs.result.res_u.ok.data.data_len = this->__nfs.result.status ? 0 : size;

/* Starts to describe an operation of this request. The parameter is a struct svc_rqst. */
inline int __nfs_begin[uintptr_t request, int number] = (
	this->__nfs.local = &((struct nfsd`svc_rqst *)request)->rq_daddr,
	this->__nfs.remote = &((struct nfsd`svc_rqst *)request)->rq_addr,
	this->__nfs.xid = ntohl(((struct nfsd`svc_rqst *)request)->rq_xid),
	this->__nfs.uid = ((struct nfsd`svc_rqst *)request)->rq_cred.cr_uid.val,
	this->__nfs.result.status = 0, __nfs_asks[0, 0, 0], __nfs_gives[0], this->__nfs.number = number);

inline string __nfs_address[struct __kernel_sockaddr_storage *address] = address->ss_family == AF_INET
	? inet_ntoa(&((struct sockaddr_in *)address)->sin_addr.s_addr)
	: inet_ntoa6(&((struct sockaddr_in6 *)address)->sin6_addr);

translator conninfo_t < struct __nfs_operation *operation > {
	ci_local = __nfs_address[operation->local];
	ci_remote = __nfs_address[operation->remote];
	ci_protocol = operation->remote->ss_family == AF_INET ? "ipv4" : "ipv6";
};

translator nfsopinfo_t < struct __nfs_operation *operation > {
	noi_xid = operation->xid;
	noi_uid = operation->uid;
	noi_curpath = __io_path_of[operation->dentry];
};
