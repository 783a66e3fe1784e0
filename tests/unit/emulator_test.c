/* The emulator of uprobes' instructions, against the processor. */
#include "unit.h"

#include <elf.h>
#include <sys/mman.h>

#include "arch/arch.h"
#include "arch/decoder.h"
#include "arch/x86_emulator.h"

enum {
	TRIES = 200000,
	LOAD = 0x8b,
	STORE = 0x89,
	LONGEST = 8,
};

/* The code comes last, so that it shares no page with what it writes. */
struct testbed {
	struct x86_thread thread, caller;
	_Alignas(4096) uint8_t code[4096];
};

static uint8_t *put_relative(uint8_t *at, const void *place)
{
	int32_t distance = (int32_t)((const uint8_t *)place - (at + sizeof(distance)));

	return mempcpy(at, &distance, sizeof(distance));
}

static uint8_t *put_moves(uint8_t *at, uint8_t opcode, const struct x86_thread *thread)
{
	for (unsigned i = 0; i < X86_REGISTERS; i++) {
		at = mempcpy(at, (uint8_t[]){ 0x48 | i / 8 << 2, opcode, i % 8 << 3 | 5 }, 3);
		at = put_relative(at, &thread->registers[i]);
	}
	return at;
}

/* Returns the place for an instruction, which then runs with `thread` as its registers. */
static uint8_t *write_testbed(struct testbed *bed)
{
	uint8_t *at = put_moves(bed->code, STORE, &bed->caller);
	uint8_t *place = put_moves(at, LOAD, &bed->thread);

	at = put_moves(put_moves(place + LONGEST, STORE, &bed->thread), LOAD, &bed->caller);
	*at = 0xc3;
	return place;
}

static uint64_t random_word(void)
{
	return (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ (uint64_t)random();
}

/* Mistakes of width and sign show at the edges. */
static uint64_t random_value(void)
{
	uint64_t edge = UINT64_C(1) << (random() % 2 ? 31 + random() % 2 * 32 : random() % 64);

	return random() % 3 ? (random() % 4 ? edge : 0) + random() % 3 - 1 : random_word();
}

/* Any opcode, mostly with two registers as its operands, and often with a REX prefix. */
static uint64_t random_code(void)
{
	uint64_t code = random_value() << 16 | (uint16_t)random() | (random() % 8 ? 0xc000 : 0);

	if (random() % 1000 == 0)
		return code << 32 | 0xfa1e0ff3;
	return random() % 2 ? code : code << 8 | 0x40 | random() % 16;
}

static void test_it_does_what_the_processor_does(UNUSED void **state)
{
	if (arch_host()->elf_machine != EM_X86_64)
		skip();

	struct testbed *bed = mmap(NULL, sizeof(*bed), PROT_READ | PROT_WRITE | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *place = write_testbed(bed);
	size_t known = 0;

	for (size_t try = 0; try < TRIES; try++) {
		uint64_t code = random_code();
		struct instruction instruction;

		for (size_t i = 0; i < X86_REGISTERS; i++)
			bed->thread.registers[i] = random_value();

		struct x86_thread emulated = bed->thread;

		if (!x86_emulate(&emulated, code, true)) {
			assert_memory_equal(&emulated, &bed->thread, sizeof(emulated));
			continue;
		}
		known++;
		assert_true(
			decoder_for(EM_X86_64)->decode((uint8_t *)&code, LONGEST, 0, &instruction));
		assert_int_equal(emulated.pc, instruction.length);
		memcpy(memset(place, 0x90, LONGEST), &code, instruction.length);
		((void (*)(void))bed->code)();
		assert_memory_equal(emulated.registers, bed->thread.registers,
				    sizeof(emulated.registers));
		assert_int_equal(x86_emulate(&emulated, code, false), !instruction.sets_flags);
	}
	assert_in_range(known, TRIES / 80, TRIES);
	munmap(bed, sizeof(*bed));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_it_does_what_the_processor_does) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
