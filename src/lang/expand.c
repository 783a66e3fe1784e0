/*
 * Inlines and translators. Their bodies are checked anew at each use. An argument is evaluated
 * once, in an EXPR_LET, unless it is a constant, which is put in place so that it folds.
 *
 * A script's own are also checked where they are declared; a library's only when they are used.
 */
#include "lang/checker.h"

struct name_binding *bind_value(struct checker *checker, const char *name, struct expr *value,
				const struct name_binding *next)
{
	if (value->kind == EXPR_INTEGER || value->kind == EXPR_STRING)
		notes_of(value)->from_inline = true;
	else
		value = new_unary(checker, EXPR_LET, value->type, value);
	return ARENA_NEW(checker->arena, struct name_binding, name, value, next);
}

struct expr *read_binding(struct checker *checker, struct source_loc loc,
			  const struct name_binding *binding)
{
	if (binding->value->kind != EXPR_LET)
		return copy_constant(checker, loc, binding->value);

	const struct expr *value = binding->value->operands.items[0];
	struct expr *bound = new_expr(checker, loc, EXPR_BOUND, value->type);

	bound->let = binding->value;
	notes_of(bound)->writable = notes_of(value)->writable;
	notes_of(bound)->scratch = notes_of(value)->scratch;
	return bound;
}

/* A value of the type that no constant can be made of, for checking a body before any use. */
static struct expr *placeholder(struct checker *checker, struct source_loc loc,
				const struct type *type)
{
	return new_expr(checker, loc, EXPR_OLD_VALUE, type);
}

struct expr *new_translation(struct checker *checker, struct source_loc loc,
			     struct translation translation)
{
	struct expr *expr = new_expr(checker, loc, EXPR_INTEGER, type_void());

	notes_of(expr)->translation = arena_copy(checker->arena, &translation, sizeof(translation));
	return expr;
}

/* A pending translation gets the bindings around its input instead. */
struct expr *enclose(struct checker *checker, const struct name_binding *binding, struct expr *body)
{
	if (notes_of(body)->translation) {
		struct translation translation = *notes_of(body)->translation;

		translation.input = enclose(checker, binding, translation.input);
		return new_translation(checker, notes_of(body)->loc, translation);
	}
	for (; binding; binding = binding->next) {
		struct expr *let = binding->value;

		if (let->kind != EXPR_LET)
			continue;
		add_operand(checker, let, body);
		let->type = body->type;
		notes_of(let)->scratch = notes_of(body)->scratch;
		notes_of(let)->writable = notes_of(body)->writable;
		body = let;
	}
	notes_of(body)->is_value = notes_of(body)->from_inline = true;
	notes_of(body)->recorded_as = NULL;
	return body;
}

static bool translates_to(const struct translation *translation, const struct type *type)
{
	bool is_pointer = type->kind == TYPE_POINTER;

	return translation->is_pointer == is_pointer &&
	       type_same(translation->translator->output, is_pointer ? type->target : type);
}

/* Checks the body of an inline or of a translator's member, and gives it its declared type. */
static struct expr *check_body(struct checker *checker, const struct ast_node *body,
			       struct environment environment, const struct type *type,
			       const char *name, const char *tag)
{
	struct environment outer = checker->environment;

	checker->environment = environment;

	struct expr *value = check_operand(checker, body);
	const struct translation *translation = notes_of(value)->translation;

	checker->environment = outer;
	if (translation && translates_to(translation, type))
		return value;
	return coerce(checker, value, type)
		       ?: fail(checker, body->loc, tag, "%s is declared as %s, but its value is %s",
			       name, spell(checker, type), spell_type_of(checker, value));
}

/* An error in a library's body, or in one that passed at its declaration, is the use's fault. */
static void blame_use(struct checker *checker, struct source_loc use, const char *name)
{
	if (failed(checker) && !checker->expansions)
		diagnose_context(&checker->session->diagnostics, use,
				 "that is in %s, which is used here", name);
}

static struct expr *instantiate(struct checker *checker, const struct d_symbol *symbol,
				const expr_list *arguments)
{
	const struct name_binding *bindings = NULL;

	for (size_t i = 0; i < arguments->count; i++)
		bindings = bind_value(checker, symbol->parameters->parameters.items[i]->name,
				      arguments->items[i], bindings);
	checker->expansions++;

	struct expr *value = check_body(
		checker, symbol->item->body, (struct environment){ symbol->in_library, bindings },
		symbol->type, symbol->item->declarator->name, "D_OP_INCOMPAT");

	checker->expansions--;
	return enclose(checker, bindings, value);
}

