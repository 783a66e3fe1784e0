#include "unwind/runtime/v8_deopt.h"

enum {
	/* Indices, from that of the inlining positions. */
	EXIT_START = 1,
	FIRST_ENTRY = 4,

	ENTRY_SIZE = 3,
	ENTRY_TRANSLATION = 1,
	ENTRY_PC = 2,
	EXIT_SIZE = 4,

	SAFEPOINT_SIZE_BITS = 3,

	/* The first opcodes: interpreted frames, and then those of built-in functions. */
	INTERPRETED_FRAME_OPCODES = 2,
	JAVASCRIPT_FRAME_OPCODES = 4,
	MOST_OPERANDS = 6,
};

/* An element that is a small integer; -1 if there is none. */
static int64_t element(const struct v8_deopt_data *data, uint64_t index)
{
	struct reader array = data->array;

	reader_seek(&array,
		    (data->instance->description.v8.deopt_inlinings + index) * sizeof(uint64_t));

	int64_t value = reader_signed(&array, sizeof(uint64_t)) >> 32;

	return array.failed ? -1 : value;
}

int64_t v8_undo_deopt(const struct v8_deopt_data *data, int64_t offset)
{
	int64_t first_exit = element(data, EXIT_START);

	if (first_exit <= 0 || offset + 1 < first_exit)
		return offset;
	return element(data, FIRST_ENTRY + (offset + 1 - first_exit) / EXIT_SIZE * ENTRY_SIZE +
				     ENTRY_PC) -
	       1;
}

static unsigned size_field(uint32_t configuration, unsigned which)
{
	return (configuration >> 1 >> SAFEPOINT_SIZE_BITS * which) % (1 << SAFEPOINT_SIZE_BITS);
}

/* The index of a safepoint's entry in the deoptimisation data, or -1. */
static int64_t find_safepoint(struct reader table, uint64_t return_offset, bool *is_near)
{
	reader_bytes(&table, sizeof(uint32_t));

	uint32_t count = reader_unsigned(&table, sizeof(uint32_t));
	uint32_t configuration = reader_unsigned(&table, sizeof(uint64_t));
	unsigned pc_size = size_field(configuration, 1);
	uint64_t near_pc = 0;
	int64_t near = -1;

	for (uint32_t i = 0; i < count && configuration % 2 && !table.failed; i++) {
		uint64_t pc = reader_unsigned(&table, pc_size);
		int64_t index = (int64_t)reader_unsigned(&table, size_field(configuration, 2)) - 1;
		uint64_t exit = reader_unsigned(&table, pc_size) - 1;

		reader_bytes(&table, 1 + size_field(configuration, 0));
		if (index >= 0 && (pc == return_offset || exit == return_offset))
			return index;
		if (index >= 0 && near_pc < return_offset) {
			near_pc = pc;
			near = index;
		}
	}
	*is_near = true;
	return near;
}

struct translation_step {
	unsigned opcode;
	uint64_t operands[MOST_OPERANDS];
};

/* The last opcode repeats an earlier translation's instructions. So does any above it, as often as
 * it is above. */
static struct translation_step read_instruction(const struct runtime_instance *instance,
						struct reader *code)
{
	struct translation_step instruction = { reader_unsigned(code, 1) };
	unsigned count = instance->v8.opcode_count;

	if (instruction.opcode >= count)
		return (struct translation_step){ count - 1, { instruction.opcode - count } };
	for (unsigned i = 0;
	     i < MIN(instance->v8.operand_counts[instruction.opcode], MOST_OPERANDS); i++)
		instruction.operands[i] = reader_uleb128(code);
	return instruction;
}

/* The lowest bit is the sign. */
static int64_t signed_operand(uint64_t operand)
{
	return operand % 2 ? -(int64_t)(operand / 2) : (int64_t)(operand / 2);
}

/* It begins with the distance back to the earlier one, and the counts of all and of JavaScript
 * frames. */
static bool read_translation(const struct runtime_instance *instance, struct reader code,
			     v8_translated_frames *frames)
{
	struct reader earlier = code;
	struct translation_step begin = read_instruction(instance, &code);

	reader_seek(&earlier, earlier.offset - begin.operands[0]);
	read_instruction(instance, &earlier);
	for (uint64_t left = signed_operand(begin.operands[2]), repeats = 0;
	     left && !code.failed;) {
		struct translation_step same = read_instruction(instance, &earlier);
		struct translation_step next = repeats ? same : read_instruction(instance, &code);

		if (!repeats && next.opcode == instance->v8.opcode_count - 1u) {
			repeats = next.operands[0];
			next = same;
		}
		if (repeats && earlier.failed)
			return false;
		repeats -= repeats > 0;
		if (next.opcode < INTERPRETED_FRAME_OPCODES)
			vec_push(frames, { signed_operand(next.operands[0]),
					   signed_operand(next.operands[1]) });
		left -= next.opcode < JAVASCRIPT_FRAME_OPCODES;
	}
	return !code.failed && frames->count;
}

bool v8_translate(const struct v8_deopt_data *data, int64_t offset, v8_translated_frames *frames,
		  bool *is_near)
{
	struct reader code = data->translations;
	int64_t entry = find_safepoint(data->safepoints, offset + 1, is_near);

	if (entry < 0 || !data->instance->v8.opcode_count)
		return false;
	reader_seek(&code, element(data, FIRST_ENTRY + entry * ENTRY_SIZE + ENTRY_TRANSLATION));
	return read_translation(data->instance, code, frames);
}
