#include "command/inspect/describe.h"

#include <inttypes.h>
#include <stdio.h>

#include "output/escape.h"

void describe_position(struct text *out, const struct source_frame *frame)
{
	text_printf(out, "%s:%u", basename(frame->path ?: "?"), frame->line);
}

static void name_target(struct text *out, const struct insn_ref *insn)
{
	uint64_t target = insn->node->instruction.target;
	const struct cfg_node *inside = cfg_node_around(insn->function->cfg, target);

	if (inside && insn->node->instruction.control == CONTROL_JUMP)
		text_printf(out, "%s+0x%" PRIx64, inside->piece->name,
			    target - inside->piece->address);
	else
		code_address_print(insn->function->module, target, out);
}

const uint8_t *stored_bytes(const struct insn_ref *insn)
{
	const struct instruction *instruction = &insn->node->instruction;
	struct code_module *module = insn->function->module;
	struct reader stored = { 0 };

	if (code_module_relocation(module, instruction, &(uint64_t){ 0 }))
		error_free(elf_file_read_address(code_module_debug_file(module),
						 instruction->address, instruction->length,
						 &stored));
	return stored.bytes ?: insn->node->piece->bytes + cfg_node_offset(insn->node);
}

void describe_instruction(struct text *out, const struct insn_ref *insn)
{
	const struct cfg_node *node = insn->node;
	struct code_module *module = insn->function->module;
	const uint8_t *bytes = node->piece->bytes + cfg_node_offset(node);
	CLEANUP(text_free) struct text target = { 0 };
	struct cfg_node plain = *node; /* decoded again, so that a call of a thunk shows as such */

	module->decoder->decode(bytes, node->instruction.length, node->instruction.address,
				&plain.instruction);

	const struct instruction *instruction = &plain.instruction;
	bool is_direct =
		(instruction->control == CONTROL_CALL || instruction->control == CONTROL_JUMP) &&
		!instruction->is_indirect;
	uint64_t data = instruction->reference;

	if (is_direct)
		name_target(&target, &(struct insn_ref){ insn->function, &plain });
	module->decoder->print(stored_bytes(insn), instruction->length, instruction->address,
			       is_direct ? text_string(&target) : NULL, out);
	if (!is_direct && (code_module_relocation(module, instruction, &data) || data) &&
	    code_module_label(module, data).name) {
		text_puts(out, "  # ");
		code_address_print(module, data, out);
	}
}

void describe_mnemonic(struct text *out, const struct insn_ref *insn)
{
	CLEANUP(text_free) struct text whole = { 0 };

	describe_instruction(&whole, insn);
	text_append(out, whole.bytes, strcspn(text_string(&whole), " "));
}

void print_escaped(struct text *out)
{
	CLEANUP(text_free) struct text safe = { 0 };

	escape_for_terminal(&safe, text_string(out), out->length);
	fputs(text_string(&safe), stdout);
	out->length = 0;
}
