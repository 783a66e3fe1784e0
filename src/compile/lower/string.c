/* Making, copying and comparing strings. The commonest go straight to their key or record. */
#include "compile/lower/lower.h"
#include "probe/attach/comm_offset.h"

enum {
	LONGEST_INLINE_COMPARISON = 48
};

static bool is_builtin(const struct expr *expr, enum builtin builtin)
{
	return expr->kind == EXPR_BUILTIN && expr->builtin == builtin;
}

bool is_written_in_place(const struct expr *string)
{
	if (string->type->kind != TYPE_STRING)
		return false;
	if (string->kind == EXPR_CONVERT)
		return string->operands.items[0]->type->kind != TYPE_STRING;
	return string->kind == EXPR_STRING || is_probe_name(string) ||
	       is_builtin(string, BUILTIN_EXECNAME) ||
	       (is_builtin(string, BUILTIN_COPYINSTR) && string->operands.count == 1);
}

static struct ir_value not_null(struct lowering *lowering, struct ir_value string)
{
	if (string.kind == VALUE_REGISTER || ir_is_constant(string))
		fault_if(lowering, BPF_JEQ, string, constant(0), FAULT_BAD_ADDRESS, constant(0));
	return string;
}

struct ir_value lower_string_operand(struct lowering *lowering, const struct expr *call,
				     size_t index)
{
	return not_null(lowering, lower_operand(lowering, call, index));
}

struct ir_value string_address(struct lowering *lowering, struct ir_value string)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value offset = offset_of(lowering, string), address = ir_variable(ir);
	label is_null = ir_label(ir);

	ir_move(ir, address, constant(0));
	ir_branch(ir, BPF_JEQ, offset, constant(0), is_null);
	ir_move(ir, address, kernel_address(lowering, offset));
	ir_place(ir, is_null);
	return hide_from_verifier(lowering, address);
}

/* The word at `offset` in a text that is cut to `length` and followed by zeros. */
static int64_t word_of(const char *text, size_t length, size_t offset)
{
	int64_t word = 0;

	if (offset < length)
		memcpy(&word, text + offset, MIN(length - offset, WORD));
	return word;
}

/* Every place for a string is a whole number of words. */
static void literal_into(struct lowering *lowering, const char *text, struct ir_value to,
			 uint32_t size, bool padded)
{
	size_t length = strnlen(text, MIN(size - 1, lowering->image->options->strsize));
	uint32_t done = 0;

	for (; done <= length; done += WORD)
		ir_store(lowering->ir, displaced(to, done), WORD,
			 constant(word_of(text, length, done)));
	if (padded && done < size)
		zero_bytes(lowering, displaced(to, done), size - done);
}

static void converted_into(struct lowering *lowering, const struct expr *source, struct ir_value to,
			   uint32_t size)
{
	if (source->type->kind != TYPE_ARRAY) {
		read_foreign_string(lowering, to, size, lower_value(lowering, source),
				    source->type->space);
		return;
	}

	struct lvalue array = lower_lvalue(lowering, source);

	/* The array need not hold a NUL. */
	if (source->type->size)
		size = MIN(size, source->type->size + 1);
	read_foreign_string(lowering, to, size, address_of(lowering, &array), array.space);
}

/* A mask of the bytes before a little-endian word's first NUL. Its top bit is set if it has none.
 */
static struct ir_value before_nul(struct ir_function *ir, struct ir_value word)
{
	const int64_t ones = 0x0101010101010101;
	struct ir_value nuls = ir_alu(ir, BPF_AND, ir_alu(ir, BPF_SUB, word, constant(ones)),
				      ir_alu(ir, BPF_XOR, word, constant(-1)));

	nuls = ir_alu(ir, BPF_AND, nuls, constant((uint64_t)ones << 7));
	return ir_alu(ir, BPF_AND, ir_alu(ir, BPF_SUB, nuls, constant(1)),
		      ir_alu(ir, BPF_XOR, nuls, constant(-1)));
}

/*
 * Two loads take a fraction of the time of bpf_get_current_comm(). While a task is being renamed,
 * some of its old name may follow the NUL.
 */
