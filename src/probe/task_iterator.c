#include "probe/task_iterator.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/file.h"

static void add_return(bpf_insn_list *code)
{
	vec_push(code, { BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 });
	vec_push(code, { BPF_JMP | BPF_EXIT });
}

struct error *iterator_add_loads(bpf_insn_list *code, struct type_store *types,
				 const struct member_load *loads, size_t count)
{
	for (const struct member_load *load = loads; load < loads + count; load++) {
		uint64_t offset;

		TRY(type_kernel_offset(types, load->type, load->member, &offset));
		vec_push(code, { BPF_LDX | BPF_MEM | load->size, load->to, load->from, offset });
		if (load->to != BPF_REG_0) {
			vec_push(code, { BPF_JMP | BPF_JNE | BPF_K, load->to, .off = 2 });
			add_return(code);
		}
		if (load->stored_at)
			vec_push(code, { BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, load->to,
					 load->stored_at });
	}
	return NULL;
}

void iterator_add_buffer(bpf_insn_list *code, uint8_t to, int size)
{
	vec_push(code, { BPF_ALU64 | BPF_MOV | BPF_X, to, BPF_REG_10 });
	vec_push(code, { BPF_ALU64 | BPF_ADD | BPF_K, to, .imm = -size });
	vec_push(code, { BPF_ALU64 | BPF_MOV | BPF_K, to + 1, .imm = size });
}

struct error *iterator_add_write(bpf_insn_list *code, struct type_store *types, int size)
{
	static const struct member_load file = { BPF_REG_1, ITERATOR_META, "struct bpf_iter_meta",
						 "seq", BPF_DW };

	TRY(iterator_add_loads(code, types, &file, 1));
	iterator_add_buffer(code, BPF_REG_2, size);
	vec_push(code, { BPF_JMP | BPF_CALL, .imm = BPF_FUNC_seq_write });
	return NULL;
}

/* libbpf would read the kernel's BTF once more, which only types from a file make necessary. */
static struct error *find_iterator(struct type_store *types, const char *kind, uint32_t *id)
{
	AUTO_FREE char *function = xasprintf("bpf_iter_%s", kind);
	const struct btf *btf;

	TRY(type_store_btf(types, NULL, &btf));
	*id = type_store_is_from_file(types, "vmlinux")
		      ? (uint32_t)libbpf_find_vmlinux_btf_id(kind, BPF_TRACE_ITER)
		      : (uint32_t)btf__find_by_name_kind(btf, function, BTF_KIND_FUNC);
	return NULL;
}

static void close_program(void *program)
{
	close_at(program);
}

struct error *iterator_load(struct catalog *catalog, const void *key, const char *kind,
			    bpf_insn_list *code)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_ITER);
	AUTO_FREE char *name = xasprintf("dowse_%s", kind);

	TRY(find_iterator(catalog->types, kind, &options.attach_btf_id));
	add_return(code);

	int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, name, "GPL", code->items, code->count,
				    &options);

	if (program < 0)
		return error_system(errno, errno == EPERM
						   ? "it needs root, or CAP_BPF and CAP_PERFMON"
						   : "cannot load a BPF iterator");

	struct catalog_state *state = catalog_state(catalog, key);

	state->value = arena_copy(&catalog->arena, &program, sizeof(program));
	state->destroy = close_program;
	return NULL;
}

int iterator_open(int program, pid_t thread)
{
	union bpf_iter_link_info task = { .task.tid = thread };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &task,
		    .iter_info_len = sizeof(task));
	AUTO_CLOSE int link = bpf_link_create(program, 0, BPF_TRACE_ITER, &options);

	return link < 0 ? -1 : bpf_iter_create(link);
}
