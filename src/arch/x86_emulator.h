/*
 * Carries out the x86-64 instructions that functions most often begin and end with, so that the
 * kernel need not single-step them. This text is compiled into BPF, and into Dowse.
 *
 * None of them touches memory but `ret`, which reads its own thread's stack: a helper's copy would
 * not be atomic, as a load is. A program may not write the flags, so arithmetic is only for where
 * nothing reads them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define EMULATOR_INLINE static inline __attribute__((always_inline, unused))

enum {
	X86_REGISTERS = 16
};

struct x86_thread {
	uint64_t registers[X86_REGISTERS]; /* by their numbers in an instruction */
	uint64_t pc;
};

/* The first three are as opcodes number them. */
enum x86_operation {
	X86_ADD = 0,
	X86_SUBTRACT = 5,
	X86_XOR = 6,
	X86_MOVE = 8,
	X86_UNKNOWN,
};

/* to = to OPERATION operand */
struct x86_step {
	uint64_t operation, to, operand;
	uint64_t unused_bits; /* 32 for an operation on the low half, else 0 */
	uint64_t length;
};

/* `code` is an instruction's first eight bytes, as a little-endian word. */
EMULATOR_INLINE bool x86_is_return(uint64_t code)
{
	return (uint8_t)code == 0xc3 || (uint16_t)code == 0xc3f3;
}

EMULATOR_INLINE uint64_t x86_arithmetic(uint64_t number)
{
	return number == X86_ADD || number == X86_SUBTRACT || number == X86_XOR ? number
										: X86_UNKNOWN;
}

/* `code` starts at an opcode whose ModRM byte names two registers. */
EMULATOR_INLINE void x86_decode_registers(const struct x86_thread *thread, uint64_t code,
					  uint64_t rex, struct x86_step *step)
{
	uint64_t opcode = (uint8_t)code, extension = code >> 11 & 7;
	uint64_t rm = (code >> 8 & 7) | (rex & 1) << 3, reg = extension | (rex & 4) << 1;

	step->to = opcode == 0x8b ? reg : rm;
	step->operand = thread->registers[(opcode == 0x8b ? rm : reg) % X86_REGISTERS];
	step->length += opcode == 0x81 || opcode == 0xc7 ? 6 : opcode == 0x83 ? 3 : 2;
	if (opcode == 0x81 || opcode == 0x83 || opcode == 0xc7)
		step->operand = opcode == 0x83 ? (int8_t)(code >> 16) : (int32_t)(code >> 16);
	if (opcode == 0x89 || opcode == 0x8b || (opcode == 0xc7 && !extension))
		step->operation = X86_MOVE;
	else if (opcode == 0x81 || opcode == 0x83)
		step->operation = x86_arithmetic(extension);
	else if (opcode % 8 == 1)
		step->operation = x86_arithmetic(opcode / 8);
}

EMULATOR_INLINE struct x86_step x86_decode_step(const struct x86_thread *thread, uint64_t code)
{
	uint64_t rex = (code & 0xf0) == 0x40 ? (uint8_t)code : 0;
	struct x86_step step = { X86_UNKNOWN, 0, 0, rex & 8 ? 0 : 32, rex != 0 };

	if ((uint32_t)code == 0xfa1e0ff3) /* endbr64, which Linux does not enforce in programs */
		return (struct x86_step){ X86_MOVE, 0, thread->registers[0], 0, 4 };
	code >>= 8 * step.length;
	if ((code & 0xf8) == 0xb8 && step.unused_bits)
		return (struct x86_step){ X86_MOVE, (code & 7) | (rex & 1) << 3, code >> 8, 32,
					  step.length + 5 };
	if ((code >> 8 & 0xc0) == 0xc0)
		x86_decode_registers(thread, code, rex, &step);
	return step;
}

/* For all but `ret`. False, with nothing changed, if the processor must do it. */
EMULATOR_INLINE bool x86_emulate(struct x86_thread *thread, uint64_t code, bool are_flags_dead)
{
	struct x86_step step = x86_decode_step(thread, code);
	uint64_t *to = &thread->registers[step.to % X86_REGISTERS], result = step.operand;

	if (step.operation == X86_UNKNOWN || (step.operation != X86_MOVE && !are_flags_dead))
		return false;
	if (step.operation == X86_ADD)
		result += *to;
	else if (step.operation == X86_SUBTRACT)
		result = *to - result;
	else if (step.operation == X86_XOR)
		result ^= *to;
	*to = result << step.unused_bits >> step.unused_bits;
	thread->pc += step.length;
	return true;
}
