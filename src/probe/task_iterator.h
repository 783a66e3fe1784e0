/*
 * A BPF iterator over one task, which copies members of the kernel's structures into records. Such
 * a program is wanted before there is anything to link a routine into, so it is assembled here.
 */
#pragma once

#include <linux/bpf.h>

#include "probe/probe.h"

typedef VEC(struct bpf_insn) bpf_insn_list;

enum {
	ITERATOR_CONTEXT = BPF_REG_1,
	ITERATOR_META = BPF_REG_6,
};

/*
 * `to = from->member`. With `to` 0 it is a number, and otherwise a pointer: if that is NULL, the
 * program ends. Unless `stored_at` is 0, it is also stored there on the BPF stack, as a word.
 */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a row reads as that statement. */
struct member_load {
	uint8_t to, from;
	const char *type, *member; /* as type_kernel_offset() takes them */
	uint8_t size;
	int16_t stored_at;
};

MUST_USE struct error *iterator_add_loads(bpf_insn_list *code, struct type_store *types,
					  const struct member_load *loads, size_t count);

/* Points a register at the last `size` bytes of the BPF stack, and puts `size` in the next one. */
void iterator_add_buffer(bpf_insn_list *code, uint8_t to, int size);

/* Writes those bytes out. */
MUST_USE struct error *iterator_add_write(bpf_insn_list *code, struct type_store *types, int size);

/* `kind` is "task" or "task_vma". The catalog keeps the program under `key`, and closes it. */
MUST_USE struct error *iterator_load(struct catalog *catalog, const void *key, const char *kind,
				     bpf_insn_list *code);

/* A descriptor that gives the records of one thread, or -1. */
int iterator_open(int program, pid_t thread);
