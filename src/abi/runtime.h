/*
 * The memory layout that generated code, the runtime in bpf/ and the engine share.
 *
 * All of D's memory is the one value of one array map:
 *
 *     control | generations | speculations | globals | CPUs' areas | buffers' positions | frames
 *
 * Code passes addresses in it around as plain offsets, and masks one at each access. So every
 * access is safe by construction, and the verifier has nothing to track across calls.
 */
#pragma once

#include <stdint.h>

#include "abi/fault.h"
#include "abi/hold.h"

#define CACHE_ALIGNED __attribute__((aligned(64)))

struct trace_control {
	uint64_t closed;      /* probes do nothing while this is set */
	uint64_t exit;        /* EXIT_CALLED | the status */
	uint64_t zero;        /* always 0, but opaque to the verifier */
	uint64_t address;     /* of this struct in the kernel, once a program has asked */
	uint64_t wall_offset; /* CLOCK_REALTIME - CLOCK_MONOTONIC */
	struct holds holds;
	uint64_t slots_taken; /* see cpu_slot() */
	uint64_t epoch;       /* its low bit chooses among cpu_area.updating */
	uint64_t scope_id;    /* of the cgroup that the run is limited to */
	uint64_t suspended;   /* firings that wait for a page */

	/* For the hint that names -x follow. */
	uint64_t target_has_forked;
	uint64_t fired; /* the clauses that a probe of the target has run: see CLAUSE_BIT() */
} CACHE_ALIGNED;

#define CLAUSE_BIT(number) (UINT64_C(1) << (number) % 64)
#define EXIT_CALLED (UINT64_C(1) << 32)

/* Aggregations without keys follow it. */
struct cpu_area {
	uint64_t slot;             /* 1 + the number of its buffer and frames, or 0 */
	uint64_t aggregation_used; /* what this CPU's keys have taken of aggsize */
	uint64_t switched_at;      /* when the current thread was switched in */
	uint64_t updating[2];      /* see aggregation_begin_update() */
	uint64_t drops[DROP_KIND_COUNT];
} CACHE_ALIGNED;

struct buffer_positions {
	uint64_t head CACHE_ALIGNED; /* bytes ever reserved */
	uint64_t tail CACHE_ALIGNED; /* bytes ever consumed; only the engine writes it */
};

struct speculation {
	uint64_t state; /* odd while it is in use; each use has its own number */
	uint64_t used;
	uint64_t records; /* that have been sent */
};

/* Names one use of a speculation. */
#define SPECULATION_TICKET(id, state) ((id) | (state) << 32)

/*
 * A record is this header and a run of items. A buffer has room for a whole record past its end,
 * so none is ever split. The lead word is written last, and the engine zeroes what it has read.
 */
struct record_header {
	uint64_t lead; /* from the low bits up: size, two flags, CPU, probe ID */
	uint64_t timestamp;
};

enum {
	RECORD_SIZE_MASK = (1 << 24) - 1, /* fits a frame, under 1/16 of D's memory */
	RECORD_CONTINUATION = 1 << 24,    /* more output of the previous record's clause */
	RECORD_PROVISIONAL = 1 << 25,     /* waits for its clause's struct record_verdict */
	RECORD_CPU_SHIFT = 26,
	RECORD_PROBE_SHIFT = 39,
	MAX_CPUS = 1 << (RECORD_PROBE_SHIFT - RECORD_CPU_SHIFT),
};

/* An item is this word and then its payload. */
#define ITEM_LEAD(id, payload_size) ((uint64_t)(id) << 32 | (payload_size))

enum {
	ITEM_SKIPPED, /* an action in a branch that was not taken */
	ITEM_FAULT,
	ITEM_CONFIRM,
	ITEM_RETRACT,
	ITEM_FIRST_ACTION,
};

/*
 * A clause that records in a loop sends records before it knows whether it will fault. They are
 * provisional, and this follows them in the same buffer, with the same CPU, probe and time.
 */
struct record_verdict {
	struct record_header header;
	uint64_t item; /* ITEM_CONFIRM or ITEM_RETRACT */
};

/* What such a clause keeps in its frame. */
struct provisional_records {
	uint64_t cpu; /* where the clause began */
	uint64_t sent;
};

struct fault_payload {
	uint64_t site; /* an index into the image's faults | the kind << 32 */
	uint64_t value;
};

/* An aggregation's key in its hash map starts with one word that holds these. */
enum {
	KEY_INDEX_SHIFT = 16, /* the CPU lies below */
	KEY_GENERATION_SHIFT = 32,
};

enum {
	FRAMES_PER_CPU = 4,
	FRAMES_PER_BATCH = 16, /* frames that all CPUs share are allocated in batches */
};

enum {
	CODE_CACHE_SLOTS = 1024 /* see find_user_code() */
};

/* alloca() memory lies between two guard zones, so that a small overrun is caught. */
enum {
	SCRATCH_GUARD = 256
};

struct scratch {
	uint64_t used;
	uint8_t guard[SCRATCH_GUARD];
	uint8_t bytes[];
};

/* A subroutine that returns an offset fails with a fault_kind, which is below any valid one. */
enum {
	LOWEST_PLACE = sizeof(struct trace_control)
};

/* The buffer that each string subroutine gets for its result and its work. */
#define STRING_WORK_SIZE(string_size) (3 * (string_size) + 160)

/* Those that read cgroups get this much more, since a name may be longer than any string. */
enum {
	CGROUP_NAME_ROOM = 256
};

/* What a string subroutine gets for an optional int argument that was omitted. */
#define ABSENT INT64_MIN

/* A stored string that starts with a NUL and then this byte is NULL rather than empty. */
enum {
	NULL_STRING_MARK = 1
};
