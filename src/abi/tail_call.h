/*
 * How a return probe fires for a function that leaves by a tail call.
 *
 * The function that it jumps to returns straight to the caller, and may be anywhere. A uretprobe
 * would catch that, but it replaces the return address on the stack, which breaks C++ exceptions
 * and every unwinder. So the probe goes where the return leads, and the stack stays as it is:
 *
 * 1. At the jump, a program notes a *pending return* under the process and the stack pointer.
 * 2. If the return address has no probe yet, the thread is held while the engine attaches one. A
 *    function that has no other way out does this step before its `entry` fires, so that the wait
 *    is no part of its latency.
 * 3. There, the *return program* runs the clauses of each return that is pending in that frame,
 *    newest first, which covers chains of tail calls.
 * 4. The call instruction before it is probed too. A new call discards what is still pending, which
 *    an exception or a longjmp() has left behind.
 *
 * A return program's cookie is the distance from its probe to the return address. It is positive
 * only at the call instruction.
 */
#pragma once

#include <stdint.h>

enum {
	LONGEST_TAIL_CHAIN = 4096, /* of returns that are pending in one frame */
};

/* What the generated code tells the routines of bpf/tail_call.bpf.c. */
struct tail_call {
	uint64_t pid;
	uint64_t program; /* the return program's number */
	uint64_t pushed;  /* the size of a return address on the stack, or 0 */
	uint64_t pc, sp;  /* at the jump; tail_call_next_return() restores them, and `cookie` */
	uint64_t return_address;
	uint64_t cookie;
};

/* The key of both maps. */
struct return_key {
	uint32_t pid;
	uint16_t program;
	uint16_t depth;   /* 0, except for the older pending returns of a chain */
	uint64_t address; /* a pending return's stack pointer, or a return site's address */
};

struct pending_return {
	uint64_t return_address, pc, cookie;
	uint64_t count; /* this one and those before it in the chain */
};

/* The engine's answer to a request for probes at a return address. */
struct return_site {
	uint32_t is_refused;
	uint32_t code; /* the bytes there, since other code may come to that address; or 0 */
};
