/* -S: programs as text, in the notation of the kernel's verifier. */
#include "compile/bpf_image.h"

static const char *const operations[16] = {
	[BPF_ADD >> 4] = "+=",  [BPF_SUB >> 4] = "-=",  [BPF_MUL >> 4] = "*=",
	[BPF_DIV >> 4] = "/=",  [BPF_OR >> 4] = "|=",   [BPF_AND >> 4] = "&=",
	[BPF_LSH >> 4] = "<<=", [BPF_RSH >> 4] = ">>=", [BPF_MOD >> 4] = "%=",
	[BPF_XOR >> 4] = "^=",  [BPF_MOV >> 4] = "=",   [BPF_ARSH >> 4] = "s>>=",
};

static const char *const comparisons[16] = {
	[BPF_JEQ >> 4] = "==",   [BPF_JGT >> 4] = ">",    [BPF_JGE >> 4] = ">=",
	[BPF_JSET >> 4] = "&",   [BPF_JNE >> 4] = "!=",   [BPF_JSGT >> 4] = "s>",
	[BPF_JSGE >> 4] = "s>=", [BPF_JLT >> 4] = "<",    [BPF_JLE >> 4] = "<=",
	[BPF_JSLT >> 4] = "s<",  [BPF_JSLE >> 4] = "s<=",
};

static const char *const widths[4] = {
	[BPF_B >> 3] = "u8", [BPF_H >> 3] = "u16", [BPF_W >> 3] = "u32", [BPF_DW >> 3] = "u64"
};

#define HELPER_NAME(name, ...) #name
static const char *const helpers[] = { __BPF_FUNC_MAPPER(HELPER_NAME) };

/* "r1 += 8", "w1 < w2" */
static void print_pair(const struct bpf_insn *instruction, const char *between, FILE *out)
{
	uint8_t class = BPF_CLASS(instruction->code);
	char bank = class == BPF_ALU || class == BPF_JMP32 ? 'w' : 'r';

	fprintf(out, "%c%d %s ", bank, instruction->dst_reg, between);
	if (BPF_SRC(instruction->code) == BPF_X)
		fprintf(out, "%c%d", bank, instruction->src_reg);
	else
		fprintf(out, "%d", instruction->imm);
}

static void print_alu(const struct bpf_insn *instruction, FILE *out)
{
	int to = instruction->dst_reg;

	if (BPF_OP(instruction->code) == BPF_NEG)
		fprintf(out, "r%d = -r%d", to, to);
	else if (BPF_OP(instruction->code) == BPF_END)
		fprintf(out, "r%d = %s%d r%d", to,
			BPF_SRC(instruction->code) == BPF_TO_BE ? "be" : "le", instruction->imm,
			to);
	else
		print_pair(instruction, operations[instruction->code >> 4], out);
}

static const char *function_at(const struct compiled_prog *prog, size_t at)
{
	vec_for_each(linked, &prog->functions) {
		if (linked->start == at)
			return linked->function->name;
	}
	return NULL;
}

static void print_jump(const struct compiled_prog *prog, size_t at, FILE *out)
{
	const struct bpf_insn *instruction = &prog->code.items[at];
	uint8_t code = BPF_OP(instruction->code);

	if (code == BPF_EXIT) {
		fputs("exit", out);
	} else if (code == BPF_CALL && instruction->src_reg == BPF_PSEUDO_CALL) {
		fprintf(out, "call %s", function_at(prog, at + 1 + instruction->imm));
	} else if (code == BPF_CALL && instruction->src_reg == BPF_PSEUDO_KFUNC_CALL) {
		fprintf(out, "call kfunc#%d", instruction->imm);
	} else if (code == BPF_CALL) {
		bool named = (size_t)instruction->imm < ARRAY_SIZE(helpers);

		fprintf(out, "call bpf_%s#%d", named ? helpers[instruction->imm] : "",
			instruction->imm);
	} else {
		if (code != BPF_JA) {
			fputs("if ", out);
			print_pair(instruction, comparisons[code >> 4], out);
			fputc(' ', out);
		}
		fprintf(out, "goto %zu", at + 1 + instruction->off);
	}
}

