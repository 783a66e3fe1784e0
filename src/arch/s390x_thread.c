#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/arch.h"
#include "arch/thread.h"

/* Program-event recording, in the kernel's struct user. */
enum {
	PER_CONTROL = 0x160,
	PER_FIRST = PER_CONTROL + 32,
	PER_LAST = PER_CONTROL + 40,

	ON_FETCH = 0x40000000,
	BEFORE_EXECUTION = 0x01000000,
};

/* The register set is struct pt_regs without its first word, up to the access registers. */
int thread_read_registers(pid_t tid, void *registers)
{
	struct iovec bytes = { (uint64_t *)registers + 1, (2 + 16) * sizeof(uint64_t) };

	return ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &bytes) ? errno : 0;
}

static int poke(pid_t tid, uintptr_t offset, uint64_t value)
{
	return ptrace(PTRACE_POKEUSER, tid, (void *)offset, (void *)value) ? errno : 0;
}

/* The processor watches a single range, so the thread also stops between the addresses. */
int thread_set_breakpoints(pid_t tid, const uint64_t *addresses, size_t count)
{
	uint64_t first = UINT64_MAX, last = 0;

	for (size_t i = 0; i < count; i++) {
		first = MIN(first, addresses[i]);
		last = MAX(last, addresses[i]);
	}
	return poke(tid, PER_FIRST, first)
		       ?: poke(tid, PER_LAST, last)
		       ?: poke(tid, PER_CONTROL, count ? ON_FETCH | BEFORE_EXECUTION : 0);
}

int thread_stay(UNUSED pid_t tid)
{
	return 0;
}
