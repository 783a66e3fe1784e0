/*
 * Clauses that have no probe yet, under -Z, and so no types for their args[].
 *
 * Such a clause is first checked without the statements that need those types. If some of them
 * assign, it is checked again with a stand-in for each untyped value, so that its variables and
 * aggregations exist for other clauses and have storage when the probes come. A stand-in takes the
 * type that its place demands, or else int64_t. That is a guess, so it is put off until another
 * clause misses a name, or the script ends.
 */
#include "lang/checker.h"

void excuse_missing_probe(struct checker *checker)
{
	if (!checker->clause.probe && checker->clause.untyped_reads)
		forget_failure(checker);
}

bool assigns(const struct ast_node *node)
{
	if (!node)
		return false;
	vec_for_each(child, &node->list)
		if (assigns(*child))
			return true;
	return node->kind == NODE_ASSIGN || node->kind == NODE_PREFIX ||
	       node->kind == NODE_POSTFIX || assigns(node->condition) || assigns(node->left) ||
	       assigns(node->right);
}

struct expr *new_stand_in(struct checker *checker, struct source_loc loc, const struct type *type)
{
	struct expr *expr = new_expr(checker, loc, EXPR_ARGUMENT, type);

	notes_of(expr)->is_stand_in = true;
	return expr;
}

struct expr *guess_if_untyped(struct checker *checker, const struct ast_node *node, unsigned reads,
			      struct expr *checked)
{
	const struct clause_state *clause = &checker->clause;

	if (!clause->guesses || !failed(checker) || clause->untyped_reads == reads || assigns(node))
		return checked;
	forget_failure(checker);
	return new_stand_in(checker, node->loc, builtin_typedef(checker, "int64_t"));
}

void guess_unmatched(struct checker *checker)
{
	vec_for_each(unmatched, &checker->unmatched) {
		if (unmatched->is_guessed || failed(checker))
			continue;

		struct clause *clause = unmatched->clause;
		const struct clause *complete =
			check_clause_for(checker,
					 (struct clause_state){ .all_probes = &clause->probes,
								.item = unmatched->item,
								.guesses = true },
					 clause->number);

		clause->predicate = complete->predicate;
		clause->body = complete->body;
		unmatched->is_incomplete = checker->clause.is_incomplete;
		unmatched->is_guessed = true;
	}
	checker->clause = (struct clause_state){ 0 };
}

static const struct unmatched_clause *find_unmatched(const struct checker *checker,
						     const struct item *item)
{
	vec_for_each(unmatched, &checker->unmatched) {
		if (unmatched->item == item)
			return unmatched;
	}
	return NULL;
}

void refuse_incomplete(struct checker *checker, const struct item *item)
{
	const struct unmatched_clause *unmatched = find_unmatched(checker, item);

	if (unmatched && unmatched->is_incomplete)
		fail(checker, item->loc, "D_ARGS_TYPE",
		     "args[] had no types when tracing began, so no storage was set aside for what "
		     "this clause assigns; cast each use of args[], or declare the variables");
}

void explain_late_failure(struct checker *checker, const struct item *item)
{
	if (failed(checker) && find_unmatched(checker, item))
		diagnose_context(
			&checker->session->diagnostics, (struct source_loc){ 0 },
			"args[] had no types when tracing began, and were taken for integers; "
			"cast them, use stringof(), or declare the variable");
}
