/* Spares a uprobe's instruction its single step: see probe/attach/emulation.h. */
#include "arch/x86_emulator.h"
#include "bpf/task.h"

enum {
	USER_CODE_SEGMENT = 0x33, /* of 64-bit code */
	TRAP_FLAG = 1 << 8,
	USER_ADDRESS_BITS = 47,
};

struct x86_pt_regs {
	uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	uint64_t orig_ax, ip, cs, flags, sp;
};

/* clang-format off */
#define FOR_EACH_REGISTER(DO) \
	DO(0, ax) DO(1, cx) DO(2, dx) DO(3, bx) DO(4, sp) DO(5, bp) DO(6, si) DO(7, di) \
	DO(8, r8) DO(9, r9) DO(10, r10) DO(11, r11) DO(12, r12) DO(13, r13) DO(14, r14) DO(15, r15)
/* clang-format on */
#define LOAD(number, name) thread.registers[number] = ONCE(regs->name);
#define STORE(number, name) ONCE(regs->name) = thread.registers[number];

/* The consumer whose program is running, through a multi-link or else a perf event. */
INLINE uint64_t running_consumer(uint64_t state, bool is_multi)
{
	if (!is_multi) {
		uint64_t dispatch = word_at(state + FIELD(uprobe_task, vaddr));

		return word_at(dispatch + FIELD(uprobe_dispatch_data, tu)) +
		       FIELD(trace_uprobe, consumer);
	}

	uint64_t run = word_at(get_current_task() + FIELD(task_struct, bpf_ctx));

	return word_at(run + FIELD(bpf_uprobe_multi_run_ctx, uprobe)) + FIELD(bpf_uprobe, consumer);
}

/*
 * The kernel's own copy of the instruction, in which only an operand in memory can have been
 * rewritten. It is 0 unless we are the uprobe's one consumer, since any other must see the
 * registers as they were. A list of one is not enough: we may have been taken off it while we ran.
 */
ROUTINE uint64_t emulation_code(uint64_t is_multi)
{
	uint64_t state = word_at(get_current_task() + FIELD(task_struct, utask));
	uint64_t arch = word_at(state + FIELD(uprobe_task, auprobe));
	uint64_t ours = running_consumer(state, is_multi) + FIELD(uprobe_consumer, cons_node);
	uint64_t first_and_last[2];

	if (probe_read_kernel(first_and_last, sizeof(first_and_last),
			      arch - FIELD(uprobe, arch) + FIELD(uprobe, consumers)) ||
	    first_and_last[0] != ours || first_and_last[1] != ours)
		return 0;
	return word_at(arch + FIELD(arch_uprobe, insn));
}

/* 0 if the processor must do it: to pop a shadow stack, or to fault on a bad address. */
ROUTINE uint64_t emulation_return_address(uint64_t sp, uint64_t shadow_stack_features)
{
	uint64_t address;

	if (shadow_stack_features && word_at(get_current_task() + shadow_stack_features))
		return 0;
	return probe_read_user(&address, sizeof(address), sp) || address >> USER_ADDRESS_BITS
		       ? 0
		       : address;
}

ROUTINE uint64_t emulation_step(struct x86_thread *thread, uint64_t code, uint64_t are_flags_dead)
{
	return thread && x86_emulate(thread, code, are_flags_dead);
}

/* The last thing that a program does. The kernel skips an instruction once the pc has left it. */
PER_CALL uint64_t emulate_instruction(struct x86_pt_regs *regs, uint64_t is_multi,
				      uint64_t are_flags_dead, uint64_t shadow_stack_features)
{
	if ((uint16_t)regs->cs != USER_CODE_SEGMENT || regs->flags & TRAP_FLAG)
		return 0;

	uint64_t code = emulation_code(is_multi);

	if (x86_is_return(code)) {
		uint64_t address = emulation_return_address(regs->sp, shadow_stack_features);

		if (address && address != regs->ip) {
			regs->ip = address;
			regs->sp += sizeof(address);
		}
		return 0;
	}

	struct x86_thread thread;

	FOR_EACH_REGISTER(LOAD)
	thread.pc = regs->ip;
	if (!emulation_step(&thread, code, are_flags_dead))
		return 0;
	FOR_EACH_REGISTER(STORE)
	ONCE(regs->ip) = thread.pc;
	return 0;
}
