/* The kernel applies a CO-RE relocation to a program that returns the offset. */
#include "probe/attach/comm_offset.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "types/btf/check.h"

/* Adds the type that the relocation is against: a task_struct that has only `comm`. */
static struct bpf_core_relo add_relocation(struct btf *btf, int integer)
{
	int name = btf__add_array(btf, integer, btf__add_int(btf, "char", 1, 0), TASK_COMM_LEN);
	int task = btf__add_struct(btf, "task_struct", TASK_COMM_LEN);

	btf__add_field(btf, "comm", name, 0, 0);
	return (struct bpf_core_relo){ .type_id = task,
				       .access_str_off = btf__add_str(btf, "0:0"),
				       .kind = BPF_CORE_FIELD_BYTE_OFFSET };
}

/* libbpf's bpf_prog_load() cannot pass relocations. */
static int load_relocated(int btf_fd, const struct bpf_func_info *function,
			  const struct bpf_core_relo *relocation)
{
	static const struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
						{ BPF_JMP | BPF_EXIT } };
	union bpf_attr program;

	memset(&program, 0, sizeof(program));
	program.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	program.insns = (uintptr_t)code;
	program.insn_cnt = ARRAY_SIZE(code);
	program.license = (uintptr_t) "GPL";
	program.prog_btf_fd = btf_fd;
	program.func_info = (uintptr_t)function;
	program.func_info_rec_size = sizeof(*function);
	program.core_relos = (uintptr_t)relocation;
	program.core_relo_rec_size = sizeof(*relocation);
	program.func_info_cnt = program.core_relo_cnt = 1;
	return syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program));
}

static uint32_t ask_kernel(void)
{
	AUTO_BTF struct btf *btf = allocated(btf__new_empty());
	int integer = btf__add_int(btf, "int", sizeof(int), BTF_INT_SIGNED);
	struct bpf_core_relo relocation = add_relocation(btf, integer);
	struct bpf_func_info function = { .type_id = btf__add_func(
						  btf, "dowse", BTF_FUNC_STATIC,
						  btf__add_func_proto(btf, integer)) };
	uint32_t size;
	const void *bytes = btf__raw_data(btf, &size);
	AUTO_CLOSE int btf_fd = bpf_btf_load(bytes, size, NULL);
	AUTO_CLOSE int program = btf_fd < 0 ? -1 : load_relocated(btf_fd, &function, &relocation);
	LIBBPF_OPTS(bpf_test_run_opts, run);

	return program < 0 || bpf_prog_test_run_opts(program, &run) ? 0 : run.retval;
}

uint32_t comm_offset(struct catalog *catalog)
{
	struct catalog_state *state = catalog_state(catalog, comm_offset);

	if (!state->value) {
		uint32_t offset = ask_kernel();

		state->value = arena_copy(&catalog->arena, &offset, sizeof(offset));
	}
	return *(uint32_t *)state->value;
}
