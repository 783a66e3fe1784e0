#include "probe/kernel_address.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/file.h"
#include "elf/kallsyms.h"
#include "probe/kernel.h"

/* The program's context. */
struct lookup {
	char name[128];
	uint64_t address;
};

static int load_program(void)
{
	static const struct bpf_insn code[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_6, BPF_REG_1 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = offsetof(struct lookup, address) },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_4, .imm = -8 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_4, BPF_REG_3 },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_kallsyms_lookup_name },
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_10, -8 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_6, BPF_REG_1,
		  offsetof(struct lookup, address) },
		{ BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);

	return bpf_prog_load(BPF_PROG_TYPE_SYSCALL, "dowse", "GPL", code, ARRAY_SIZE(code),
			     &options);
}

/* False for a user who may not load programs, or see addresses. */
static bool ask_kernel(const char *name, uint64_t *address)
{
	AUTO_CLOSE int program = load_program();
	struct lookup lookup = { 0 };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &lookup, .ctx_size_in = sizeof(lookup));

	if (program < 0 || strlen(name) >= sizeof(lookup.name))
		return false;
	memcpy(lookup.name, name, strlen(name));
	if (bpf_prog_test_run_opts(program, &run) || (run.retval && (int)run.retval != -ENOENT))
		return false;
	*address = lookup.address;
	return true;
}

static void destroy_addresses(void *by_name)
{
	map_free(by_name);
}

struct error *kernel_function_address(struct catalog *catalog, const char *name, uint64_t *address)
{
	struct catalog_state *state = catalog_state(catalog, destroy_addresses);
	const struct kernel_symbol *symbol = NULL;

	if (!state->value)
		state->value = arena_alloc(&catalog->arena, sizeof(struct map));
	state->destroy = destroy_addresses;

	struct map *by_name = state->value;
	const uint64_t *known = map_get_string(by_name, name);

	if (known) {
		*address = *known;
		return NULL;
	}
	if (!ask_kernel(name, address)) {
		TRY(kallsyms_find(kernel_symbols(catalog), NULL, name, &symbol));
		*address = symbol ? symbol->address : 0;
	}
	map_put_string(by_name, name, arena_copy(&catalog->arena, address, sizeof(*address)));
	return NULL;
}
