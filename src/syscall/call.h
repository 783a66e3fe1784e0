/* One system call as probes saw it, and its text. */
#pragma once

#include <sys/types.h>

#include "base/json.h"
#include "probe/probe.h"
#include "syscall/signature.h"

struct traced_syscall {
	const char *name;
	uint8_t word_size;
	uint64_t arguments[SYSCALL_ARGUMENTS];
	piece_vector pieces[SYSCALL_ARGUMENTS]; /* of the memory behind each */

	uint64_t began; /* 0 if that was before tracing */
	uint64_t ended; /* 0 unless it was seen to return */
	int64_t result;
	int error;
};

/* Adds a copy of some memory to an argument. `bytes` is NULL for the end of a list. */
void call_add_piece(struct traced_syscall *call, size_t index, struct copied_piece piece);

/* Frees the pieces, and leaves it zeroed. */
void call_clear(struct traced_syscall *call);

/* A zeroed one with a catalog is ready. */
struct call_printer {
	struct catalog *catalog;
	struct map signatures; /* by name */
	struct arena arena;
};

void call_printer_free(struct call_printer *printer);

/* For a call without one of its own, it is made of the kernel's types. */
const struct syscall_signature *call_signature(struct call_printer *printer, const char *name);

/* Appends nothing for an argument that this use of the call does not have. */
void call_print_argument(struct text *out, const struct syscall_signature *signature,
			 const struct traced_syscall *call, size_t index);

/* Those from `first` to before `end`, with commas. The text goes on from those before. */
void call_print_arguments(struct text *out, const struct syscall_signature *signature,
			  const struct traced_syscall *call, size_t first, size_t end);

/* The member "arguments", with the text of each. */
void call_write_arguments(struct json *json, const struct syscall_signature *signature,
			  const struct traced_syscall *call);

/* Its error is one that no program sees: the kernel starts the call again, or makes it EINTR. */
bool call_will_restart(const struct traced_syscall *call);

/* As in "3", "-1 ENOENT" or "?". */
void call_print_result(struct text *out, const struct syscall_signature *signature,
		       const struct traced_syscall *call);

/* The call that a thread is blocked in, without its memory. False if there is none. */
bool call_read_blocked(pid_t tid, uint8_t word_size, struct arena *arena,
		       struct traced_syscall *call);
