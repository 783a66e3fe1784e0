/* Walking the checked tree. */
#pragma once

#include "compile/bpf_image.h"

/* Either function may be NULL. A node is visited before its parts, in the order of the code. */
struct visitor {
	void (*expr)(struct visitor *visitor, const struct expr *expr);
	void (*stmt)(struct visitor *visitor, const struct stmt *stmt);

	/* If set, the clauses that STMT_FIRE runs are visited too. */
	const struct bpf_image *follow_fire;
	unsigned nesting; /* of the statement being visited, in ifs and loops */
	unsigned loop_nesting;
};

void visit_expr(struct visitor *visitor, const struct expr *expr);
void visit_stmt(struct visitor *visitor, const struct stmt *stmt);
void visit_clause(struct visitor *visitor, const struct clause *clause);

/* Whether this node, apart from its operands, reads the memory of a process. */
bool reads_user_memory(const struct expr *expr);

struct clause_usage {
	struct visitor visitor;
	size_t weight;      /* roughly, the code that it needs */
	uint32_t arguments; /* a bit for each */
	bool builtins[BUILTIN_COUNT];
	unsigned loops;
	unsigned call_depth; /* the longest call chain, counting loops and the runtime */
	bool exits, records, reads_old, reads_user;
	bool reads_flags;     /* the processor's, by uregs[] or regs[] */
	bool reads_registers; /* by uregs[], or for a variable that debug information locates */
};

/* Starts empty. Visit with its `visitor` to add to it. */
struct clause_usage clause_usage_start(const struct bpf_image *follow_fire);

static inline bool clause_usage_has_unwinder(const struct clause_usage *usage)
{
	return usage->builtins[BUILTIN_USTACK] || usage->builtins[BUILTIN_JSTACK] ||
	       usage->builtins[BUILTIN_USER_NAME] || usage->builtins[BUILTIN_UCALLER] ||
	       usage->builtins[BUILTIN_USTACKDEPTH];
}
