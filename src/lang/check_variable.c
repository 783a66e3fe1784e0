/* Reading names and assigning to them. A variable's first assignment declares it. */
#include <ctype.h>

#include "lang/checker.h"

static const struct name_binding *find_binding(const struct checker *checker,
					       const struct ast_node *name)
{
	const struct name_binding *binding =
		name->scope == SCOPE_GLOBAL ? checker->environment.bindings : NULL;

	while (binding && strcmp(binding->name, name->name))
		binding = binding->next;
	return binding;
}

/* What a name stands for. All is NULL if it stands for nothing yet. */
struct name_meaning {
	const struct name_binding *binding;
	struct d_symbol *symbol;
	const struct builtin_variable *builtin;
	bool is_function, is_kernel_symbol;
};

/* Scripts were written before the library had these names, so one that assigns to them means its
 * own. */
static bool is_late_library_name(const char *name)
{
	static const char *const patterns[] = { "PROT_*",      "MAP_*",           "TH_PUSH",
						"signal_name", "capability_name", "socket_*",
						"rwsem_*",     "tool_*" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (glob_matches(patterns[i], name))
			return true;
	return false;
}

static bool is_claimed_by_script(const struct checker *checker, const char *key)
{
	return !checker->environment.in_library &&
	       map_get_string(&checker->vocabulary->assigned, key) && is_late_library_name(key);
}

static struct name_meaning meaning_of(struct checker *checker, const struct ast_node *name)
{
	const char *key = variable_key(checker, name->scope, name->name);
	struct name_meaning meaning = { find_binding(checker, name) };

	if (meaning.binding)
		return meaning;
	if (strchr(key, '`'))
		return (struct name_meaning){ .is_kernel_symbol = true };
	meaning.symbol = find_own_symbol(checker, key);
	if (meaning.symbol)
		return meaning;
	meaning.builtin = find_builtin_variable(key);
	meaning.is_function = !meaning.builtin && find_function(key);
	if (!meaning.builtin && !meaning.is_function && !is_claimed_by_script(checker, key))
		meaning.symbol = find_symbol(checker, key);
	return meaning;
}

static bool is_unknown(const struct name_meaning *meaning)
{
	return !meaning->binding && !meaning->symbol && !meaning->builtin &&
	       !meaning->is_function && !meaning->is_kernel_symbol;
}

bool takes_keys(struct checker *checker, const struct ast_node *name)
{
	struct name_meaning meaning = meaning_of(checker, name);
	const struct d_symbol *symbol = meaning.symbol;

	if (symbol)
		return symbol->parameters ||
		       (symbol->variable && written_keys(symbol->variable).count);
	return meaning.builtin ? builtin_takes_keys(meaning.builtin) : is_unknown(&meaning);
}

struct expr *check_key(struct checker *checker, const struct ast_node *node)
{
	struct expr *key = as_recorded(checker, check_expression(checker, node));

	if (key->type->kind == TYPE_VOID)
		return fail(checker, node->loc, "D_KEY_TYPE", "%s cannot be a key",
			    spell_type_of(checker, key));
	if (is_character_array(key->type))
		return coerce(checker, key, string_type(checker));
	return key->type->size ? key : decay(checker, key, false);
}

void match_types(struct checker *checker, struct source_loc loc, const char *name,
		 expr_list *values, const type_list *types)
{
	if (values->count != types->count) {
		fail(checker, loc, "D_PROTO_LEN", "%s takes %zu value%s in its brackets, not %zu",
		     name, types->count, types->count == 1 ? "" : "s", values->count);
		return;
	}
	for (size_t i = 0; i < values->count; i++) {
		struct expr *given = values->items[i];

		values->items[i] = coerce(checker, given, types->items[i]);
		if (!values->items[i])
			values->items[i] = fail(checker, notes_of(given)->loc, "D_PROTO_ARG",
						"%s takes %s in place %zu, not %s", name,
						spell(checker, types->items[i]), i + 1,
						spell_type_of(checker, given));
	}
}

static expr_list check_keys(struct checker *checker, const struct ast_node *subscript)
{
	expr_list keys = { 0 };

	if (subscript)
		vec_for_each(key, &subscript->list)
			vec_push_in(checker->arena, &keys, check_key(checker, *key));
	return keys;
}

static struct expr *new_variable(struct checker *checker, struct source_loc loc,
				 const struct d_symbol *symbol, expr_list keys)
{
	const struct variable *variable = symbol->variable;
	struct expr *expr = new_expr(checker, loc, EXPR_VARIABLE, variable->type);
	type_list key_types = written_keys(variable);

	match_types(checker, loc, variable_key(checker, variable->scope, variable->name), &keys,
		    &key_types);
	if (variable->scope == SCOPE_GOROUTINE)
		add_goroutine_keys(checker, loc, &keys);
	vec_for_each(key, &keys)
		add_operand(checker, expr, *key);
	expr->variable = variable;
	notes_of(expr)->writable = true;
	notes_of(expr)->scratch = symbol->holds_scratch;
	notes_of(expr)->maybe_other = symbol->holds_other;
	return expr;
}

/* Integer keys are kept whole, so that a later and wider key cannot fall on an earlier one. */
static struct expr *create_variable(struct checker *checker, const struct ast_node *target,
				    const struct ast_node *name, const struct type *type)
{
	expr_list keys = check_keys(checker, target == name ? NULL : target);
	type_list key_types = { 0 };

	vec_for_each(key, &keys) {
		const struct type *given = (*key)->type;

		vec_push_in(checker->arena, &key_types,
			    type_is_integer(given) ? type_integer(sizeof(int64_t), given->is_signed)
						   : given);
	}
	if (keys.count && name->scope == SCOPE_CLAUSE)
		fail(checker, name->loc, "D_ARR_LOCAL",
		     "an associative array cannot be clause-local");
	if (keys.count > MAX_ARRAY_KEYS)
		fail(checker, target->loc, "D_NOTUPREG", "an associative array has at most %d keys",
		     MAX_ARRAY_KEYS);
	if (failed(checker))
		return new_integer(checker, name->loc, int_type(), 0);

	/* The value or a key may have assigned to it meanwhile. */
	const struct d_symbol *symbol =
		find_own_symbol(checker, variable_key(checker, name->scope, name->name));

	return new_variable(
		checker, name->loc,
		symbol ?: add_variable(checker, name->scope, name->name, type, key_types), keys);
}

static struct expr *read_guessed(struct checker *checker, const struct d_symbol *symbol,
				 const struct ast_node *name, const struct ast_node *keys)
{
	struct expr *variable = new_variable(checker, name->loc, symbol, check_keys(checker, keys));

	checker->clause.guess_read = variable_key(checker, name->scope, name->name);
	checker->clause.untyped_reads++;
	notes_of(variable)->is_stand_in = !checker->clause.probe;
	return variable;
}

static struct expr *read_symbol(struct checker *checker, struct d_symbol *symbol,
				const struct ast_node *name, const struct ast_node *keys)
{
	if (!keys && takes_keys(checker, name))
		return fail(checker, name->loc, "D_IDENT_BADREF",
			    "%s cannot be used without its %s", name->name,
			    symbol->variable ? "keys" : "arguments");
	switch (symbol->kind) {
	case SYMBOL_VARIABLE:
		if (symbol->is_guessed && name != checker->assigned)
			return read_guessed(checker, symbol, name, keys);
		symbol->variable->carries_scratch |=
			name->scope == SCOPE_CLAUSE && symbol->holds_scratch &&
			symbol->scratch_clause != checker->clause.item && name != checker->assigned;
		return new_variable(checker, name->loc, symbol, check_keys(checker, keys));
	case SYMBOL_ENUMERATOR:
		return new_integer(checker, name->loc,
				   type_integer(sizeof(int32_t), symbol->value <= INT32_MAX),
				   symbol->value);
	case SYMBOL_INLINE:
		return expand_inline(checker, symbol, name->loc, keys ? &keys->list : NULL);
	default:
		return fail(checker, name->loc, "D_SYNTAX", "%s is a type, not a value",
			    name->name);
	}
}

static struct expr *read_unknown(struct checker *checker, const struct ast_node *name,
				 const struct ast_node *keys)
{
	const char *key = variable_key(checker, name->scope, name->name);
	bool is_plain = name->scope == SCOPE_GLOBAL && !keys;
	struct expr *found = is_tentative(checker) ? NULL : check_named(checker, name, keys);

	if (!found && is_plain && !is_tentative(checker))
		found = check_foreign_enumerator(checker, name->loc, NULL, key);
	if (found)
		return found;
	/* Solaris scripts may read a counter array before the clause that increments it. */
	if (keys && !is_tentative(checker) && map_get_string(&checker->vocabulary->counters, key))
		return create_variable(checker, keys, name, builtin_typedef(checker, "int64_t"));
	check_keys(checker, keys);

	const char *hint = is_tentative(checker) ? "" : naming_hint(checker, key);

	return fail(checker, name->loc, is_plain ? "D_IDENT_UNDEF" : "D_VAR_UNDEF",
		    "%s has not been declared or assigned before this point%s", key,
		    *hint || is_tentative(checker) ? hint : near_symbol(checker, key, false));
}

struct expr *check_name(struct checker *checker, const struct ast_node *name,
			const struct ast_node *keys)
{
	struct name_meaning meaning = meaning_of(checker, name);

	if (meaning.binding)
		return read_binding(checker, name->loc, meaning.binding);
	if (meaning.is_kernel_symbol)
		return check_kernel_symbol(checker, name);
	if (meaning.symbol)
		return read_symbol(checker, meaning.symbol, name, keys);
	if (meaning.builtin)
		return check_builtin_variable(checker, meaning.builtin, name, keys);
	if (meaning.is_function)
		return fail(checker, name->loc, "D_IDENT_BADREF",
			    "%s is a function, so it cannot be a variable", name->name);
	return read_unknown(checker, name, keys);
}

/*
 * The library has more names than DTrace's, so a script's variable may take the name of one of its
 * inlines or types. The constants, which are in capitals, stay what they are.
 */
static bool may_hide_library(struct checker *checker, const struct ast_node *name)
{
	const char *key = name->name;

	if (name->scope != SCOPE_GLOBAL || !islower((uint8_t)key[0]) ||
	    checker->environment.in_library || find_binding(checker, name) ||
	    find_own_symbol(checker, key) || is_builtin_name(key))
		return false;

	const struct item *item = library_find(checker->library, key);

	return item && (item->kind == ITEM_INLINE ||
			item->declarator->specifiers->storage == STORAGE_TYPEDEF);
}

/* The name in `target`, if assigning to it would make a new variable. */
static const struct ast_node *new_name_in(struct checker *checker, const struct ast_node *target)
{
	const struct ast_node *name = target->kind == NODE_SUBSCRIPT ? target->left : target;

	if (name->kind != NODE_NAME)
		return NULL;
	if (may_hide_library(checker, name))
		return name;

	struct name_meaning meaning = meaning_of(checker, name);

	return is_unknown(&meaning) || (meaning.builtin && builtin_yields(meaning.builtin)) ? name
											    : NULL;
}

static void require_writable(struct checker *checker, const struct ast_node *node,
			     const struct expr *target)
{
	const struct ast_node *name =
		node->left->kind == NODE_SUBSCRIPT ? node->left->left : node->left;
	bool is_builtin = name->kind == NODE_NAME && name->scope == SCOPE_GLOBAL &&
			  target->kind != EXPR_VARIABLE && !is_lvalue(target) &&
			  find_builtin_variable(name->name);

	if (is_builtin)
		fail(checker, node->loc, "D_OP_WRITE", "%s is built in, and cannot be changed",
		     name->name);
	else if (!is_lvalue(target))
		fail(checker, node->loc, "D_OP_LVAL",
		     "%s needs a variable, or a part of one, to change", node->name);
	else if (!notes_of(target)->writable)
		fail(checker, node->loc, "D_OP_WRITE",
		     "%s can change only a D variable, or memory from alloca() or copyin()",
		     node->name);
}

static bool may_be_other_pointer(const struct expr *value)
{
	if (value->kind == EXPR_CONVERT)
		return may_be_other_pointer(value->operands.items[0]);
	if (value->kind == EXPR_CONDITIONAL)
		return may_be_other_pointer(value->operands.items[1]) ||
		       may_be_other_pointer(value->operands.items[2]);
	if (value->kind == EXPR_VARIABLE)
		return notes_of(value)->maybe_other && !notes_of(value)->scratch;
	return !notes_of(value)->scratch && !(value->kind == EXPR_INTEGER && !value->integer);
}

static struct d_symbol *symbol_of(struct checker *checker, const struct expr *target)
{
	const struct variable *variable = target->kind == EXPR_VARIABLE ? target->variable : NULL;

	return variable ? find_symbol(checker,
				      variable_key(checker, variable->scope, variable->name))
			: NULL;
}

/*
 * Solaris keeps 64 bits in every variable, so scripts write `start = 0`, then `start = timestamp`.
 * Code that was checked earlier still types the variable as int, but loads and stores all 64 bits.
 */
static void widen_for(struct checker *checker, struct expr *target, const struct expr *value)
{
	struct d_symbol *symbol = symbol_of(checker, target);

	if (!symbol || !symbol->may_widen || checker->started || !type_is_integer(value->type) ||
	    value->type->size <= target->type->size || is_constant(value))
		return;
	target->type = symbol->type = symbol->variable->type = builtin_typedef(checker, "int64_t");
}

/*
 * A guessed variable takes the type of its first real value. Once tracing has begun, that must fit
 * the word that was set aside, except for a clause-local, which each program lays out for itself.
 */
static void settle_guess(struct checker *checker, struct expr *target, const struct expr *value)
{
	struct d_symbol *symbol = symbol_of(checker, target);
	const struct type *type = value->type;

	if (!symbol || !symbol->is_guessed || !checker->clause.probe || is_constant(value))
		return;

	bool is_word = type_is_scalar(type) && type->size == target->type->size;

	if (is_word || (type->kind == TYPE_STRING && symbol->variable->scope == SCOPE_CLAUSE))
		target->type = symbol->type = symbol->variable->type = type;
	symbol->is_guessed = false;
}

/* As in DTrace, a pointer variable leads either into scratch memory or elsewhere, never both. */
static void track_scratch(struct checker *checker, const struct ast_node *node,
			  const struct expr *target, const struct expr *value)
{
	struct d_symbol *symbol = symbol_of(checker, target);

	if (!symbol || !type_is_scalar(target->type))
		return;
	if (notes_of(value)->scratch)
		symbol->scratch_clause = checker->clause.item;
	symbol->holds_scratch |= notes_of(value)->scratch;
	symbol->holds_other |= may_be_other_pointer(value);
	if (symbol->holds_scratch && symbol->holds_other && target->type->kind == TYPE_POINTER)
		fail(checker, node->loc, "D_ALLOCA_INCOMPAT",
		     "%s cannot hold both pointers from alloca() or copyin() and other pointers",
		     variable_key(checker, target->variable->scope, target->variable->name));
}

static struct expr *new_assignment(struct checker *checker, const struct ast_node *node,
				   struct expr *target, struct expr *value)
{
	struct expr *assignment = new_expr(checker, node->loc, EXPR_ASSIGN, target->type);

	add_operand(checker, assignment, target);
	add_operand(checker, assignment, value);
	notes_of(assignment)->scratch = notes_of(value)->scratch;
	notes_of(assignment)->writable = notes_of(value)->writable;
	return assignment;
}

/*
 * On Solaris, `a[key] = (char *)curpsinfo->pr_psargs` keeps a pointer into the kernel. Here that
 * string ends with the clause, so the variable takes the string itself.
 */
static struct expr *as_lasting(struct expr *value)
{
	struct expr *address = value->kind == EXPR_CONVERT ? value->operands.items[0] : value;
	struct expr *string = address->kind == EXPR_ADDRESS ? address->operands.items[0] : NULL;

	if (!string || string->type->kind != TYPE_STRING || !is_string_like(value->type) ||
	    string->kind == EXPR_STRING || is_lvalue(string))
		return value;
	return string;
}

static struct expr *target_for(struct checker *checker, const struct ast_node *node,
			       struct expr **value)
{
	const struct ast_node *name = new_name_in(checker, node->left);
	const struct translation *translation = notes_of(*value)->translation;

	checker->assigned = node->left;
	if (!name)
		return check_expression(checker, node->left);
	*value = translation && !translation->is_pointer ? translate_whole(checker, *value)
							 : as_recorded(checker, *value);
	if ((*value)->type->kind == TYPE_VOID)
		return fail(checker, node->loc,
			    node->right->kind == NODE_CALL ? "D_CG_EXPR" : "D_OP_INCOMPAT",
			    "%s cannot be kept in a variable", spell_type_of(checker, *value));
	if (!(*value)->type->size)
		*value = decay(checker, *value, false);
	if (name != node->left || name->scope == SCOPE_THREAD || name->scope == SCOPE_GOROUTINE)
		*value = as_lasting(*value);

	struct expr *target = create_variable(checker, node->left, name, (*value)->type);
	struct d_symbol *symbol = symbol_of(checker, target);

	if (!symbol)
		return target;
	symbol->may_widen =
		is_constant(*value) && symbol->type == int_type() && node->right->kind != NODE_CAST;
	symbol->is_guessed = notes_of(*value)->is_stand_in;
	return target;
}

static void warn_if_cut_for(struct checker *checker, const struct expr *value,
			    const struct expr *target)
{
	unsigned bits = target->kind == EXPR_MEMBER ? target->member.bit_size : 0;

	if (type_is_integer(target->type))
		warn_if_cut(checker, value, target->type, bits ?: target->type->size * 8);
}

static struct expr *check_plain_assignment(struct checker *checker, const struct ast_node *node)
{
	struct expr *value = check_expression(checker, node->right);
	struct expr *target = target_for(checker, node, &value);
	bool is_deletable =
		target->kind == EXPR_VARIABLE &&
		(target->variable->keys.count || target->variable->scope == SCOPE_THREAD);

	require_writable(checker, node, target);
	settle_guess(checker, target, value);
	widen_for(checker, target, value);
	warn_if_cut_for(checker, value, target);
	if (target->type->kind == TYPE_ARRAY && !is_character_array(target->type))
		return fail(checker, node->loc, "D_OP_ARRFUN",
			    "an array cannot be assigned as a whole");

	struct expr *converted = is_deletable && is_null(value) && !type_is_scalar(target->type)
					 ? new_integer(checker, node->loc, target->type, 0)
					 : coerce(checker, value, target->type);

	if (!converted)
		return fail(checker, node->loc, "D_OP_INCOMPAT", "%s cannot be assigned to %s",
			    spell_type_of(checker, value), spell(checker, target->type));
	track_scratch(checker, node, target, converted);
	return new_assignment(checker, node, target, converted);
}

/* Whether the right operand's high bits would show in a wider result, and nowhere else. */
static bool keeps_high_bits(enum binary_op op)
{
	return op == OP_ADD || op == OP_SUBTRACT || op == OP_MULTIPLY || op == OP_OR ||
	       op == OP_XOR;
}

/* x += y, x++ and their kin. They make a new variable an int64_t. */
static struct expr *update(struct checker *checker, const struct ast_node *node,
			   struct expr *operand)
{
	const struct ast_node *name = new_name_in(checker, node->left);

	if (name && !type_is_integer(operand->type))
		return fail(checker, name->loc, "D_VAR_UNDEF",
			    "%s has not been declared or assigned before this point", name->name);

	struct expr *target = name ? create_variable(checker, node->left, name,
						     builtin_typedef(checker, "int64_t"))
				   : check_expression(checker, node->left);

	widen_for(checker, target, operand);
	if (keeps_high_bits(node->binary->op))
		warn_if_cut_for(checker, operand, target);

	struct expr *old = new_expr(checker, node->loc, EXPR_OLD_VALUE, target->type);

	if (node->binary->op <= OP_SUBTRACT &&
	    !(type_is_integer(old->type) && type_is_integer(operand->type))) {
		if (node->kind != NODE_ASSIGN && !type_is_scalar(old->type))
			return fail(checker, node->loc, "D_OP_SCALAR",
				    "%s takes an integer or a pointer, not %s", node->name,
				    spell_type_of(checker, target));
		if (!type_is_scalar(old->type) || !type_is_scalar(operand->type))
			return refuse_operands(checker, node, "D_OP_INCOMPAT", target, operand);
		if (!has_sized_target(checker, old->type))
			return refuse_operands(checker, node, "D_OP_VFPTR", target, operand);
		if (!type_is_integer(operand->type))
			return refuse_operands(checker, node, "D_OP_INT", target, operand);
	}
	if (target->kind == EXPR_MEMBER && target->member.bit_size && target->member.bit_size < 32)
		old = convert(checker, old, int_type());

	struct expr *value =
		convert(checker, apply_arithmetic(checker, node, old, operand), target->type);
	struct expr *assignment = new_assignment(checker, node, target, value);

	require_writable(checker, node, target);
	assignment->reads_old = true;
	assignment->gives_old = node->kind == NODE_POSTFIX;
	notes_of(assignment)->scratch = notes_of(target)->scratch;
	notes_of(assignment)->writable = true;
	return assignment;
}

struct expr *check_assignment(struct checker *checker, const struct ast_node *node)
{
	if (is_aggregation_syntax(node->left))
		return fail(checker, node->loc, node->binary ? "D_OP_LVAL" : "D_OP_DYN",
			    "an aggregation is changed only by a statement of its own, such as @a "
			    "= sum(1);");
	if (node->binary)
		return update(checker, node, check_expression(checker, node->right));
	return check_plain_assignment(checker, node);
}

struct expr *check_increment(struct checker *checker, const struct ast_node *node)
{
	return update(checker, node, new_integer(checker, node->loc, int_type(), 1));
}
