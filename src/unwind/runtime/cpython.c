/* Recognises CPython 3.9 to 3.14, and finds its offsets. cpython_walk.h steps its frames. */
#include "arch/arch.h"
#include "elf/symbols.h"
#include "unwind/runtime/cpython_code.h"

#define INTERPRETER "_PyEval_EvalFrameDefault"

enum {
	OLDEST_MINOR = 9,
	FIRST_TO_PUBLISH = 13, /* its offsets, in _Py_DebugOffsets at the start of _PyRuntime */
	FREE_THREADED = 16,    /* there */
	TYPE_BASIC_SIZE = 32,  /* in PyTypeObject */
	CODE_SIZE_BEFORE_3_11 = 176,
};

/* From CPython's headers. From 3.13, a number is instead where _Py_DebugOffsets has the offset. */
/* clang-format off */
static const struct cpython_layout layouts[] = {
	/* runtime    minor  interpreter  thread          cframe  frame               code                      */
	{ 32, 0,      9,     0,  8,       8,   176, 24,   0, 0,   24,  32,  104, 0,   112, 104, 120, 40,  0,   0,   48, 72 },
	{ 32, 0,      10,    0,  8,       8,   176, 24,   0, 0,   24,  32,  96,  0,   112, 104, 120, 40,  0,   0,   48, 72 },
	{ 40, 0,      11,    0,  16,      8,   152, 56,   8, 16,  48,  32,  56,  68,  128, 112, 136, 72,  168, 184, 48, 72 },
	{ 40, 0,      12,    0,  72,      8,   136, 56,   0, 8,   8,   0,   56,  70,  128, 112, 136, 68,  176, 192, 40, 56 },
	{ 40, 0,      13,    64, 72,      168, 192, 184,  0, 0,   232, 240, 248, 264, 296, 280, 304, 312, 0,   344, 40, 56 },
	{ 40, 0,      14,    64, 72,      192, 216, 208,  0, 0,   256, 264, 272, 288, 336, 320, 344, 352, 0,   384, 40, 56 },
};
/* clang-format on */

static uint64_t initial_word(const struct elf_file *file, uint64_t address)
{
	return runtime_variable(file, address, sizeof(uint64_t));
}

/* Py_Version came with 3.11. Each earlier version is told by a function that it was first to have.
 */
static unsigned minor_version(struct elf_file *file)
{
	const struct symbol_table *symbols = elf_file_symbols(file);
	const struct symbol *version = symbol_named(symbols, "Py_Version");
	uint32_t hex = version ? initial_word(file, version->address) : 0;

	if (version)
		return hex >> 24 == 3 ? hex >> 16 & UINT8_MAX : 0;
	if (symbol_named(symbols, "Py_NewRef"))
		return 10;
	return symbol_named(symbols, "PyFrame_GetBack") ? 9 : 0;
}

/* Returns why the offsets cannot be used, or NULL. */
static const char *read_published(const struct elf_file *file, uint64_t runtime,
				  struct cpython_layout *layout)
{
	uint16_t *const published[] = {
		&layout->next_interpreter,
		&layout->first_thread,
		&layout->next_thread,
		&layout->thread_id,
		&layout->innermost,
		&layout->previous,
		&layout->code,
		&layout->position,
		&layout->entry_mark,
		&layout->name,
		&layout->path,
		&layout->lines,
		&layout->first_line,
		&layout->instructions,
	};
	uint64_t cookie = initial_word(file, runtime);

	if (memcmp(&cookie, "xdebugpy", sizeof(cookie)))
		return "it does not publish its offsets";
	if (initial_word(file, runtime + FREE_THREADED))
		return "it is a free-threaded build";
	layout->interpreters = initial_word(file, runtime + layout->interpreters);
	for (size_t i = 0; i < ARRAY_SIZE(published); i++)
		*published[i] = initial_word(file, runtime + *published[i]);

	/* Only co_extra lies between them. */
	layout->first_traceable = layout->instructions - 2 * sizeof(uint64_t);
	return NULL;
}

static const char *find_layout(struct elf_file *file, uint64_t code_type,
			       struct cpython_layout *layout)
{
	const struct symbol *runtime = symbol_named(elf_file_symbols(file), "_PyRuntime");

	if (file->address_size != sizeof(uint64_t) || !arch_host()->thread_pointers[0])
		return "Dowse reads only its 64-bit builds for x86 and Arm";

	unsigned index = minor_version(file) - OLDEST_MINOR;

	if (!runtime || index >= ARRAY_SIZE(layouts))
		return "Dowse knows only the versions from 3.9 to 3.14";
	*layout = layouts[index];

	const char *shortfall = layout->minor >= FIRST_TO_PUBLISH
					? read_published(file, runtime->address, layout)
					: NULL;

	layout->interpreters += runtime->address;
	layout->code_type = code_type;
	if (!shortfall && initial_word(file, code_type + TYPE_BASIC_SIZE) !=
				  (uint64_t)(layout->instructions ?: CODE_SIZE_BEFORE_3_11))
		return "its objects are not laid out as in a usual build";
	return shortfall;
}

static bool recognize(struct elf_file *file, struct runtime_instance *instance)
{
	const struct symbol_table *symbols = elf_file_symbols(file);
	const struct symbol *code_type = symbol_named(symbols, "PyCode_Type");
	struct cpython_layout *layout = &instance->description.cpython;

	/* A program that links to libpython may have a copy of the variable, but no function. */
	if (!code_type || !symbol_named(symbols, "PyEval_EvalFrameEx"))
		return false;
	instance->description.kind = RUNTIME_CPYTHON;
	instance->shortfall = find_layout(file, code_type->address, layout);
	instance->placement = layout->entry_mark ? PLACE_BY_ADDRESS : PLACE_BY_CALLS;
	instance->interpreter = INTERPRETER;
	return true;
}

const struct runtime cpython_runtime = { "python", recognize, cpython_read_code,
					 cpython_name_frame };
