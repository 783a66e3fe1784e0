/* System call names by number. They are kept here because a build's headers lag behind kernels. */
#pragma once

enum {
	SYSCALL_COUNT = 472
};

extern const char *const x86_64_syscalls[SYSCALL_COUNT];
extern const char *const i386_syscalls[SYSCALL_COUNT];
extern const char *const aarch64_syscalls[SYSCALL_COUNT];
extern const char *const s390x_syscalls[SYSCALL_COUNT];

/* clang-format off */

/* From 424 on, a call has the same number everywhere. */
#define COMMON_SYSCALLS \
	[424] = "pidfd_send_signal", "io_uring_setup", "io_uring_enter", "io_uring_register", \
	"open_tree", "move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "pidfd_open", \
	"clone3", "close_range", "openat2", "pidfd_getfd", "faccessat2", "process_madvise", \
	"epoll_pwait2", "mount_setattr", "quotactl_fd", "landlock_create_ruleset", \
	"landlock_add_rule", "landlock_restrict_self", "memfd_secret", "process_mrelease", \
	"futex_waitv", [450] = "set_mempolicy_home_node", "cachestat", "fchmodat2", \
	"map_shadow_stack", "futex_wake", "futex_wait", "futex_requeue", "statmount", \
	"listmount", "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal", \
	"setxattrat", "getxattrat", "listxattrat", "removexattrat", "open_tree_attr", \
	"file_getattr", "file_setattr", "listns", "rseq_slice_yield"
