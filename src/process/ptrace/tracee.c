#include "process/ptrace/tracee.h"

#include <errno.h>
#include <fcntl.h>

#include "arch/arch.h"
#include "base/file.h"

enum {
	PROC_FILE_LIMIT = 1 << 20,
};

struct error *tracee_open(struct tracee *tracee, pid_t pid, const struct decoder *decoder)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);

	*tracee = (struct tracee){ pid, open(path, O_RDWR | O_CLOEXEC), decoder };
	return tracee->memory < 0 ? error_system(errno, "cannot attach to pid %d with ptrace", pid)
				  : NULL;
}

void tracee_close(struct tracee *tracee)
{
	close_at(&tracee->memory);
	tracee->memory = -1;
}

struct code_bytes tracee_code_at(const struct tracee *tracee, uint64_t address)
{
	struct code_bytes code = { 0 };
	ssize_t size = pread(tracee->memory, code.bytes, sizeof(code.bytes), (off_t)address);

	code.size = MAX(size, 0);
	return code;
}

static const struct syscall_abi *abi_of(const struct tracee *tracee)
{
	const struct arch *arch = arch_host();

	return tracee->decoder->word_size == arch->native.word_size ? &arch->native : &arch->compat;
}

const char *tracee_syscall_name(const struct tracee *tracee, uint64_t number)
{
	const struct syscall_abi *abi = abi_of(tracee);

	return number < abi->count && abi->names[number] ? abi->names[number] : "";
}

uint64_t tracee_syscall_number(const struct tracee *tracee, const char *name)
{
	uint64_t number = 0;

	while (number < abi_of(tracee)->count && strcmp(tracee_syscall_name(tracee, number), name))
		number++;
	return number;
}

static uint64_t register_at(pid_t tid, size_t offset)
{
	AUTO_FREE uint8_t *registers = xcalloc(1, arch_host()->registers_size);
	uint64_t value = 0;

	if (!thread_read_registers(tid, registers))
		memcpy(&value, registers + offset, sizeof(value));
	return value;
}

uint64_t tracee_pc(pid_t tid)
{
	return register_at(tid, arch_host()->pc);
}

uint64_t tracee_sp(pid_t tid)
{
	return register_at(tid, arch_host()->sp);
}

static char *read_thread_file(pid_t tid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/%s", tid, tid, name);
	struct text text = { 0 };

	error_free(file_read(path, PROC_FILE_LIMIT, &text));
	return text_take(&text);
}

static uint64_t hex_after(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

struct signal_state tracee_signals(pid_t tid)
{
	AUTO_FREE char *status = read_thread_file(tid, "status");

	return (struct signal_state){
		.pending = hex_after(status, "\nSigPnd:") | hex_after(status, "\nShdPnd:"),
		.ignored = hex_after(status, "\nSigIgn:"),
		.caught = hex_after(status, "\nSigCgt:"),
		.blocked = hex_after(status, "\nSigBlk:"),
	};
}

bool tracee_has_seccomp(pid_t tid)
{
	AUTO_FREE char *status = read_thread_file(tid, "status");

	return hex_after(status, "\nSeccomp:");
}

/* The file has the call's number, its six arguments, the stack pointer and the pc. */
struct syscall_entry tracee_sleeping_call(pid_t tid)
{
	AUTO_FREE char *line = read_thread_file(tid, "syscall");
	uint64_t words[1 + SYSCALL_ARGUMENTS + 2];
	char *next = line;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = strtoull(next, &next, 0);
	return (struct syscall_entry){ words[0], words[1], words[ARRAY_SIZE(words) - 1] };
}
