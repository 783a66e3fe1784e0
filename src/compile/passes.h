/* The steps from a checked program to an image, in the order that compile.c takes them. */
#pragma once

#include "compile/bpf_image.h"
#include "flow/scope.h"
#include "probe/branch/recorder.h"

/* Creating a buffer costs time, so a script that prints only now and then gets a small one. */
enum {
	QUIET_BUFFER = 256 * 1024,
	BUSY_BUFFER = 4 << 20,
};

/* Finds the sites of new probes, and appends a BPF program for each group that can share one. */
MUST_USE struct error *group_sites(struct bpf_image *image);

/* If the script calls branches(): chooses a recorder, adds its maps, and finds its new hooks. */
MUST_USE struct error *plan_recorder(struct bpf_image *image, hook_list *hooks);
void add_recorder_programs(struct bpf_image *image, const hook_list *hooks);

/* If clauses read user memory at the entry of a system call, lets them wait for its pages. */
void add_resumers(struct bpf_image *image);

/* Appends a BPF program that has no probe and no clause, but is a function of bpf/. */
struct compiled_prog *add_runtime_program(struct bpf_image *image,
					  const struct mechanism *mechanism, const char *name);

/* Decides where each variable and aggregation is kept. */
MUST_USE struct error *plan_storage(struct bpf_image *image);

/* Tree to IR to BPF, for one BPF program. */
MUST_USE struct error *generate_code(struct bpf_image *image, struct compiled_prog *prog);

/* Sizes memory and the buffers, now that the code's needs are known. */
MUST_USE struct error *size_maps(struct bpf_image *image);

/* Adds the unwinder's maps, if the script names any place in a user program. */
void size_unwind_maps(struct bpf_image *image);

/* Adds the runtime functions that the code calls, and resolves every symbol. */
MUST_USE struct error *link_prog(struct bpf_image *image, struct compiled_prog *prog);

/* A member's offset in the running kernel. `path` is STRUCT.MEMBER. */
MUST_USE struct error *find_kernel_field(struct bpf_image *image, const char *path,
					 uint64_t *offset);

clause_list clauses_of(const struct bpf_image *image, uint32_t probe_id);

uint32_t add_map(struct bpf_image *image, struct map_spec spec);

/* Gives the fields their offsets, from `start`, and returns where they end. */
uint32_t place_fields(struct field *fields, size_t count, uint32_t start);

/* The bytes that a field needs for this value in this clause. */
uint32_t field_size_for(const struct bpf_image *image, const struct clause *clause,
			const struct expr *value);

/* What all of a CPU's aggregation keys may take. */
uint64_t aggregation_budget(const struct options *options);

/* Whether the action reads or resets its aggregations' data. */
bool action_cuts(const struct action *action);

/* Whether all the mechanism's probes share one program, whatever their clauses. */
static inline bool shares_one_program(const struct mechanism *mechanism)
{
	return mechanism->selector != SELECT_NONE && mechanism->selector != SELECT_COOKIE;
}

/* The kernel steps such an instruction one iteration at a time, but only in a process. */
static inline bool site_repeats(const struct site *site)
{
	return site->insn && site->insn->node->instruction.repeats &&
	       !site->insn->function->module->is_live;
}

static inline bool is_probe_name(const struct expr *expr)
{
	return expr->kind == EXPR_BUILTIN && expr->builtin >= BUILTIN_PROBEPROV &&
	       expr->builtin <= BUILTIN_PROBENAME;
}

static inline const char *probe_name_part(const struct probe *probe, enum builtin part)
{
	const char *parts[] = { probe->name.provider, probe->name.module, probe->name.function,
				probe->name.name };

	return parts[part - BUILTIN_PROBEPROV];
}

/* family.c. Call once the sites are known. */
void add_family_programs(struct bpf_image *image);

/* scope.c */
void add_scope_program(struct bpf_image *image);
bool probe_is_tick(const struct probe *probe);

/* False of BEGIN, END and tick, which fire for nobody. */
bool prog_fires_for_thread(const struct compiled_prog *prog);

/* Whether a firing outside the scope has nothing to do. */
bool scope_filters_prog(const struct bpf_image *image, const struct compiled_prog *prog);
