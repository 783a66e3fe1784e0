/*
 * A program that serves several probes finds the one that fired in a table, by cookie or by system
 * call number. A row has the probe's ID, the names that the script reads, and a flag for each
 * clause that only some of the probes run.
 */
#include "abi/tail_call.h"
#include "arch/arch.h"
#include "compile/lower/lower.h"

enum {
	NAME_PARTS = 4,
	MOST_NUMBERS_TO_COMPARE = 4,
};

/* A program that resumes another's firings needs that program's table. */
static const struct compiled_prog *table_owner(const struct lowering *lowering)
{
	return lowering->prog->resumes ?: lowering->prog;
}

static bool selects_syscall(const struct lowering *lowering)
{
	enum probe_selector selector = table_owner(lowering)->mechanism->selector;

	return selector == SELECT_SYSCALL_ENTRY || selector == SELECT_SYSCALL_RETURN;
}

static bool runs_clause(const struct lowering *lowering, const struct probe *probe,
			const struct clause *clause)
{
	clause_list clauses = clauses_of(lowering->image, probe->id);

	vec_for_each(each, &clauses) {
		if (*each == clause)
			return true;
	}
	return false;
}

static void plan_columns(struct lowering *lowering)
{
	const struct compiled_prog *prog = table_owner(lowering);
	struct probe_table *table = &lowering->table;
	uint32_t size = sizeof(uint32_t);

	for (size_t i = 0; shares_one_program(prog->mechanism) && i < prog->clauses.count; i++) {
		vec_for_each(probe, &prog->probes) {
			if (!runs_clause(lowering, *probe, prog->clauses.items[i])) {
				table->flags[i] = size++;
				break;
			}
		}
	}
	for (size_t part = 0; part < NAME_PARTS && !lowering->origin.probe; part++) {
		size_t longest = 0;

		if (!lowering->usage.builtins[BUILTIN_PROBEPROV + part])
			continue;
		vec_for_each(probe, &prog->probes)
			longest = MAX(longest,
				      strlen(probe_name_part(*probe, BUILTIN_PROBEPROV + part)));
		table->names[part] = align_up(size, WORD);
		table->name_sizes[part] = MIN(longest, lowering->image->options->strsize) + 1;
		size = table->names[part] + table->name_sizes[part];
	}
	table->row_size = align_up(size, WORD);
}

static void fill_row(const struct lowering *lowering, char *row, const struct probe *probe)
{
	const struct probe_table *table = &lowering->table;
	const clause_list *all = &lowering->prog->clauses;
	clause_list own = clauses_of(lowering->image, probe->id);

	memcpy(row, &probe->id, sizeof(probe->id));
	for (size_t i = 0, next = 0; i < all->count && next < own.count; i++) {
		if (all->items[i] != own.items[next])
			continue;
		next++;
		if (table->flags[i])
			row[table->flags[i]] = true;
	}
	for (size_t part = 0; part < NAME_PARTS; part++) {
		const char *name = probe_name_part(probe, BUILTIN_PROBEPROV + part);

		if (table->names[part])
			memcpy(row + table->names[part], name,
			       strnlen(name, table->name_sizes[part] - 1));
	}
}

void build_probe_table(struct lowering *lowering)
{
	const struct compiled_prog *prog = table_owner(lowering);
	struct probe_table *table = &lowering->table;
	bool by_number = selects_syscall(lowering);

	table->flags = arena_array(lowering->arena, prog->clauses.count, sizeof(*table->flags));
	if (!prog->probes.count || (lowering->origin.probe && !by_number))
		return;
	plan_columns(lowering);
	table->rows = by_number ? 2 * SYSCALL_COMPAT_BASE : prog->probes.count;

	char *rows = arena_array(&lowering->image->arena, table->rows, table->row_size);

	for (size_t i = 0; i < prog->sites.count; i++) {
		const struct site *site = prog->sites.items[i];
		uint32_t row = by_number ? site->number : (uint32_t)prog->cookies.items[i];

		fill_row(lowering, rows + (size_t)row * table->row_size, site->probe);
	}
	table->map = add_map(lowering->image,
			     (struct map_spec){ "probes", BPF_MAP_TYPE_ARRAY, sizeof(int),
						table->rows * table->row_size, 1, BPF_F_RDONLY_PROG,
						rows });
}

static struct ir_value row_at(struct lowering *lowering, struct ir_value offset)
{
	const struct probe_table *table = &lowering->table;

	return ir_index(lowering->ir, (struct ir_value){ VALUE_MAP_DATA, table->map }, offset,
			(table->rows - 1) * table->row_size);
}

static struct ir_value current_row(struct lowering *lowering)
{
	return row_at(lowering, ir_load(lowering->ir, lowering->table.row, WORD));
}

static struct ir_value syscall_number(struct lowering *lowering, label unwanted)
{
	struct ir_function *ir = lowering->ir;

	/* As the kernel does, this ignores the upper half. */
	if (lowering->prog->mechanism->selector == SELECT_SYSCALL_ENTRY)
		return ir_extend(ir, ir_load(ir, displaced(context(lowering), WORD), WORD), 4,
				 false);