static bool load_execname(struct lowering *lowering, struct ir_value to, uint32_t size)
{
	struct ir_function *ir = lowering->ir;
	bool fits = BYTE_ORDER == LITTLE_ENDIAN && size >= TASK_COMM_LEN && to.number % WORD == 0;
	uint32_t offset = fits ? comm_offset(lowering->image->catalog) : 0;

	if (!offset || offset % WORD)
		return false;

	struct ir_value comm = displaced(current_task(lowering), offset);
	struct ir_value head = ir_load(ir, comm, WORD);
	struct ir_value tail = ir_alu(ir, BPF_AND, ir_load(ir, displaced(comm, WORD), WORD),
				      constant(UINT64_MAX >> 8));
	struct ir_value kept = before_nul(ir, head);
	struct ir_value goes_on = ir_alu(ir, BPF_RSH, kept, constant(63));

	ir_store(ir, to, WORD, ir_alu(ir, BPF_AND, head, kept));
	tail = ir_alu(ir, BPF_MUL, tail, goes_on);
	ir_store(ir, displaced(to, WORD), WORD, ir_alu(ir, BPF_AND, tail, before_nul(ir, tail)));
	return true;
}

void string_into(struct lowering *lowering, const struct expr *string, struct ir_value to,
		 uint32_t size, bool padded)
{
	const struct probe *probe = lowering->origin.probe;
	uint32_t limit = MIN(size, string->type->size);

	padded |= to.kind == VALUE_STACK; /* where the verifier wants every byte set */
	if (string->kind == EXPR_STRING || (is_probe_name(string) && probe)) {
		literal_into(lowering,
			     string->kind == EXPR_STRING ? string->string
							 : probe_name_part(probe, string->builtin),
			     to, size, padded);
		return;
	}
	if (is_probe_name(string)) {
		probe_name_into(lowering, string->builtin, to, size);
		return;
	}

	if (padded)
		zero_bytes(lowering, to, size);
	if (is_builtin(string, BUILTIN_EXECNAME)) {
		if (!load_execname(lowering, to, limit))
			ir_helper(lowering->ir, BPF_FUNC_get_current_comm, to, constant(limit));
	} else if (!is_written_in_place(string)) {
		struct ir_value from =
			pointer_to(lowering, not_null(lowering, lower_value(lowering, string)), 1);

		ir_helper(lowering->ir, BPF_FUNC_probe_read_kernel_str, to, constant(limit), from);
	} else if (string->kind == EXPR_CONVERT) {
		converted_into(lowering, string->operands.items[0], to, limit);
	} else {
		read_foreign_string(lowering, to, limit, lower_operand(lowering, string, 0),
				    SPACE_USER);
	}
}

/* execname == "sshd", without a frame or a call. Gives 0 if they are equal. */
static struct ir_value compare_with_literal(struct lowering *lowering, const struct expr *string,
					    const char *text, size_t length)
{
	struct ir_function *ir = lowering->ir;
	uint32_t size = align_up(length + 2, WORD); /* a longer string must not be cut to match */
	struct ir_value copy = local(lowering, size), difference = constant(0);

	string_into(lowering, string, copy, size, true);
	for (uint32_t done = 0; done < size; done += WORD) {
		struct ir_value word = ir_load(ir, displaced(copy, done), WORD);

		difference =
			ir_alu(ir, BPF_OR, difference,
			       ir_alu(ir, BPF_XOR, word, constant(word_of(text, length, done))));
	}
	return difference;
}

struct ir_value compare_strings(struct lowering *lowering, const struct expr *left,
				const struct expr *right, bool equality)
{
	if (equality && left->kind == EXPR_STRING && right->kind != EXPR_STRING)
		return compare_strings(lowering, right, left, equality);
	if (equality && right->kind == EXPR_STRING && is_written_in_place(left)) {
		size_t length = strnlen(right->string, lowering->image->options->strsize);

		if (length <= LONGEST_INLINE_COMPARISON)
			return compare_with_literal(lowering, left, right->string, length);
	}

	struct ir_value first = offset_of(lowering, lower_before(lowering, left, right));

	if (right->kind == EXPR_INTEGER) /* NULL */
		return first;
	if (equality && right->kind == EXPR_STRING && !*right->string)
		return ir_call(lowering->ir, "string_has_text", first);
	return ir_call(lowering->ir, "string_compare", first,
		       offset_of(lowering, lower_value(lowering, right)));
}