struct expr *expand_inline(struct checker *checker, struct d_symbol *symbol, struct source_loc loc,
			   const node_list *arguments)
{
	const char *name = symbol->item->declarator->name;
	expr_list values = { 0 };

	if (symbol->constant)
		return copy_constant(checker, loc, symbol->constant);
	if (arguments)
		vec_for_each(argument, arguments)
			vec_push_in(checker->arena, &values, check_expression(checker, *argument));
	match_types(checker, loc, name, &values, &symbol->parameter_types);
	if (failed(checker))
		return new_integer(checker, loc, int_type(), 0);

	struct expr *value = instantiate(checker, symbol, &values);

	blame_use(checker, loc, name);
	notes_of(value)->loc = loc;
	if (!arguments && !failed(checker) && (is_constant(value) || value->kind == EXPR_STRING))
		symbol->constant = copy_constant(checker, loc, value);
	return value;
}

/* What reads args[] can be checked only in a clause. */
static void excuse_arguments(struct checker *checker)
{
	if (failed_with(checker, "D_ARGS_NONE"))
		forget_failure(checker);
}

void declare_inline(struct checker *checker, const struct item *item)
{
	const struct declarator *declarator = item->declarator;
	const struct derivation *own = declarator->derivations.items;
	bool has_parameters = own && (own->kind == DERIVE_KEYED || own->kind == DERIVE_FUNCTION);
	struct d_symbol symbol = { SYMBOL_INLINE,
				   check_type_beyond(checker, declarator, has_parameters),
				   checker->environment.in_library, .item = item };
	expr_list placeholders = { 0 };

	if (declarator->specifiers->storage)
		fail(checker, declarator->loc, "D_DECL_BADCLASS",
		     "an inline cannot have a storage class");
	if (symbol.type->kind == TYPE_VOID)
		fail(checker, declarator->loc, "D_DECL_VOIDOBJ", "an inline cannot be void");
	if (has_parameters) {
		symbol.parameters = own;
		symbol.parameter_types = check_parameters(checker, own);
	}
	for (size_t i = 0; i < symbol.parameter_types.count; i++) {
		if (!own->parameters.items[i]->name)
			fail(checker, own->parameters.items[i]->loc, "D_DECL_PROTO_FORM",
			     "an inline's parameter needs a name");
		vec_push_in(checker->arena, &placeholders,
			    placeholder(checker, item->loc, symbol.parameter_types.items[i]));
	}
	if (!may_declare(checker, declarator->loc, declarator->name))
		return;
	if (!symbol.in_library) {
		instantiate(checker, &symbol, &placeholders);
		excuse_arguments(checker);
	}
	add_symbol(checker, declarator->name, symbol);
}

static bool names(const struct declarator *declarator, const char *name)
{
	return name && declarator->specifiers->name && !strcmp(declarator->specifiers->name, name);
}

/* A library's translator from a type that this kernel lacks is as good as absent. */
static void declare_library_translators(struct checker *checker, const struct type *output)
{
	item_list items = { 0 };

	if (output->name || output->alias)
		library_items_near(checker->library, output->alias ?: output->name, ITEM_TRANSLATOR,
				   &items);
	vec_for_each(item, &items) {
		const struct declarator *declared = (*item)->declarator;

		if (failed(checker) || (output->alias && !names(declared, output->alias) &&
					!names(declared, output->name)))
			continue;
		declare_library_item(checker, *item);
		forget_failure(checker);
	}
}

static const struct translator *find_exact(struct checker *checker, const struct type *input,
					   const struct type *output)
{
	vec_for_each(translator, &checker->translators)
		if (type_same((*translator)->output, output) &&
		    type_same((*translator)->input, input))
			return *translator;
	return NULL;
}

static struct expr *translate_with(struct checker *checker, const struct translator *translator,
				   const struct member_translation *translation,
				   const struct name_binding *input, struct member *member)
{
	if (!find_member(checker, translation->loc, "D_XLATE_MEMB", translator->output,
			 translation->name, member))
		return new_integer(checker, translation->loc, int_type(), 0);
	checker->expansions++;

	struct expr *value = check_body(checker, translation->value,
					(struct environment){ translator->in_library, input },
					member->type, translation->name, "D_XLATE_INCOMPAT");

	checker->expansions--;
	return value;
}

static void try_members(struct checker *checker, const struct translator *translator)
{
	const struct item *item = translator->item;
	struct member member;

	vec_for_each(translation, &item->members) {
		struct expr *input = placeholder(checker, item->loc, translator->input);

		translate_with(checker, translator, translation,
			       bind_value(checker, item->input->name, input, NULL), &member);
		excuse_arguments(checker);
	}
}

