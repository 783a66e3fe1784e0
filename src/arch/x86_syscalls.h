/* System call names by number. They are kept here because a build's headers lag behind kernels. */
#pragma once

enum {
	X86_SYSCALL_COUNT = 472
};

extern const char *const x86_64_syscalls[X86_SYSCALL_COUNT];
extern const char *const i386_syscalls[X86_SYSCALL_COUNT];
