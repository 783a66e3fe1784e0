/* The clauses that belong to no traced call: value probes, and the returns of all functions. */
#include <inttypes.h>

#include "command/why/script.h"
#include "command/why/stores.h"
#include "flow/definitions.h"

#define IS_ERROR "this->value < 0 && this->value >= -4095"
#define IS_ERROR_OR_ERRNO "this->value && this->value >= -4095 && this->value <= 4095"

/* One probe's clause. Its parts are D. */
struct value_clause {
	struct location_expr address, value;
	unsigned size; /* as for script_set_value() */
	const char *predicate, *filter;
	bool has_caller; /* as its address */
};

struct insn_ref value_probe_site(const struct value_probe *probe)
{
	return (struct insn_ref){ probe->insn.function, probe->kind == VALUE_RESULT
								? probe->insn.node->next
								: probe->insn.node };
}

static void push_address(struct location_expr *expr, const struct instruction *instruction,
			 const struct operand *memory)
{
	if (instruction->reference) {
		location_expr_push(expr, TERM_CONSTANT, (int64_t)instruction->reference);
		return;
	}
	location_expr_push(expr, TERM_REGISTER, memory->reg);
	location_expr_apply(expr, OPERATION_ADD, memory->value);
}

static void describe_load(const struct insn_ref *insn, struct value_clause *clause)
{
	const struct operand *loaded = instruction_loaded(&insn->node->instruction);

	push_address(&clause->address, &insn->node->instruction, loaded);
	clause->value = clause->address;
	location_expr_push(&clause->value, TERM_LOAD, loaded->size);
	clause->size = loaded->size;
	clause->filter = IS_ERROR_OR_ERRNO;
}

/* An interrupt or another thread may store the error that the traced one loads. */
static void describe_store(const struct insn_ref *insn, struct value_clause *clause)
{
	const struct instruction *instruction = &insn->node->instruction;
	struct operand source = stored_operand(insn);

	push_address(&clause->address, instruction, &instruction->to);
	if (!location_expr_push_operand(&clause->value, &source))
		location_expr_push(&clause->value, TERM_CONSTANT, source.value);
	clause->size = instruction->to.size;
	clause->filter = IS_ERROR_OR_ERRNO;
	if (!operand_is_on_stack(insn->function->cfg, insn->node, &instruction->to))
		clause->predicate = "1";
}

static const char *is_called_by(struct arena *arena, const struct code_function *caller)
{
	const char *any = "0";

	vec_for_each(piece, &caller->cfg->pieces)
		any = arena_printf(arena, "%s || (uint64_t)caller - %#" PRIx64 "ULL <= %zu", any,
				   piece->address, piece->size);
	return any;
}

static void describe(struct arena *arena, const struct value_probe *probe,
		     struct value_clause *clause)
{
	const struct decoder *decoder = probe->insn.function->module->decoder;
	const struct instruction *instruction = &probe->insn.node->instruction;

	clause->has_caller = probe->kind == VALUE_CALLEE || probe->kind == VALUE_REPLY;
	switch (probe->kind) {
	case VALUE_REACHED:
		if (instruction->is_indirect)
			location_expr_push_operand(&clause->address, &instruction->left);
		break;
	case VALUE_RESULT:
	case VALUE_DRIVER:
		location_expr_push(&clause->value, TERM_REGISTER, decoder->result_register);
		clause->filter = probe->kind == VALUE_RESULT ? IS_ERROR : "this->value > 0";
		break;
	case VALUE_LOAD:
		describe_load(&probe->insn, clause);
		break;
	case VALUE_STORE:
		describe_store(&probe->insn, clause);
		break;
	case VALUE_CALLEE:
		clause->filter = is_called_by(arena, probe->caller);
		break;
	case VALUE_REPLY:
		location_expr_push(&clause->value, TERM_REGISTER,
				   decoder->argument_registers[REPLY_ERROR]);
		clause->size = sizeof(int);
		clause->filter = IS_ERROR;
		break;
	}
}

/* Gives the D for a location expression, which may be empty. */
static const char *define(struct why_script *script, const struct probe *site, const char *role,
			  const struct location_expr *expr)
{
	struct catalog *catalog = script->probing.catalog;
	const char *name =
		arena_printf(&catalog->arena, "dowse_%s_%zu", role, script->meanings.count);

	if (!expr->count)
		return "0ULL";
	insn_probe_define(catalog, site, name, expr);
	return name;
}

/* A clause of its own, since a null pointer ends a clause. */
static void write_message(struct why_script *script, const struct probe *site,
			  const struct decoder *decoder)
{
	struct location_expr message = { 0 };

	location_expr_push(&message, TERM_REGISTER,
			   decoder->argument_registers[REPLY_EXTENDED_ACK]);
	location_expr_push(&message, TERM_LOAD, decoder->word_size);

	const char *name = define(script, site, "message", &message);

	probing_describe(&script->probing, site);
	text_printf(&script->probing.script, "/self->inside && " IS_ERROR " && %s/ { ", name);
	script_begin_record(script, (struct record_meaning){ MEANS_MESSAGE });
	text_printf(&script->probing.script, ", message = stringof((char *)%s)); }\n", name);
}

void script_write_value_probe(struct why_script *script, const struct value_probe *probe)
{
	struct insn_ref insn = value_probe_site(probe);
	const struct probe *site =
		probing_probe(&script->probing, &insn, probe->kind == VALUE_DRIVER);
	struct value_clause clause = { .predicate = "self->inside", .filter = "1" };
	struct text *out = &script->probing.script;

	describe(&script->probing.catalog->arena, probe, &clause);

	const char *address =
		clause.has_caller ? "caller" : define(script, site, "address", &clause.address);

	probing_describe(&script->probing, site);
	text_printf(out, "/%s/ { ", clause.predicate);
	script_set_value(out, define(script, site, "value", &clause.value), clause.size);
	text_printf(out, "if (%s) { %s", clause.filter,
		    probe->kind >= VALUE_REPLY ? "self->reported = 1; " : "");
	script_begin_record(script, (struct record_meaning){ MEANS_HIT, .probe = probe });
	text_printf(out, ", address = %s, value = this->value, inside = self->inside", address);
	if (probe->kind == VALUE_STORE)
		text_printf(out, ", callers = stack(%d)", STORE_FRAMES);
	text_puts(out, "); } }\n");
	if (probe->kind == VALUE_REPLY)
		write_message(script, site, insn.function->module->decoder);
}

void script_write_bulk(struct why_script *script)
{
	struct text *out = &script->probing.script;

	text_puts(out, "rawfbt:::return /self->inside/ { ");
	script_set_value(out, "(uint64_t)arg1", 0);
	text_puts(out, "if (" IS_ERROR ") ");
	script_begin_record(script, (struct record_meaning){ MEANS_BULK });
	text_puts(out, ", value = this->value, callers = stack(2)); }\n");
}