static void print_wide(const struct bpf_image *image, const struct bpf_insn *instruction, FILE *out)
{
	fprintf(out, "r%d = ", instruction->dst_reg);
	if (instruction->src_reg == BPF_PSEUDO_MAP_FD)
		fprintf(out, "map %s", image->maps.items[instruction->imm].name);
	else if (instruction->src_reg == BPF_PSEUDO_MAP_VALUE)
		fprintf(out, "&%s[%d]", image->maps.items[instruction->imm].name,
			instruction[1].imm);
	else
		fprintf(out, "%#lx",
			(uint64_t)instruction[1].imm << 32 | (uint32_t)instruction->imm);
}

static void print_access(const struct bpf_insn *instruction, FILE *out)
{
	const char *width = widths[BPF_SIZE(instruction->code) >> 3];
	int to = instruction->dst_reg, from = instruction->src_reg, offset = instruction->off;

	if (BPF_CLASS(instruction->code) == BPF_LDX)
		fprintf(out, "r%d = *(%s *)(r%d %+d)", to, width, from, offset);
	else if (BPF_CLASS(instruction->code) == BPF_ST)
		fprintf(out, "*(%s *)(r%d %+d) = %d", width, to, offset, instruction->imm);
	else if (BPF_MODE(instruction->code) != BPF_ATOMIC)
		fprintf(out, "*(%s *)(r%d %+d) = r%d", width, to, offset, from);
	else if (instruction->imm == BPF_CMPXCHG)
		fprintf(out, "r0 = cmpxchg((%s *)(r%d %+d), r0, r%d)", width, to, offset, from);
	else if (instruction->imm & BPF_FETCH)
		fprintf(out, "r%d = %s((%s *)(r%d %+d), r%d)", from,
			instruction->imm == BPF_XCHG ? "xchg" : "fetch_add", width, to, offset,
			from);
	else
		fprintf(out, "lock *(%s *)(r%d %+d) += r%d", width, to, offset, from);
}

static void print_traps(const struct compiled_prog *prog, FILE *out)
{
	size_t counts[TRAP_KIND_COUNT] = { 0 };

	vec_for_each(site, &prog->sites)
		counts[(*site)->trap]++;
	if (counts[TRAP_NONE] < prog->sites.count)
		fprintf(out,
			"instructions: %zu emulated by the kernel, %zu moved to such a one, %zu "
			"emulated here, %zu stepped\n",
			counts[TRAP_KERNEL_EMULATES], counts[TRAP_MOVED],
			counts[TRAP_PROGRAM_EMULATES] + counts[TRAP_PROGRAM_EMULATES_ARITHMETIC],
			counts[TRAP_STEPPED]);
}

static void print_prog(const struct bpf_image *image, const struct compiled_prog *prog, FILE *out)
{
	fprintf(out, "program on %s", prog->mechanism->name);
	if (prog->probes.count) {
		const struct probe_name *name = &prog->probes.items[0]->name;

		fprintf(out, " for %s:%s:%s:%s", name->provider, name->module, name->function,
			name->name);
	}
	if (prog->probes.count > 1)
		fprintf(out, " and %zu more", prog->probes.count - 1);
	fputc('\n', out);
	print_traps(prog, out);

	for (size_t at = 0; at < prog->code.count; at++) {
		const struct bpf_insn *instruction = &prog->code.items[at];
		uint8_t class = BPF_CLASS(instruction->code);

		if (function_at(prog, at))
			fprintf(out, "%s:\n", function_at(prog, at));
		fprintf(out, "%6zu: ", at);
		if (class == BPF_ALU || class == BPF_ALU64)
			print_alu(instruction, out);
		else if (class == BPF_JMP || class == BPF_JMP32)
			print_jump(prog, at, out);
		else if (class == BPF_LD)
			print_wide(image, &prog->code.items[at++], out);
		else
			print_access(instruction, out);
		fputc('\n', out);
	}
	fputc('\n', out);
}

void bpf_image_print(const struct bpf_image *image, FILE *out)
{
	vec_for_each(prog, &image->progs)
		print_prog(image, *prog, out);
}
