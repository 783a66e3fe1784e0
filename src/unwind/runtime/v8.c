/* Recognises the V8 of Node.js 18 to 26, and finds its offsets. v8_walk.h steps its frames. */
#include "elf/data_search.h"
#include "unwind/runtime/v8_code.h"

#define PUBLISHED "v8dbg_"
#define VERSION(major, minor) ((major)*100 + (minor))
#define FIRST_WITH_MAGLEV VERSION(13, 6) /* in a usual build of Node.js */

/* What V8 does not publish, or not in every version. */
/* clang-format off */
static const struct v8_release {
	unsigned version;
	struct v8_layout layout;
} releases[] = {
	{ VERSION(10, 2), { .shared_name = 16, .shared_script = 32, .bytecode_positions = 32,
			    .code_data = 16, .code_positions = 24, .stream_start = 128,
			    .deopt_literals = 2, .deopt_id = 5, .deopt_function = 6, .deopt_inlinings = 7 } },
	{ VERSION(11, 3), { .shared_name = 16, .shared_script = 32, .bytecode_positions = 32,
			    .code_data = 16, .code_positions = 24, .code_flags = 48, .code_size = 56 } },
	{ VERSION(12, 4), { .shared_name = 16, .bytecode_positions = 24, .code_data = 8, .code_positions = 16 } },
	{ VERSION(13, 6), { .shared_name = 24, .bytecode_positions = 24, .code_data = 8, .code_positions = 16,
			    .wraps_function = true } },
	{ VERSION(14, 1), { .shared_name = 24, .bytecode_positions = 24, .code_data = 8, .code_positions = 16,
			    .wraps_function = true, .packs_flags = true } },
	{ VERSION(14, 6), { .shared_name = 24, .bytecode_positions = 24, .code_data = 8, .code_positions = 16,
			    .wraps_function = true, .packs_flags = true } },
};
/* clang-format on */

#define AT(member) offsetof(struct v8_layout, member)

/* Each is the name of a variable, for a member that the release has left 0. */
static const struct v8_published {
	size_t at;
	const char *name;
} published[] = {
	{ AT(shared_type), "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE" },
	{ AT(script_type), "type_Script__SCRIPT_TYPE" },
	{ AT(scope_type), "type_ScopeInfo__SCOPE_INFO_TYPE" },
	{ AT(bytecode_type), "type_BytecodeArray__BYTECODE_ARRAY_TYPE" },
	{ AT(code_type), "type_Code__CODE_TYPE" },
	{ AT(stream_type), "type_InstructionStream__INSTRUCTION_STREAM_TYPE" },
	{ AT(stream_type), "type_Code__CODE_TYPE" },
	{ AT(baseline_kind), "CodeKindBaseline" },
	{ AT(function_shared), "class_JSFunction__shared__SharedFunctionInfo" },
	{ AT(shared_script), "class_SharedFunctionInfo__script__Tagged_HeapObject_" },
	{ AT(shared_flags), "class_SharedFunctionInfo__flags__int" },
	{ AT(scope_locals), "scopeinfo_idx_first_vars" },
	{ AT(bytecode_start), "class_BytecodeArray__data__uintptr_t" },
	{ AT(code_flags), "class_Code__flags__uint32_t" },
	{ AT(code_size), "class_Code__instruction_size__int" },
	{ AT(stream_start), "class_InstructionStream__instruction_start__uintptr_t" },
	{ AT(deopt_literals), "DeoptimizationDataLiteralArrayIndex" },
	{ AT(deopt_id), "DeoptimizationDataOptimizationIdIndex" },
	{ AT(deopt_function), "DeoptimizationDataSharedFunctionInfoIndex" },
	{ AT(deopt_function), "DeoptimizationDataWrappedSharedFunctionInfoIndex" },
	{ AT(deopt_inlinings), "DeoptimizationDataInliningPositionsIndex" },
};

static unsigned int_named(struct elf_file *file, const char *name)
{
	return runtime_variable(file, runtime_symbol(file, name), sizeof(int));
}

static uint16_t *member_for(struct v8_layout *layout, const struct v8_published *row)
{
	return (uint16_t *)((char *)layout + row->at);
}