	struct ir_value saved = displaced(user_registers(lowering), arch_host()->syscall_number);
	unsigned size = arch_host()->syscall_number_size;
	struct ir_value number = ir_extend(ir, ir_load(ir, saved, size), size, true);

	/* sigreturn erases its number: it goes back to where the signal came, not to its caller. */
	ir_branch(ir, BPF_JEQ, number, constant(-1), unwanted);
	return number;
}

/* Every system call on the machine comes through here, so turn most away at once if we can. */
static void pass_only_traced_numbers(struct lowering *lowering, struct ir_value number,
				     label unwanted)
{
	struct ir_function *ir = lowering->ir;
	label traced = ir_label(ir);

	vec_for_each(site, &lowering->prog->sites)
		ir_branch(ir, BPF_JEQ, number, constant((*site)->number % SYSCALL_COMPAT_BASE),
			  traced);
	ir_jump(ir, unwanted);
	ir_place(ir, traced);
}

static struct ir_value select_syscall(struct lowering *lowering, label unwanted)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value number = syscall_number(lowering, unwanted), row = ir_variable(ir);
	label in_range = ir_label(ir), native = ir_label(ir);

	if (lowering->prog->sites.count <= MOST_NUMBERS_TO_COMPARE)
		pass_only_traced_numbers(lowering, number, unwanted);
	ir_move(ir, row, number);
	ir_branch(ir, BPF_JLE, row, constant(SYSCALL_OTHER), in_range);
	ir_move(ir, row, constant(SYSCALL_OTHER));
	ir_place(ir, in_range);
	ir_branch(ir, BPF_JEQ, in_compat_syscall(lowering), constant(0), native);
	ir_move(ir, row, ir_alu(ir, BPF_ADD, row, constant(SYSCALL_COMPAT_BASE)));
	ir_place(ir, native);

	struct ir_value offset = hide_from_verifier(
		lowering, ir_alu(ir, BPF_MUL, row, constant(lowering->table.row_size)));

	ir_branch(ir, BPF_JEQ, ir_load(ir, row_at(lowering, offset), sizeof(uint32_t)), constant(0),
		  unwanted);
	return offset;
}

struct ir_value site_cookie(struct lowering *lowering)
{
	if (lowering->tail_call.kind)
		return ir_load(lowering->ir,
			       displaced(lowering->tail_call, offsetof(struct tail_call, cookie)),
			       WORD);
	return ir_helper(lowering->ir, BPF_FUNC_get_attach_cookie, context(lowering));
}

struct ir_value select_probe(struct lowering *lowering, label unwanted)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value offset = { 0 };

	if (selects_syscall(lowering))
		offset = select_syscall(lowering, unwanted);
	else if (!lowering->origin.probe)
		offset = ir_alu(ir, BPF_MUL, ir_extend(ir, site_cookie(lowering), 4, false),
				constant(lowering->table.row_size));
	return lowering->origin.probe ? (struct ir_value){ 0 } : offset;
}

void skip_unless_enabled(struct lowering *lowering, size_t clause_index, label skip)
{
	uint32_t column = lowering->table.flags[clause_index];

	if (column)
		ir_branch(lowering->ir, BPF_JEQ,
			  ir_load(lowering->ir, displaced(current_row(lowering), column), 1),
			  constant(0), skip);
}

/* The flags of neighbouring clauses are neighbouring bytes, so they are tested a word at a time. */
void skip_unless_any_enabled(struct lowering *lowering, size_t first, size_t end, label skip)
{
	struct ir_function *ir = lowering->ir;
	const uint32_t *columns = lowering->table.flags;
	struct ir_value any = constant(0);

	for (size_t i = first; i < end; i++) {
		if (!columns[i])
			return;
	}
	for (size_t i = first; i < end;) {
		uint32_t word = columns[i] / WORD * WORD;
		uint64_t mask = 0;

		for (; i < end && columns[i] < word + WORD; i++)
			((uint8_t *)&mask)[columns[i] - word] = true;

		struct ir_value flags = ir_load(ir, displaced(current_row(lowering), word), WORD);

		any = ir_alu(ir, BPF_OR, any, ir_alu(ir, BPF_AND, flags, constant(mask)));
	}
	ir_branch(ir, BPF_JEQ, any, constant(0), skip);
}

struct ir_value site_probe_id(struct lowering *lowering)
{
	if (lowering->prog->probes.count == 1)
		return constant(lowering->prog->probes.items[0]->id);
	return ir_load(lowering->ir, current_row(lowering), sizeof(uint32_t));
}

struct ir_value probe_id(struct lowering *lowering)
{
	return lowering->origin.probe ? constant(lowering->origin.probe->id)
				      : site_probe_id(lowering);
}

void probe_name_into(struct lowering *lowering, enum builtin part, struct ir_value to,
		     uint32_t size)
{
	const struct probe_table *table = &lowering->table;
	uint32_t width = table->name_sizes[part - BUILTIN_PROBEPROV];
	uint32_t copied = MIN(width, size) - 1;
	uint32_t whole_words = copied / WORD * WORD;

	zero_bytes(lowering, displaced(to, whole_words), size - whole_words);
	copy_bytes(lowering, to,
		   displaced(current_row(lowering), table->names[part - BUILTIN_PROBEPROV]),
		   copied);
}
