#include "process/ptrace/inject.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "arch/arch.h"
#include "base/file.h"
#include "process/mappings.h"

enum {
	CHUNK_SIZE = 4096,
	MOST_SEARCHED = 4 << 20, /* of each file */
};

static bool is_instruction_at(const struct tracee *tracee, const struct code_bytes *wanted,
			      uint64_t address)
{
	return !memcmp(tracee_code_at(tracee, address).bytes, wanted->bytes, wanted->size);
}

/* Only aligned matches count, since some processors need aligned instructions. */
static bool search_mapping(const struct tracee *tracee, const struct process_file *file,
			   const struct code_bytes *wanted, uint64_t *address)
{
	uint8_t chunk[CHUNK_SIZE];

	for (uint64_t start = file->start;
	     start < MIN(file->end, file->start + MOST_SEARCHED) &&
	     pread(tracee->memory, chunk, sizeof(chunk), (off_t)start) == sizeof(chunk);
	     start += sizeof(chunk)) {
		for (size_t at = 0; at < sizeof(chunk); at += wanted->size) {
			*address = start + at;
			if (!memcmp(chunk + at, wanted->bytes, wanted->size))
				return true;
		}
	}
	return false;
}

bool inject_find_instruction(const struct tracee *tracee, uint64_t *address)
{
	struct code_bytes wanted = thread_syscall_instruction(tracee->decoder->word_size);
	CLEANUP(arena_free) struct arena arena = { 0 };
	AUTO_PROCESS struct process *process = NULL;
	process_file_list files = { 0 };

	if (is_instruction_at(tracee, &wanted, *address))
		return true;
	error_free(process_open(tracee->pid, &process) ?: process_files(process, &arena, &files));
	vec_for_each(file, &files) {
		if (search_mapping(tracee, file, &wanted, address))
			return true;
	}
	return false;
}

/* Returns the kind of stop, or 0 if the thread is ending, which is left for the debugger to see. */
static int run_to_next_stop(pid_t tid, int signal)
{
	siginfo_t info;

	if (ptrace(PTRACE_SYSCALL, tid, NULL, (void *)(long)signal) ||
	    TEMP_FAILURE_RETRY(waitid(P_PID, tid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL)) ||
	    info.si_code != CLD_TRAPPED || info.si_status >> 8 == PTRACE_EVENT_EXIT)
		return 0;
	waitpid(tid, NULL, __WALL | WNOHANG);
	return info.si_status;
}

/* All signals are blocked, so any but SIGSTOP is a fault of the call's, and not the program's. */
static bool run_syscall(pid_t tid)
{
	struct __ptrace_syscall_info info = { 0 };
	bool was_stopped = false;

	for (int stop = 0; info.op != PTRACE_SYSCALL_INFO_EXIT;) {
		stop = run_to_next_stop(tid, stop == SIGSTOP ? SIGSTOP : 0);
		if (stop == SIGSTOP || stop >> 8 == PTRACE_EVENT_STOP)
			was_stopped = true;
		else if (stop != SYSCALL_STOP ||
			 ptrace(PTRACE_GET_SYSCALL_INFO, tid, (void *)sizeof(info), &info) < 0)
			break;
	}
	/* The injection consumed a stop that the debugger has not seen, so request another. */
	if (was_stopped)
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	return info.op == PTRACE_SYSCALL_INFO_EXIT && !info.exit.is_error;
}

bool inject_syscall(const struct tracee *tracee, pid_t tid, uint64_t instruction, const char *name,
		    const uint64_t arguments[INJECTED_ARGUMENTS])
{
	AUTO_FREE void *registers = xcalloc(1, arch_host()->registers_size);
	uint64_t mask, all = UINT64_MAX;

	if (thread_read_registers(tid, registers) ||
	    ptrace(PTRACE_GETSIGMASK, tid, (void *)sizeof(mask), &mask))
		return false;
	ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof(all), &all);

	bool has_succeeded =
		!thread_prepare_syscall(tid, instruction, tracee_syscall_number(tracee, name),
					arguments) &&
		run_syscall(tid);

	ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof(mask), &mask);
	return !thread_write_registers(tid, registers) && has_succeeded;
}
