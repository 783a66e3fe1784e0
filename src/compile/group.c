/*
 * Sites that run the same clauses, and agree on the arguments that those read, share a program.
 * All system calls share one whatever their clauses, since the kernel would run every one of them.
 * So do all returns after tail calls, which must fire in order.
 */
#include "base/text.h"
#include "compile/clause_usage.h"
#include "compile/passes.h"
#include "probe/attach/emulation.h"
#include "probe/attach/equivalent_entry.h"
#include "probe/attach/loader.h"
#include "probe/attach/raw_tracepoint.h"
#include "probe/named.h"

enum {
	MAX_PROBES = 250000
};

struct grouping {
	struct bpf_image *image;
	struct map progs;   /* by what their sites have in common */
	struct map members; /* the row + 1 of each probe in each BPF program */
	struct map usages;  /* of each clause */
	struct text key;
};

static void grouping_free(struct grouping *grouping)
{
	map_free(&grouping->progs);
	map_free(&grouping->members);
	map_free(&grouping->usages);
	text_free(&grouping->key);
}

static struct enabling *enabling_of(const struct bpf_image *image, uint32_t probe_id)
{
	return map_get(&image->enablings, &probe_id, sizeof(probe_id));
}

clause_list clauses_of(const struct bpf_image *image, uint32_t probe_id)
{
	const struct enabling *enabling = enabling_of(image, probe_id);

	return enabling ? enabling->clauses : (clause_list){ 0 };
}

/* A clause that comes late to a probe gets a program of its own there. */
static void find_enablings(struct bpf_image *image)
{
	while (image->clauses_grouped < image->program->clauses.count) {
		struct clause *clause = image->program->clauses.items[image->clauses_grouped++];

		vec_for_each(probe, &clause->probes) {
			struct enabling **enabling = (struct enabling **)map_slot(
				&image->enablings, &(*probe)->id, sizeof((*probe)->id));

			if (!*enabling || (*enabling)->compiled)
				*enabling =
					ARENA_NEW(&image->arena, struct enabling, .probe = *probe);
			vec_push_in(&image->arena, &(*enabling)->clauses, clause);
		}
	}
}

#define ADD_TO_KEY(key, lvalue) text_append(key, &(lvalue), sizeof(lvalue))

static void add_location(struct text *key, const struct site *site, size_t index)
{
	struct location location = { 0 };

	if (index < site->argument_count)
		location = site->arguments[index];

	int64_t parts[] = { location.kind,
			    location.space,
			    location.offset,
			    location.base,
			    location.index,
			    location.scale,
			    location.shift,
			    location.size,
			    location.is_signed,
			    location.address_size,
			    location.adds_thread_pointer };

	ADD_TO_KEY(key, parts);
}

static const struct clause_usage *usage_of(struct grouping *grouping, const struct clause *clause)
{
	void **slot = map_slot(&grouping->usages, &clause, sizeof(clause));

	if (!*slot) {
		struct clause_usage usage = clause_usage_start(NULL);

		visit_clause(&usage.visitor, clause);
		*slot = arena_copy(&grouping->image->arena, &usage, sizeof(usage));
	}
	return *slot;
}

struct location_collector {
	struct visitor visitor;
	struct grouping *grouping;
	const struct site *site;
};

static void add_named_location(struct visitor *visitor, const struct expr *expr)
{
	struct location_collector *collector =
		CONTAINER_OF(visitor, struct location_collector, visitor);
	struct grouping *grouping = collector->grouping;

	if (expr->kind != EXPR_NAMED)
		return;

	const struct location_expr *location =
		site_location(grouping->image->catalog, collector->site, expr->string);

	ADD_TO_KEY(&grouping->key, location);
}

static void make_key(struct grouping *grouping, const struct site *site, const clause_list *clauses)
{
	struct text *key = &grouping->key;
	uint32_t arguments = 0;

	key->length = 0;
	ADD_TO_KEY(key, site->mechanism);
	if (site->on_return)
		ADD_TO_KEY(key, site->insn->function->module->decoder);
	if (shares_one_program(site->mechanism))
		return;
	text_putc(key, site_repeats(site));
	text_putc(key, site->trap == TRAP_PROGRAM_EMULATES_ARITHMETIC);
	text_putc(key, grouping->image->options->scope && probe_is_tick(site->probe));
	if (site->mechanism->selector == SELECT_NONE)
		ADD_TO_KEY(key, site);
	ADD_TO_KEY(key, site->condition);
	ADD_TO_KEY(key, site->btf_id);
	ADD_TO_KEY(key, site->btf_fd);
	vec_for_each(clause, clauses) {
		ADD_TO_KEY(key, *clause);
		arguments |= usage_of(grouping, *clause)->arguments;
		if (site->insn)
			visit_clause(&(struct location_collector){ { add_named_location },
								   grouping,
								   site }
					      .visitor,
				     *clause);
	}
	for (size_t i = 0; i < MAX_PROBE_ARGUMENTS; i++) {
		if (arguments & 1U << i)
			add_location(key, site, i);
	}
}

