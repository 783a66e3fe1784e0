/*
 * The kernel checks an untrusted user's access: a thread assumes that user's credentials, opens one
 * file, and exits. So there is nothing to restore, and ACLs and NFS servers are honoured. The
 * thread makes raw system calls, since libc's would change every thread.
 */
#include "process/credentials.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/thread.h"
#include "process/regular_file.h"

#define READ_ANY_FILE (1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH)

struct open_request {
	const struct credentials *credentials;
	int directory;
	const char *path;
	uint64_t flags, resolve;
	int fd, code;
};

/* A capability in another user namespace does not reach our files. */
static bool reads_any_file(const struct credentials *credentials)
{
	struct stat ours;

	return credentials->capabilities & READ_ANY_FILE &&
	       credentials->real_uid == credentials->fs_uid &&
	       (stat("/proc/self/ns/user", &ours) ? errno == ENOENT /* no CONFIG_USER_NS */
						  : ours.st_ino == credentials->user_namespace);
}

static bool we_read_any_file(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return syscall(SYS_capget, &header, sets) || sets[0].effective & READ_ANY_FILE;
}

bool credentials_cover_ours(const struct credentials *credentials)
{
	return reads_any_file(credentials) ||
	       (credentials_user(credentials) == geteuid() && !we_read_any_file());
}

/* setfsuid() and setfsgid() tell of failure only by what a second call returns. */
static bool become_user(const struct credentials *credentials)
{
	uid_t uid = credentials_user(credentials);
	gid_t gid = credentials->real_uid ? credentials->real_gid : credentials->fs_gid;

	if (syscall(SYS_setgroups, MIN(credentials->group_count, CREDENTIALS_GROUPS),
		    credentials->groups))
		return uid == geteuid();
	setfsgid(gid);
	setfsuid(uid);
	return (gid_t)setfsgid(-1) == gid && (uid_t)setfsuid(-1) == uid;
}

static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capset, &header, none);
}

static bool is_public(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_mode & S_IROTH;
}

/* A Dowse without CAP_SETUID cannot be another user, so it takes only what everyone may read. */
static void *open_as_user(void *context)
{
	struct open_request *request = context;
	bool is_user = become_user(request->credentials);

	if (drop_capabilities())
		request->fd = open_stored_file(request->directory, request->path, request->flags,
					       request->resolve);
	request->code = errno;
	if (request->fd >= 0 && !is_user && !is_public(request->fd)) {
		close(request->fd);
		request->fd = -1;
		request->code = EACCES;
	}
	return NULL;
}

int credentials_open(const struct credentials *credentials, int directory, const char *path,
		     uint64_t flags, uint64_t resolve)
{
	if (credentials_cover_ours(credentials))
		return open_stored_file(directory, path, flags, resolve);

	struct open_request request = { credentials, directory, path, flags, resolve, .fd = -1 };
	int dumpable = prctl(PR_GET_DUMPABLE);
	pthread_t thread;
	int code = thread_start(&thread, open_as_user, &request);

	if (!code)
		pthread_join(thread, NULL);
	prctl(PR_SET_DUMPABLE, dumpable); /* any thread's change of user resets it */
	errno = code ?: request.code;
	return request.fd;
}