void declare_translator(struct checker *checker, const struct item *item)
{
	struct translator translator = { item, .output = check_type(checker, item->declarator),
					 .in_library = checker->environment.in_library };

	translator.input = check_type(checker, item->input);
	if (!type_is_record(translator.output))
		fail(checker, item->declarator->loc, "D_XLATE_SOU",
		     "a translator gives a struct or union, not %s",
		     spell(checker, translator.output));
	if (!require_complete(checker, item->declarator->loc, "D_XLATE_SOU", translator.output) ||
	    failed(checker))
		return;
	if (!translator.in_library) {
		declare_library_translators(checker, translator.output);
		if (find_exact(checker, translator.input, translator.output))
			fail(checker, item->loc, "D_XLATE_REDECL",
			     "there is already a translator from %s to %s",
			     spell(checker, translator.input), spell(checker, translator.output));
		try_members(checker, &translator);
	}
	vec_push_in(checker->arena, &checker->translators,
		    arena_copy(checker->arena, &translator, sizeof(translator)));
}

struct expr *translate(struct checker *checker, struct source_loc loc, struct expr *input,
		       const struct type *type)
{
	bool is_pointer = type->kind == TYPE_POINTER;
	const struct type *output = is_pointer ? type->target : type;

	declare_library_translators(checker, output);

	const struct translator *exact = find_exact(checker, input->type, output);

	vec_for_each(translator, &checker->translators) {
		bool fits = exact ? *translator == exact : type_same((*translator)->output, output);
		struct expr *converted = fits ? coerce(checker, input, (*translator)->input) : NULL;

		if (converted)
			return new_translation(
				checker, loc,
				(struct translation){ *translator, converted, is_pointer });
	}
	return fail(checker, loc, "D_XLATE_NONE", "there is no translator from %s to %s",
		    spell_type_of(checker, input), spell(checker, output));
}

struct expr *check_xlate(struct checker *checker, const struct ast_node *node)
{
	const struct type *type = check_type(checker, node->type_name);

	return translate(checker, node->loc, check_expression(checker, node->left), type);
}

struct expr *translate_member(struct checker *checker, const struct translation *translation,
			      const struct ast_node *access)
{
	const struct translator *translator = translation->translator;
	struct member member;

	vec_for_each(candidate, &translator->item->members) {
		if (failed(checker) || strcmp(candidate->name, access->name))
			continue;

		const struct name_binding *input = bind_value(
			checker, translator->item->input->name, translation->input, NULL);
		struct expr *value =
			enclose(checker, input,
				translate_with(checker, translator, candidate, input, &member));

		blame_use(checker, access->loc, access->name);
		notes_of(value)->loc = access->loc;
		return value;
	}
	find_member(checker, access->loc, "D_TYPE_MEMBER", translator->output, access->name,
		    &member);
	return fail(checker, access->loc, "D_XLATE_NOCONV",
		    "the translator from %s to %s does not give %s",
		    spell(checker, translator->input), spell(checker, translator->output),
		    access->name);
}

/* A member that is itself a translated pointer has nothing to point at, so it stays NULL. */
struct expr *translate_whole(struct checker *checker, const struct expr *translated)
{
	const struct translation *translation = notes_of(translated)->translation;
	const struct translator *translator = translation->translator;
	const struct name_binding *input =
		bind_value(checker, translator->item->input->name, translation->input, NULL);
	struct expr *whole =
		new_expr(checker, notes_of(translated)->loc, EXPR_STRUCT, translator->output);
	struct member *members =
		arena_array(checker->arena, translator->item->members.count, sizeof(*members));

	checker->depth++;
	vec_for_each(member, &translator->item->members) {
		struct expr *value = translate_with(checker, translator, member, input,
						    &members[whole->operands.count]);
		const struct translation *inner = notes_of(value)->translation;

		if (!failed(checker) && (!inner || !inner->is_pointer))
			add_operand(checker, whole,
				    inner ? translate_whole(checker, value) : value);
	}
	checker->depth--;
	whole->members = members;
	return enclose(checker, input, whole);
}

/* p = alloca(sizeof(*p)), *p = the whole, p */
struct expr *translate_into_scratch(struct checker *checker, const struct expr *translated)
{
	struct source_loc loc = notes_of(translated)->loc;
	struct expr *whole = translate_whole(checker, translated);
	const struct type *type = kernel_pointer(checker, whole->type);
	struct expr *memory = new_builtin(checker, loc, BUILTIN_ALLOCA, type);

	add_operand(
		checker, memory,
		new_integer(checker, loc, value_type(checker, VALUE_UINT64), whole->type->size));

	const struct name_binding *pointer = bind_value(checker, "", memory, NULL);
	struct expr *store =
		new_unary(checker, EXPR_ASSIGN, whole->type,
			  dereference(checker, loc, read_binding(checker, loc, pointer)));

	add_operand(checker, store, whole);

	struct expr *sequence = new_unary(checker, EXPR_SEQUENCE, type, store);

	add_operand(checker, sequence, read_binding(checker, loc, pointer));
	return enclose(checker, pointer, sequence);
}