static struct compiled_prog *add_prog(struct bpf_image *image, const struct mechanism *mechanism)
{
	vec_push_in(&image->arena, &image->progs,
		    ARENA_NEW(&image->arena, struct compiled_prog, .mechanism = mechanism,
			      .number = image->progs.count));
	return vec_last(&image->progs);
}

struct compiled_prog *add_runtime_program(struct bpf_image *image,
					  const struct mechanism *mechanism, const char *name)
{
	struct compiled_prog *prog = add_prog(image, mechanism);

	map_put_string(&prog->generated, name, map_get_string(&image->runtime, name));
	return prog;
}

/* Where a probe stands among a BPF program's, plus one; 0 if it is not among them yet. */
static uintptr_t *membership(struct grouping *grouping, const struct compiled_prog *prog,
			     const struct probe *probe)
{
	const void *pair[] = { prog, probe };

	return (uintptr_t *)map_slot(&grouping->members, pair, sizeof(pair));
}

static struct compiled_prog *add_site(struct grouping *grouping, const struct site *site)
{
	struct bpf_image *image = grouping->image;
	struct enabling *enabling = enabling_of(image, site->probe->id);

	enabling->holds_no_locks = site->mechanism->holds_no_locks &&
				   (enabling->holds_no_locks || !enabling->compiled);
	enabling->compiled = true;
	make_key(grouping, site, &enabling->clauses);

	void **slot = map_slot(&grouping->progs, grouping->key.bytes, grouping->key.length);
	struct compiled_prog *prog = *slot ?: (*slot = add_prog(image, site->mechanism));
	uintptr_t *row = membership(grouping, prog, site->probe);

	if (!*row) {
		vec_push_in(&image->arena, &prog->probes, site->probe);
		*row = prog->probes.count;
	}
	vec_push_in(&image->arena, &prog->sites, site);
	vec_push_in(&image->arena, &prog->cookies, (uint64_t)site->tag << 32 | (*row - 1));
	if (!shares_one_program(site->mechanism))
		prog->clauses = enabling->clauses;
	return prog;
}

/* The return program runs the clauses, with the cookie that the jump's own program passes on. */
static void add_tail_call(struct grouping *grouping, const struct site *jump)
{
	struct bpf_image *image = grouping->image;
	struct site *returned = arena_copy(&image->arena, jump, sizeof(*jump));

	returned->mechanism = jump->on_return;
	returned->condition = NULL;
	returned->trap = TRAP_NONE;

	const struct compiled_prog *return_program = add_site(grouping, returned);
	const void *key[] = { return_program, jump->condition,
			      jump->precedes_entry ? grouping : NULL };
	void **slot = map_slot(&grouping->progs, key, sizeof(key));
	struct compiled_prog *prog = *slot ?: (*slot = add_prog(image, jump->mechanism));

	prog->return_program = return_program;
	vec_push_in(&image->arena, &prog->sites, jump);
	vec_push_in(&image->arena, &prog->cookies, vec_last(&return_program->cookies));
}

static void gather_clauses(struct grouping *grouping, struct compiled_prog *prog)
{
	vec_for_each(clause, &grouping->image->program->clauses) {
		vec_for_each(probe, &(*clause)->probes) {
			if (*membership(grouping, prog, *probe)) {
				vec_push_in(&grouping->image->arena, &prog->clauses, *clause);
				break;
			}
		}
	}
}

/* Whether a probe's clauses could tell one instruction of a prologue from another. */
static bool sees_position(struct grouping *grouping, uint32_t probe_id)
{
	clause_list clauses = clauses_of(grouping->image, probe_id);

	vec_for_each(clause, &clauses) {
		const struct clause_usage *usage = usage_of(grouping, *clause);

		if ((*clause)->is_source || usage->reads_registers ||
		    usage->builtins[BUILTIN_USTACK] || usage->builtins[BUILTIN_JSTACK] ||
		    usage->builtins[BUILTIN_BRANCHES])
			return true;
	}
	return false;
}

