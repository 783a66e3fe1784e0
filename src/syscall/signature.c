#include "syscall/signature.h"

#include <ctype.h>

/* s390x has the first two the other way round. */
#ifdef __s390x__
#define CLONE_ARGUMENTS "pointer SIGNAL|CLONE pointer pointer pointer"
#else
#define CLONE_ARGUMENTS "SIGNAL|CLONE pointer pointer pointer pointer"
#endif

/*
 * In order of name. A word for each parameter: a form of form.c, or in capitals sets of constants.
 * ">" marks an output, and ":N" names the argument with its extent. The result's form may follow
 * "=".
 */
static const struct signature_row {
	const char *name, *words;
} signatures[] = {
	{ "accept", "fd >address:2 pointer" },
	{ "accept4", "fd >address:2 pointer |SOCK_FLAG" },
	{ "access", "path |ACCESS" },
	{ "alarm", "int" },
	{ "arch_prctl", "hex pointer" },
	{ "bind", "fd address:2 int" },
	{ "brk", "pointer = pointer" },
	{ "chdir", "path" },
	{ "chmod", "path mode" },
	{ "chown", "path int int" },
	{ "chroot", "path" },
	{ "clock_getres", "CLOCK >timespec" },
	{ "clock_gettime", "CLOCK >timespec" },
	{ "clock_nanosleep", "CLOCK |TIMER timespec pointer" },
	{ "clone", CLONE_ARGUMENTS },
	{ "clone3", "clone_args size" },
	{ "close", "fd" },
	{ "close_range", "size size |CLOSE_RANGE" },
	{ "connect", "fd address:2 int" },
	{ "copy_file_range", "fd pointer fd pointer size hex" },
	{ "creat", "path mode" },
	{ "dup", "fd" },
	{ "dup2", "fd fd" },
	{ "dup3", "fd fd |O" },
	{ "epoll_create1", "|O" },
	{ "epoll_ctl", "fd EPOLL_CTL fd epoll_event" },
	{ "epoll_pwait", "fd >epoll_events int int sigset size" },
	{ "epoll_wait", "fd >epoll_events int int" },
	{ "eventfd2", "int |O" },
	{ "execve", "path argv environment" },
	{ "execveat", "directory path argv environment |AT" },
	{ "exit", "int" },
	{ "exit_group", "int" },
	{ "faccessat", "directory path |ACCESS" },
	{ "faccessat2", "directory path |ACCESS |AT_ACCESS" },
	{ "fadvise64", "fd long size FADV" },
	{ "fallocate", "fd |FALLOC long long" },
	{ "fchdir", "fd" },
	{ "fchmod", "fd mode" },
	{ "fchmodat", "directory path mode" },
	{ "fchown", "fd int int" },
	{ "fchownat", "directory path int int |AT" },
	{ "fcntl", "fd F fcntl_argument" },
	{ "fcntl64", "fd F fcntl_argument" },
	{ "fdatasync", "fd" },
	{ "fgetxattr", "fd path >buffer size" },
	{ "flock", "fd |LOCK" },
	{ "fork", "" },
	{ "fstat", "fd >stat" },
	{ "fstatfs", "fd pointer" },
	{ "fsync", "fd" },
	{ "ftruncate", "fd long" },
	{ "futex", "pointer FUTEX|FUTEX_FLAG int futex_timeout" },
	{ "getcwd", ">name size" },
	{ "getdents64", "fd pointer size" },
	{ "getegid", "" },
	{ "geteuid", "" },
	{ "getgid", "" },
	{ "getpeername", "fd >address:2 pointer" },
	{ "getpgid", "int" },
	{ "getpgrp", "" },
	{ "getpid", "" },
	{ "getppid", "" },
	{ "getrandom", ">buffer size |GRND" },
	{ "getrlimit", "RLIMIT >rlimit" },
	{ "getsockname", "fd >address:2 pointer" },
	{ "getsockopt", "fd socket_level socket_option >int_pointer pointer" },
	{ "gettid", "" },
	{ "getuid", "" },
	{ "getxattr", "path path >buffer size" },
	{ "inotify_add_watch", "fd path hex" },
	{ "ioctl", "fd IOCTL pointer" },
	{ "kill", "int signal" },
	{ "lchown", "path int int" },
	{ "lgetxattr", "path path >buffer size" },
	{ "link", "path path" },
	{ "linkat", "directory path directory path |AT" },
	{ "listen", "fd int" },
	{ "lseek", "fd long SEEK" },
	{ "lstat", "path >stat" },
	{ "madvise", "pointer size MADV" },
	{ "memfd_create", "path |MFD" },
	{ "mkdir", "path mode" },
	{ "mkdirat", "directory path mode" },
	{ "mknodat", "directory path file_mode hex" },
	{ "mmap", "pointer size |PROT MAP_TYPE|MAP fd hex = pointer" },
	{ "mmap2", "pointer size |PROT MAP_TYPE|MAP fd hex = pointer" },
	{ "mount", "path path path |MOUNT path" },
	{ "mprotect", "pointer size |PROT" },
	{ "mremap", "pointer size size |MREMAP = pointer" },
	{ "msync", "pointer size |MSYNC" },
	{ "munmap", "pointer size" },
	{ "nanosleep", "timespec pointer" },
	{ "newfstatat", "directory path >stat |AT" },
	{ "open", "path O_ACCESS|O creation_mode" },
	{ "openat", "directory path O_ACCESS|O creation_mode" },
	{ "openat2", "directory path pointer size" },
	{ "pause", "" },
	{ "pidfd_open", "int hex" },
	{ "pidfd_send_signal", "fd signal pointer hex" },
	{ "pipe", ">fd_pair" },
	{ "pipe2", ">fd_pair |O" },
	{ "poll", "pollfds:1 size int" },
	{ "ppoll", "pollfds:1 size timespec sigset size" },
	{ "prctl", "PR hex hex hex hex" },
	{ "pread64", "fd >buffer size offset" },
	{ "preadv", "fd >iovecs:2 int long" },
	{ "prlimit64", "int RLIMIT rlimit >rlimit" },
	{ "pselect6", "int pointer pointer pointer timespec pointer" },
	{ "pwrite64", "fd buffer:2 size offset" },
	{ "pwritev", "fd iovecs:2 int long" },
	{ "read", "fd >buffer size" },
	{ "readlink", "path >name size" },
	{ "readlinkat", "directory path >name size" },
	{ "readv", "fd >iovecs:2 int" },
	{ "recvfrom", "fd >buffer size |MSG >address:5 pointer" },
	{ "recvmsg", "fd >message |MSG" },
	{ "removexattr", "path path" },
	{ "rename", "path path" },
	{ "renameat", "directory path directory path" },
	{ "renameat2", "directory path directory path |RENAME" },
	{ "restart_syscall", "" },
	{ "rmdir", "path" },
	{ "rseq", "pointer size int hex" },
	{ "rt_sigaction", "signal sigaction >sigaction size" },
	{ "rt_sigprocmask", "SIG_HOW sigset >sigset size" },
	{ "rt_sigreturn", "" },
	{ "rt_sigsuspend", "sigset size" },
	{ "rt_sigtimedwait", "sigset pointer timespec size" },
	{ "sched_getaffinity", "int size pointer" },
	{ "sched_yield", "" },
	{ "sendfile", "fd fd pointer size" },
	{ "sendmsg", "fd message |MSG" },
	{ "sendto", "fd buffer:2 size |MSG address:5 int" },
	{ "set_robust_list", "pointer size" },
	{ "set_tid_address", "pointer" },
	{ "setgid", "int" },
	{ "setns", "fd |CLONE" },
	{ "setpgid", "int int" },
	{ "setrlimit", "RLIMIT rlimit" },
	{ "setsid", "" },
	{ "setsockopt", "fd socket_level socket_option int_pointer int" },
	{ "setuid", "int" },
	{ "setxattr", "path path buffer:3 size hex" },
	{ "shutdown", "fd SHUT" },
	{ "socket", "AF SOCK|SOCK_FLAG protocol" },
	{ "socketpair", "AF SOCK|SOCK_FLAG protocol >fd_pair" },
	{ "stat", "path >stat" },
	{ "statfs", "path pointer" },
	{ "statx", "directory path |AT |STATX >statx" },
	{ "swapoff", "path" },
	{ "swapon", "path hex" },
	{ "symlink", "path path" },
	{ "symlinkat", "path directory path" },
	{ "sync", "" },
	{ "sysinfo", "pointer" },
	{ "tgkill", "int int signal" },
	{ "tkill", "int signal" },
	{ "truncate", "path long" },
	{ "umask", "mode = mode" },
	{ "umount2", "path |UMOUNT" },
	{ "uname", ">utsname" },
	{ "unlink", "path" },
	{ "unlinkat", "directory path |AT_UNLINK" },
	{ "unshare", "|CLONE" },
	{ "utimensat", "directory path pointer |AT" },
	{ "vfork", "" },
	{ "wait4", "int >wait_status |WAIT pointer" },
	{ "waitid", "int int pointer |WAIT pointer" },
	{ "write", "fd buffer:2 size" },
	{ "writev", "fd iovecs:2 int" },
};

static int compare_name(const void *name, const void *row)
{
	return strcmp(name, ((const struct signature_row *)row)->name);
}

static struct syscall_parameter parse_parameter(char *word)
{
	struct syscall_parameter parameter = { .is_output = *word == '>' };
	char *extent = word + parameter.is_output, *name = strsep(&extent, ":");

	parameter.sets = islower((unsigned char)*name) ? NULL : name;
	parameter.form = argument_form_named(parameter.sets ? "constant" : name);
	parameter.extent = extent ? *extent - '0' : 0;
	return parameter;
}

const struct syscall_signature *syscall_signature_of(const char *name, struct arena *arena)
{
	const struct signature_row *row = bsearch(name, signatures, ARRAY_SIZE(signatures),
						  sizeof(*signatures), compare_name);

	if (!row)
		return NULL;

	struct syscall_signature *signature = arena_alloc(arena, sizeof(*signature));

	for (char *rest = arena_strdup(arena, row->words), *word;
	     (word = strtok_r(rest, " ", &rest));) {
		if (*word == '=')
			signature->result = argument_form_named(strtok_r(rest, " ", &rest));
		else
			signature->parameters[signature->count++] = parse_parameter(word);
	}
	return signature;
}
