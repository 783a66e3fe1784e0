#include "arch/capstone.h"

#include <capstone.h>
#include <dlfcn.h>
#include <elf.h>

#define QUOTED(token) #token
#define LIBRARY_NAME(version) "libcapstone.so." QUOTED(version)
#define FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void print_bytes(const uint8_t *bytes, size_t size, struct text *text)
{
	text_puts(text, ".byte");
	for (size_t i = 0; i < size; i++)
		text_printf(text, "%s0x%02x", i ? ", " : " ", bytes[i]);
}

static void print_known(const cs_insn *known, const char *target, struct text *text)
{
	const char *operands = known->op_str, *last = strrchr(operands, ' ');

	text_printf(text, "%s%s", known->mnemonic, *operands ? " " : "");
	if (target)
		text_append(text, operands, last ? last + 1 - operands : 0);
	text_puts(text, target ?: operands);
}

void capstone_print(unsigned machine, const uint8_t *bytes, size_t size, uint64_t address,
		    const char *target, struct text *text)
{
	/* It is never closed, so only the first call pays for loading it. */
	void *library = dlopen(LIBRARY_NAME(CS_API_MAJOR), RTLD_LAZY);
	cs_insn *known = NULL;
	csh handle;

	if (!library || FUNCTION(library, cs_open)(
				machine == EM_S390 ? CS_ARCH_SYSZ : CS_ARCH_ARM64,
				machine == EM_S390 ? CS_MODE_BIG_ENDIAN : CS_MODE_ARM, &handle)) {
		print_bytes(bytes, size, text);
		return;
	}

	size_t count = FUNCTION(library, cs_disasm)(handle, bytes, size, address, 1, &known);

	if (count && known->size == size)
		print_known(known, target, text);
	else
		print_bytes(bytes, size, text);
	FUNCTION(library, cs_free)(known, count);
	FUNCTION(library, cs_close)(&handle);
}