/* A destructive action could change what the skipped instructions have already read. */
static bool may_move(struct grouping *grouping, const struct site *site)
{
	const struct options *options = grouping->image->options;

	return site->may_move && options->emulation != EMULATION_IN_PLACE &&
	       !options->destructive && !sees_position(grouping, site->probe->id) &&
	       !sees_position(grouping, PROBE_ERROR);
}

static void choose_trap(struct grouping *grouping, struct site *site)
{
	struct catalog *catalog = grouping->image->catalog;

	site->trap = site_trap_kind(catalog, site);
	if (site->trap == TRAP_PROGRAM_EMULATES_ARITHMETIC && grouping->image->reads_flags)
		site->trap = TRAP_STEPPED;
	if (site->trap == TRAP_STEPPED && may_move(grouping, site))
		move_to_equivalent_entry(catalog, site);
}

static struct error *add_sites_of(struct grouping *grouping, const struct provider *provider)
{
	struct bpf_image *image = grouping->image;
	probe_list enabled = { 0 };
	site_list sites = { 0 };

	map_for_each(entry, &image->enablings) {
		const struct enabling *enabling = entry->value;

		if (!enabling->compiled && enabling->probe->provider == provider)
			vec_push_in(&image->arena, &enabled, enabling->probe);
	}
	if (enabled.count && provider->sites)
		TRY(provider->sites(image->catalog, &enabled, &sites));
	vec_for_each(site, &sites) {
		choose_trap(grouping, site);
		if (site->on_return)
			add_tail_call(grouping, site);
		else
			add_site(grouping, site);
	}
	vec_for_each(probe, &enabled)
		enabling_of(image, (*probe)->id)->compiled = true;
	return NULL;
}

/* vtimestamp needs a program that has no probe and no clause. */
static void add_vtime_keeper(struct bpf_image *image)
{
	static const struct mechanism on_switch = {
		.name = "vtimestamp",
		.program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
		.attach = raw_tracepoint_attach,
	};
	static const struct site site = { .mechanism = &on_switch, .name = "sched_switch" };
	struct clause_usage usage = clause_usage_start(NULL);

	vec_for_each(clause, &image->program->clauses)
		visit_clause(&usage.visitor, *clause);
	if (!usage.builtins[BUILTIN_VTIMESTAMP])
		return;

	struct compiled_prog *prog = add_runtime_program(image, &on_switch, "vtime_on_switch");

	vec_push_in(&image->arena, &prog->sites, &site);
}

/* Noticing a dlopen() needs a program that has no probe and no clause. */
static void add_loader_watch(struct bpf_image *image)
{
	site_list sites = { 0 };

	loader_new_sites(image->catalog, &sites);
	if (!sites.count)
		return;

	struct compiled_prog *prog = add_runtime_program(
		image, sites.items[0].mechanism,
		image->catalog->pid_namespace ? "loader_changed_in_namespace" : "loader_changed");

	prog->sleepable = true;
	vec_for_each(site, &sites) {
		vec_push_in(&image->arena, &prog->sites, site);
		vec_push_in(&image->arena, &prog->cookies, site->tag);
	}
}

struct error *group_sites(struct bpf_image *image)
{
	CLEANUP(grouping_free) struct grouping grouping = { .image = image };

	if (!image->memory.sealed)
		add_vtime_keeper(image);
	add_loader_watch(image);
	for (size_t i = image->clauses_grouped; i < image->program->clauses.count; i++)
		image->reads_flags |=
			usage_of(&grouping, image->program->clauses.items[i])->reads_flags;
	find_enablings(image);
	if (image->enablings.entries.count > MAX_PROBES)
		return error_new("a script may enable at most %d probes, and this has %zu",
				 MAX_PROBES, image->enablings.entries.count);
	for (size_t i = 0; i < image->catalog->providers.count; i++)
		TRY(add_sites_of(&grouping, image->catalog->providers.items[i]));
	map_for_each(entry, &grouping.progs) {
		struct compiled_prog *prog = entry->value;

		if (shares_one_program(prog->mechanism))
			gather_clauses(&grouping, prog);
	}
	return NULL;
}