static bool read_published(struct elf_file *file, struct v8_layout *layout)
{
	const struct v8_published *end = published + ARRAY_SIZE(published);

	for (const struct v8_published *row = published; row < end; row++) {
		AUTO_FREE char *name = xasprintf(PUBLISHED "%s", row->name);

		*member_for(layout, row) = *member_for(layout, row) ?: int_named(file, name);
	}
	for (const struct v8_published *row = published; row < end; row++) {
		if (!*member_for(layout, row))
			return false;
	}
	layout->scope_locals = (layout->scope_locals + 1) * sizeof(uint64_t); /* it was an index */
	return true;
}

/*
 * Bytecodes::kBytecodeSizes has no symbol in some builds. Each of its three rows starts with four
 * prefixes and then the breakpoints for no operand, one, and so on.
 */
static void find_bytecode_sizes(struct elf_file *file, struct runtime_instance *instance)
{
	static const uint8_t narrow[] = { 1, 1, 1, 1, 1, 2, 3, 4, 5 },
			     wide[] = { 1, 1, 1, 1, 1, 3, 5, 7, 9 };
	struct data_matches tables = elf_file_find_bytes(file, narrow, sizeof(narrow));
	uint8_t bytes[sizeof(instance->v8.bytecode_sizes)];
	uint64_t offset;

	for (size_t i = 0; i < tables.count; i++) {
		memset(bytes, 0, sizeof(bytes));
		if (elf_file_offset_of(file, tables.items[i], &offset))
			error_free(elf_file_copy(file, offset, bytes, sizeof(bytes)));

		const uint8_t *second =
			memmem(bytes, sizeof(*instance->v8.bytecode_sizes), wide, sizeof(wide));

		for (size_t row = 0; second && row < ARRAY_SIZE(instance->v8.bytecode_sizes); row++)
			memcpy(instance->v8.bytecode_sizes[row], bytes + row * (second - bytes),
			       second - bytes);
	}
}

/* TranslationOpcodeOperandCount()'s table starts with the frames, and ends with a 2 and a 1. */
static void find_operand_counts(struct elf_file *file, struct runtime_instance *instance)
{
	static const int32_t frames[] = { 6, 4, 3, 3, 2, 1 };
	struct data_matches tables = elf_file_find_bytes(file, frames, sizeof(frames));
	uint8_t *counts = instance->v8.operand_counts;

	for (size_t i = 0; tables.count && i < sizeof(instance->v8.operand_counts); i++) {
		counts[i] = runtime_variable(file, tables.items[0] + i * sizeof(*frames),
					     sizeof(*frames));
		if (i > ARRAY_SIZE(frames) && counts[i - 1] == 2 && counts[i] == 1) {
			instance->v8.opcode_count = i + 1;
			return;
		}
	}
}

/* Returns why the frames cannot be read, or NULL. */
static const char *find_layout(struct elf_file *file, struct runtime_instance *instance)
{
	unsigned version = VERSION(int_named(file, "_ZN2v88internal7Version6major_E"),
				   int_named(file, "_ZN2v88internal7Version6minor_E"));

	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		if (releases[i].version != version)
			continue;
		instance->description.v8 = releases[i].layout;
		if (int_named(file, PUBLISHED "TaggedSize") != sizeof(uint64_t))
			return "it is a build that compresses pointers";
		if (!read_published(file, &instance->description.v8))
			return "it does not publish its offsets as a usual build does";
		find_bytecode_sizes(file, instance);
		if (version >= FIRST_WITH_MAGLEV)
			find_operand_counts(file, instance);
		return NULL;
	}
	return "Dowse knows only the versions 18, 20, 22, 24, 25 and 26";
}

static bool recognize(struct elf_file *file, struct runtime_instance *instance)
{
	if (!runtime_symbol(file, PUBLISHED "HeapObjectTag"))
		return false;
	instance->description.kind = RUNTIME_V8;
	instance->shortfall = runtime_require_x86_64(file) ?: find_layout(file, instance);
	return true;
}

const struct runtime v8_runtime = { "node", recognize, v8_read_code, v8_name_frame };
