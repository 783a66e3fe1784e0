/* The programs that go on with a firing that has waited for a page: see lower/suspend.c. */
#include "compile/clause_usage.h"
#include "compile/passes.h"

static bool needs_resumers(const struct bpf_image *image, const struct compiled_prog *prog)
{
	struct clause_usage usage = clause_usage_start(image);

	if (prog->mechanism->selector != SELECT_SYSCALL_ENTRY)
		return false;
	vec_for_each(clause, &prog->clauses)
		visit_clause(&usage.visitor, *clause);
	return usage.reads_user;
}

/* It goes first, since a tracepoint runs programs in the order that they were attached. */
static void add_resumer(struct bpf_image *image, const struct compiled_prog *entry,
			const struct site *site, bool may_suspend)
{
	struct compiled_prog *prog =
		ARENA_NEW(&image->arena, struct compiled_prog, .mechanism = site->mechanism,
			  .probes = entry->probes, .clauses = entry->clauses,
			  .may_suspend = may_suspend, .resumes = entry);

	vec_push_in(&image->arena, &prog->sites, site);
	vec_push_in(&image->arena, &prog->cookies, 0);
	vec_push_in(&image->arena, &image->progs, prog);
	memmove(image->progs.items + 1, image->progs.items,
		(image->progs.count - 1) * sizeof(struct compiled_prog *));
	image->progs.items[0] = prog;
}

static void add_prefaulter(struct bpf_image *image, const struct site *site)
{
	struct compiled_prog *prog =
		add_runtime_program(image, site->mechanism, "prefault_for_suspended");

	prog->sleepable = prog->may_be_skipped = true;
	vec_push_in(&image->arena, &prog->sites, site);
}

void add_resumers(struct bpf_image *image)
{
	struct compiled_prog *entry = NULL;

	vec_for_each(prog, &image->progs) {
		if (!image->memory.sealed && needs_resumers(image, *prog))
			entry = *prog;
	}
	if (!entry)
		return;

	struct resume_sites *sites = arena_alloc(&image->arena, sizeof(*sites));

	entry->probes.items[0]->provider->resume_sites(image->catalog, sites);
	entry->may_suspend = true;
	add_resumer(image, entry, &sites->after_fault, true);
	add_resumer(image, entry, &sites->at_return, false);
	if (sites->prefault.mechanism)
		add_prefaulter(image, &sites->prefault);
}
