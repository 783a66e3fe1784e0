/*
 * x86 has two syntaxes, and both are sums of terms, so one loop reads either:
 *
 *	-8(%rbp,%rax,4)    table+8(%rip)    %fs:count@tpoff    $5    %eax
 *	DWORD PTR -8[rbp+rax*4]    QWORD PTR table[rip+8]    OFFSET FLAT:name    5    eax
 *
 * So are arm64's and s390x's:
 *
 *	[sp, 12]    [x0, x1]    w2    160(%r15)    8(%r1,%r2)    %r3
 */
#include "arch/operand_text.h"

#include <ctype.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "arch/frame_abi.h"

struct operand_parser {
	const struct frame_abi *abi;
	const char *next;
	struct text_operand *operand;
	bool is_att, is_immediate, is_memory;
	bool negative;
	unsigned commas;
};

static bool skip(struct operand_parser *parser, const char *prefix)
{
	if (strncasecmp(parser->next, prefix, strlen(prefix)))
		return false;
	parser->next += strlen(prefix);
	return true;
}

/* Whether `name` is the 64-bit register `full`, or a part of it. */
static bool names_part(const char *name, const char *full, uint8_t *shift)
{
	size_t length = strlen(full);

	*shift = 0;
	if (isdigit((unsigned char)full[1]))
		return !strncmp(name, full, length) &&
		       (!name[length] || (strchr("dwbl", name[length]) && !name[length + 1]));
	if (full[2] == 'x' && name[0] == full[1] && name[1] && strchr("lh", name[1]) && !name[2]) {
		*shift = name[1] == 'h' ? 8 : 0;
		return true;
	}
	if (name[0] == 'r' || name[0] == 'e')
		return !strcmp(name + 1, full + 1);
	return !strncmp(name, full + 1, 2) && (!name[2] || !strcmp(name + 2, "l"));
}

static bool names_register(const struct frame_abi *abi, const char *name, const char *full,
			   uint8_t *shift)
{
	if (abi->machine == EM_X86_64)
		return names_part(name, full, shift);
	return !strcmp(name, full) ||
	       (name[0] == 'w' && full[0] == 'x' && !strcmp(name + 1, full + 1));
}

static bool find_register(struct operand_parser *parser, const char *name, uint16_t *offset)
{
	const struct frame_abi *abi = parser->abi;

	for (size_t i = 0; i < abi->register_count; i++) {
		if (i != abi->pc && abi->registers[i].name &&
		    names_register(abi, name, abi->registers[i].name, &parser->operand->shift)) {
			*offset = abi->registers[i].word * 8;
			return true;
		}
	}
	return false;
}

static bool set_scale(struct operand_parser *parser)
{
	char digit = *parser->next;

	if (!digit || !strchr("1248", digit))
		return false;
	parser->next++;
	parser->operand->scale = __builtin_ctz(digit - '0');
	return true;
}

static bool add_register(struct operand_parser *parser, uint16_t offset, bool is_scaled)
{
	struct text_operand *operand = parser->operand;
	bool is_index = is_scaled || parser->commas || *parser->next == '*' ||
			operand->base != NO_OPERAND_REGISTER;
	uint16_t *slot = is_index ? &operand->index : &operand->base;

	if (*slot != NO_OPERAND_REGISTER || parser->negative)
		return false;
	*slot = offset;
	return !skip(parser, "*") || set_scale(parser);
}

static bool add_symbol(struct operand_parser *parser, const char *name)
{
	struct text_operand *operand = parser->operand;

	if (operand->symbol[0] || parser->negative)
		return false;
	memcpy(operand->symbol, name, strlen(name) + 1);
	if (skip(parser, "@GOTOFF"))
		operand->use = USE_GOT_RELATIVE;
	else if (skip(parser, "@tpoff") || skip(parser, "@ntpoff"))
		operand->use = USE_THREAD_RELATIVE;
	else if (skip(parser, "@dtpoff"))
		operand->use = USE_BLOCK_RELATIVE;
	return true;
}

static bool read_word(struct operand_parser *parser, bool is_scaled)
{
	char word[OPERAND_SYMBOL_MAX + 1] = "";
	bool marked = skip(parser, "%");
	size_t length = strcspn(parser->next, "+-*,()[]@: ");
	uint16_t offset;

	if (!length || length >= sizeof(word))
		return false;
	memcpy(word, parser->next, length);
	parser->next += length;
	if (parser->is_att && !marked)
		return add_symbol(parser, word);
	if (!strcmp(word, "rip")) {
		parser->operand->use = USE_PC_RELATIVE;
		return true;
	}
	if (find_register(parser, word, &offset))
		return add_register(parser, offset, is_scaled);
	return !marked && add_symbol(parser, word);
}

static bool read_term(struct operand_parser *parser)
{
	char *end;

	if (parser->commas == 2)
		return set_scale(parser);
	if (!isdigit((unsigned char)*parser->next))
		return read_word(parser, false);
	if (parser->next[1] == '*')
		return set_scale(parser) && skip(parser, "*") && read_word(parser, true);

	uint64_t number = strtoull(parser->next, &end, 0);

	parser->operand->offset = parser->operand->offset + (parser->negative ? -number : number);
	parser->next = end;
	return true;
}

static bool read_sum(struct operand_parser *parser)
{
	while (*parser->next) {
		if (strchr("([", *parser->next) && !parser->is_immediate)
			parser->is_memory = true;
		if (strchr("+-,()[]# ", *parser->next)) {
			parser->negative ^= *parser->next == '-';
			parser->commas += *parser->next++ == ',';
			continue;
		}
		if (!read_term(parser))
			return false;
		parser->negative = false;
	}
	return true;
}

bool operand_parse(unsigned machine, const char *text, struct text_operand *operand)
{
	const char *size_name = strcasestr(text, " PTR ");
	struct operand_parser parser = { frame_abi_for(machine == EM_386 ? EM_X86_64 : machine),
					 size_name ? size_name + strlen(" PTR ") : text, operand,
					 .is_att = strpbrk(text, "%$"), .is_memory = size_name };

	*operand =
		(struct text_operand){ .base = NO_OPERAND_REGISTER, .index = NO_OPERAND_REGISTER };
	parser.is_immediate =
		skip(&parser, "$") || skip(&parser, "OFFSET FLAT:") || skip(&parser, "OFFSET ");
	operand->adds_thread_pointer = machine == EM_386
					       ? skip(&parser, "%gs:") || skip(&parser, "gs:")
					       : skip(&parser, "%fs:") || skip(&parser, "fs:");
	if (!parser.abi || !*parser.next || !read_sum(&parser))
		return false;
	if (parser.is_immediate)
		operand->form = TEXT_IMMEDIATE;
	else if (parser.is_memory || operand->adds_thread_pointer || operand->symbol[0])
		operand->form = TEXT_MEMORY;
	else
		operand->form =
			operand->base == NO_OPERAND_REGISTER ? TEXT_IMMEDIATE : TEXT_REGISTER;
	return true;
}
