/* An iterator writes a `struct thread_state` in four parts, each from the end of its stack. */
#include "probe/thread_state.h"

#include <errno.h>

#include "arch/arch.h"
#include "base/file.h"
#include "probe/task_iterator.h"

struct thread_reader {
	int program;
};

enum {
	TASK = BPF_REG_7,
	MM = BPF_REG_8,
	WORD = sizeof(uint64_t),
	KERNEL_STACK_SIZE = THREAD_KERNEL_FRAMES * WORD,

	/* In the count of a struct rw_semaphore. */
	RWSEM_WRITER_LOCKED = 1,
	RWSEM_FLAG_WAITERS = 2,
};

#define TASK_STRUCT "struct task_struct"
#define AMONG_MEMBERS(member) \
	((int)offsetof(struct task_members, member) - (int)sizeof(struct task_members))

static const struct member_load context_loads[] = {
	{ ITERATOR_META, ITERATOR_CONTEXT, "struct bpf_iter__task", "meta", BPF_DW },
	{ TASK, ITERATOR_CONTEXT, "struct bpf_iter__task", "task", BPF_DW },
};

static void add_call_on_task(bpf_insn_list *code, enum bpf_func_id helper)
{
	vec_push(code, { BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, TASK });
	vec_push(code, { BPF_JMP | BPF_CALL, .imm = helper });
}

/* Copies from the address in r3 to the last `reach` bytes of the stack. */
static void add_copy(bpf_insn_list *code, int reach, int size)
{
	iterator_add_buffer(code, BPF_REG_1, reach);
	vec_last(code).imm = size;
	vec_push(code, { BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel });
}

static struct error *add_kernel_stack(bpf_insn_list *code, struct type_store *types)
{
	iterator_add_buffer(code, BPF_REG_2, KERNEL_STACK_SIZE);
	vec_push(code, { BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_4 });
	add_call_on_task(code, BPF_FUNC_get_task_stack);
	return iterator_add_write(code, types, KERNEL_STACK_SIZE);
}

static struct error *add_members(bpf_insn_list *code, struct type_store *types)
{
	const char *thread_pointer = arch_host()->thread_pointers[0];
	const struct member_load loads[] = {
		{ 0, TASK, TASK_STRUCT, "start_time", BPF_DW, AMONG_MEMBERS(start_time) },
		{ 0, TASK, TASK_STRUCT, "__state", BPF_W, AMONG_MEMBERS(state) },
		{ 0, TASK, TASK_STRUCT, "exit_state", BPF_W, AMONG_MEMBERS(exit_state) },
		{ 0, TASK, TASK_STRUCT, "nvcsw", BPF_DW, AMONG_MEMBERS(voluntary_switches) },
		{ 0, TASK, TASK_STRUCT, "nivcsw", BPF_DW, AMONG_MEMBERS(forced_switches) },
		{ 0, TASK, TASK_STRUCT, thread_pointer, BPF_DW, AMONG_MEMBERS(thread_pointer) },
	};
	uint64_t name;

	vec_push(code, { BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, TASK, AMONG_MEMBERS(task) });
	vec_push(code, { BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, AMONG_MEMBERS(thread_pointer) });
	TRY(iterator_add_loads(code, types, loads, ARRAY_SIZE(loads) - !thread_pointer));
	TRY(type_kernel_offset(types, TASK_STRUCT, "comm", &name));
	vec_push(code, { BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, TASK });
	vec_push(code, { BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_3, .imm = name });
	add_copy(code, -AMONG_MEMBERS(name), -AMONG_MEMBERS(name));
	return iterator_add_write(code, types, sizeof(struct task_members));
}

/* A real-time kernel has a lock of another kind, which then always seems free. */
static struct error *add_memory(bpf_insn_list *code, struct type_store *types)
{
	static const struct member_load loads[] = {
		{ MM, TASK, TASK_STRUCT, "mm", BPF_DW, -3 * WORD },
		{ 0, MM, "struct mm_struct", "mmap_lock.count.counter", BPF_DW, -2 * WORD },
		{ 0, MM, "struct mm_struct", "mmap_lock.owner.counter", BPF_DW, -WORD },
	};

	vec_push(code, { BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, -2 * WORD });
	vec_push(code, { BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, -WORD });
	TRY(iterator_add_loads(code, types, &loads[0], 1));
	error_free(iterator_add_loads(code, types, &loads[1], 2));
	return iterator_add_write(code, types, 3 * WORD);
}

static struct error *add_registers(bpf_insn_list *code, struct type_store *types)
{
	int size = arch_host()->registers_size;

	add_call_on_task(code, BPF_FUNC_task_pt_regs);
	vec_push(code, { BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, BPF_REG_0 });
	add_copy(code, size, size);
	return iterator_add_write(code, types, size);
}

struct error *thread_reader_of(struct catalog *catalog, const struct thread_reader **reader)
{
	AUTO_VEC bpf_insn_list code = { 0 };
	struct type_store *types = catalog->types;

	if (!catalog_state(catalog, context_loads)->value) {
		TRY(iterator_add_loads(&code, types, context_loads, ARRAY_SIZE(context_loads)));
		TRY(add_kernel_stack(&code, types));
		TRY(add_members(&code, types));
		TRY(add_memory(&code, types));
		TRY(add_registers(&code, types));
		TRY(error_wrap(iterator_load(catalog, context_loads, "task", &code),
			       "cannot look at threads"));
	}
	*reader = catalog_state(catalog, context_loads)->value;
	return NULL;
}

bool thread_state_read(const struct thread_reader *reader, pid_t tid, struct thread_state *state)
{
	AUTO_CLOSE int records = iterator_open(reader->program, tid);

	if (records < 0)
		error_report(error_system(errno, "warning: cannot look at thread %d", tid));
	*state = (struct thread_state){ 0 };
	return read(records, state, sizeof(*state)) > 0;
}

/* The bits are those of include/linux/sched.h. */
const char *thread_state_name(const struct thread_state *state)
{
	static const struct {
		uint64_t bits;
		const char *name;
	} names[] = {
		{ 0x8000, "frozen" }, { 0x400, "idle" },
		{ 0x40, "parked" },   { 0x8, "stopped by a debugger" },
		{ 0x4, "stopped" },   { 0x1002, "in uninterruptible sleep" },
		{ 0x1, "sleeping" },
	};

	if (state->members.exit_state)
		return "exited";
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (state->members.state & names[i].bits)
			return names[i].name;
	}
	return "running";
}

bool thread_memory_is_locked(const struct thread_state *state)
{
	return state->mmap_lock.count & (RWSEM_WRITER_LOCKED | RWSEM_FLAG_WAITERS);
}
