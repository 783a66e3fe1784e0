/*
 * Where variables and aggregations are kept.
 *
 * A program may name only 64 maps, so those with keys share hash maps by shape, with their index in
 * each key. An aggregation's key also holds the CPU, so that no two CPUs write the same value.
 */
#include "compile/clause_usage.h"
#include "compile/passes.h"
#include "probe/attach/preemption.h"

enum {
	WORD = sizeof(uint64_t),
	MAX_SHAPES = 12, /* for aggregations, which take two maps each, and again for variables */
	MAX_AGGREGATIONS = 1 << (KEY_GENERATION_SHIFT - KEY_INDEX_SHIFT),
	LARGEST_IN_CPU_AREA = 16 * 1024,
	LARGEST_TASK_STORAGE = 2048,
	LARGEST_ENTRY = 2 << 20, /* the kernel allocates each in one piece */
	LARGEST_GLOBALS = 128 << 20,
	HASH_OVERHEAD = 64, /* the kernel's, for each entry */

	DEFAULT_AGGSIZE = 64 << 20,
	DEFAULT_KEYS = 256 * 1024, /* costs 16 bytes each before any is used */
	DEFAULT_KEYS_PER_CPU = 16 * 1024,
	KEYLESS_ENTRIES_PER_CPU = 1024,
	RESERVE_SIZE = 32 * 1024, /* per CPU */
	DEFAULT_DYNVARSIZE = 6 << 20,
};

/* One variable's or aggregation's need for a hash map. */
struct map_request {
	uint32_t key_size, value_size;
	uint32_t cost;
	bool has_keys;
	uint32_t shape;
};

typedef VEC(struct map_request) map_request_list;

struct planner {
	struct visitor visitor;
	struct bpf_image *image;
	const struct clause *clause;
	bool only_at_end, may_run_at_end, holds_no_locks; /* of that clause */

	struct agg_usage {
		bool cut_at_end, cut_earlier, updated_at_end;
	} * agg_usage;     /* by aggregation */
	bool *under_locks; /* by variable */
};

bool action_cuts(const struct action *action)
{
	return action->kind == ACTION_PRINTA || action->kind == ACTION_CLEAR ||
	       action->kind == ACTION_TRUNC;
}

uint64_t aggregation_budget(const struct options *options)
{
	return options->aggsize ?: DEFAULT_AGGSIZE;
}

static void widen_keys(const struct planner *planner, struct field *keys, const expr_list *values)
{
	for (size_t i = 0; i < values->count; i++) {
		uint32_t size = field_size_for(planner->image, planner->clause, values->items[i]);

		keys[i].size = MAX(keys[i].size, size);
	}
}

static void note_variable(struct visitor *visitor, const struct expr *expr)
{
	struct planner *planner = CONTAINER_OF(visitor, struct planner, visitor);

	if (expr->kind != EXPR_VARIABLE)
		return;
	widen_keys(planner, planner->image->variables[expr->variable->index].keys, &expr->operands);
	planner->under_locks[expr->variable->index] |= !planner->holds_no_locks;
}

static void note_aggregation(struct visitor *visitor, const struct stmt *stmt)
{
	struct planner *planner = CONTAINER_OF(visitor, struct planner, visitor);

	if (stmt->kind == STMT_AGGREGATE) {
		widen_keys(planner, stmt->aggregation->keys.items, &stmt->operands);
		planner->agg_usage[stmt->aggregation->index].updated_at_end |=
			planner->may_run_at_end;
	}
	if (stmt->kind != STMT_ACTION || !action_cuts(stmt->action))
		return;
	vec_for_each(aggregation, &stmt->action->aggregations) {
		planner->agg_usage[(*aggregation)->index].cut_at_end |= planner->may_run_at_end;
		planner->agg_usage[(*aggregation)->index].cut_earlier |= !planner->only_at_end;
	}
}

static void note_clause(struct planner *planner, const struct clause *clause)
{
	planner->clause = clause;
	planner->only_at_end = planner->holds_no_locks = clause->probes.count;
	planner->may_run_at_end = false;
	vec_for_each(probe, &clause->probes) {
		uint32_t id = (*probe)->id;
		const struct enabling *enabling =
			map_get(&planner->image->enablings, &id, sizeof(id));

		planner->only_at_end &= id == PROBE_END;
		planner->may_run_at_end |= id == PROBE_END || id == PROBE_ERROR;
		planner->holds_no_locks &= enabling->holds_no_locks;
	}
	visit_clause(&planner->visitor, clause);
}

/* Rounds up to WORD times a power of 2^coarseness; a coarseness of 0 leaves the size alone. */
static uint32_t round_size(uint32_t size, unsigned coarseness)
{
	uint64_t rounded = WORD;

	while (coarseness && rounded < size)
		rounded <<= coarseness;
	return coarseness ? MIN(rounded, LARGEST_ENTRY) : size;
}

static map_request_list shapes_at(struct arena *arena, const map_request_list *requests,
				  unsigned coarseness)
{
	map_request_list shapes = { 0 };

	vec_for_each(request, requests) {
		struct map_request wanted = { round_size(request->key_size, coarseness),
					      round_size(request->value_size, coarseness),
					      UINT32_MAX };
		size_t i = 0;

		while (i < shapes.count && (shapes.items[i].key_size != wanted.key_size ||
					    shapes.items[i].value_size != wanted.value_size))
			i++;
		if (i == shapes.count)
			vec_push_in(arena, &shapes, wanted);
		if (shapes.count > MAX_SHAPES)
			break;
		shapes.items[i].cost = MIN(shapes.items[i].cost, request->cost);
		shapes.items[i].has_keys |= request->has_keys;
		request->shape = i;
	}
	return shapes;
}

/* Sorts the requests into few enough shapes. Each shape has the lowest cost among its own. */
static map_request_list find_shapes(struct arena *arena, const map_request_list *requests)
{
	for (unsigned coarseness = 0;; coarseness++) {
		map_request_list shapes = shapes_at(arena, requests, coarseness);

		if (shapes.count <= MAX_SHAPES)
			return shapes;
	}
}

/* A size that the user set counts strings at their full width, as in DTrace. */
static uint32_t declared_size(const struct field *keys, size_t count)
{
	uint32_t size = WORD;

	for (size_t i = 0; i < count; i++)
		size += align_up(keys[i].type->size, WORD);
	return size;
}

static struct error *check_fits(const struct map_request *request, const char *sigil,
				const char *name, const char *option, uint64_t size)
{
	if ((uint64_t)request->key_size + request->value_size > LARGEST_ENTRY)
		return error_new("one element of %s%s is past the limit of %d bytes", sigil, name,
				 LARGEST_ENTRY);
	if (size && request->cost > size)
		return error_new("%s is too small: one element of %s%s needs %u bytes", option,
				 sigil, name, request->cost);
	return NULL;
}

static void add_aggregation_maps(struct bpf_image *image, const struct map_request *shape,
				 size_t shapes)
{
	uint64_t cpus = image->slot_count;
	uint64_t entries = aggregation_budget(image->options) / shape->cost * cpus;
	struct map_spec spec = { "aggregations", BPF_MAP_TYPE_HASH, shape->key_size,
				 shape->value_size, .flags = BPF_F_NO_PREALLOC };

	if (!image->options->aggsize)
		entries = MIN(entries,
			      MAX(DEFAULT_KEYS / ((shapes + 1) / 2), DEFAULT_KEYS_PER_CPU * cpus));
	if (!shape->has_keys)
		entries = MIN(entries,
			      KEYLESS_ENTRIES_PER_CPU * cpus * image->program->aggregations.count);
	spec.max_entries = MIN(entries, 1 << 26);
	add_map(image, spec);

	spec.name = "reserve";
	spec.flags = 0;
	spec.max_entries =
		(1 + RESERVE_SIZE / (spec.key_size + spec.value_size + HASH_OVERHEAD)) * cpus;
	add_map(image, spec);
}

static uint64_t take(uint64_t *used, uint64_t size)
{
	*used += align_up(size, WORD);
	return *used - align_up(size, WORD);
}

static struct error *plan_aggregations(const struct planner *planner, uint64_t *memory_used)
{
	struct bpf_image *image = planner->image;
	uint32_t first_map = image->maps.count;
	map_request_list requests = { 0 };

	vec_for_each(each, &image->program->aggregations) {
		struct aggregation *aggregation = *each;
		struct aggregation_storage *storage = &image->aggregations[aggregation->index];
		struct agg_usage agg_usage = planner->agg_usage[aggregation->index];
		struct field *keys = aggregation->keys.items;
		size_t key_count = aggregation->keys.count;

		aggregation->key_size = place_fields(keys, key_count, 0);

		struct map_request request = { WORD + aggregation->key_size,
					       aggregation_words(aggregation) * WORD,
					       .has_keys = key_count };

		storage->cost = request.cost =
			request.value_size + (image->options->aggsize
						      ? declared_size(keys, key_count)
						      : request.key_size);
		TRY(check_fits(&request, "@", aggregation->name, "aggsize",
			       image->options->aggsize));

		storage->is_cut =
			agg_usage.cut_earlier || (agg_usage.cut_at_end && agg_usage.updated_at_end);
		if (storage->is_cut || options_want_totals(image->options) ||
		    aggregation_has_user_stack(aggregation))
			storage->generation = take(memory_used, WORD);
		if (!key_count && !storage->generation && request.value_size <= LARGEST_IN_CPU_AREA)
			storage->in_cpu_area =
				take(&image->memory.cpu_area_size, WORD + request.value_size);
		else
			vec_push_in(&image->arena, &requests, request);
	}

	map_request_list shapes = find_shapes(&image->arena, &requests);
	const struct map_request *request = requests.items;

	vec_for_each(shape, &shapes)
		add_aggregation_maps(image, shape, shapes.count);
	for (size_t i = 0; request && i < image->program->aggregations.count; i++) {
		if (!image->aggregations[i].in_cpu_area) {
			image->aggregations[i].map = first_map + 2 * request++->shape;
			image->aggregations[i].reserve = image->aggregations[i].map + 1;
		}
	}
	return NULL;
}

/* Task storage is the fastest, and ends with its thread, but it allocates and has no limit. */
static bool suits_task_storage(const struct planner *planner, const struct variable *variable,
			       uint64_t used)
{
	return variable->scope == SCOPE_THREAD && !variable->keys.count &&
	       type_is_scalar(variable->type) && !planner->under_locks[variable->index] &&
	       !planner->image->options->dynvarsize && used < LARGEST_TASK_STORAGE &&
	       task_storage_is_exact(planner->image->catalog);
}

static struct map_request variable_request(const struct variable *variable, struct field *keys)
{
	size_t count = variable->keys.count;
	uint32_t lead = variable->scope == SCOPE_THREAD ? 2 * WORD : WORD;
	uint64_t size = MIN(MAX(variable->type->size, 1), LARGEST_ENTRY);

	return (struct map_request){ .key_size = place_fields(keys, count, lead),
				     .value_size = align_up(size, WORD),
				     .cost = size + (count ? declared_size(keys, count) : 0) };
}

/*
 * The kernel allocates every entry at once, at many times what DTrace counts for it. So a small
 * dynvarsize is counted in DTrace's way, and a large one by the memory that it really takes.
 */
static void add_variable_map(struct bpf_image *image, const struct map_request *shape,
			     size_t shapes)
{
	uint64_t wanted = image->options->dynvarsize;
	uint64_t entries = 1 + MAX(wanted, DEFAULT_DYNVARSIZE) / ((shapes + 1) / 2) /
				       (shape->key_size + shape->value_size + HASH_OVERHEAD);

	if (wanted)
		entries = MIN(entries, wanted / shape->cost);
	add_map(image, (struct map_spec){ "variables", BPF_MAP_TYPE_HASH, shape->key_size,
					  shape->value_size, MIN(entries, 1 << 26) });
}

static struct error *plan_variables(const struct planner *planner, uint64_t *memory_used)
{
	struct bpf_image *image = planner->image;
	uint32_t first_map = image->maps.count;
	uint64_t task_used = 0;
	map_request_list requests = { 0 };

	vec_for_each(each, &image->program->variables) {
		const struct variable *variable = *each;
		struct variable_storage *storage = &image->variables[variable->index];

		if (variable->scope == SCOPE_CLAUSE) {
			storage->kind = STORED_IN_FIRING;
		} else if (variable->scope == SCOPE_GLOBAL && !variable->keys.count) {
			storage->offset = take(memory_used, variable->type->size);
			if (*memory_used > LARGEST_GLOBALS)
				return error_new(
					"%s takes the global variables past their limit of %d MiB",
					variable->name, LARGEST_GLOBALS >> 20);
		} else if (suits_task_storage(planner, variable, task_used)) {
			storage->kind = STORED_IN_TASK;
			storage->offset = take(&task_used, WORD);
			storage->map = MAP_THREADS;
		} else {
			storage->kind = STORED_IN_HASH;
			vec_push_in(&image->arena, &requests,
				    variable_request(variable, storage->keys));
			TRY(check_fits(&vec_last(&requests), "", variable->name, "dynvarsize",
				       image->options->dynvarsize));
		}
	}
	image->maps.items[MAP_THREADS] =
		(struct map_spec){ "threads", BPF_MAP_TYPE_TASK_STORAGE, sizeof(int), task_used,
				   0,         BPF_F_NO_PREALLOC };

	map_request_list shapes = find_shapes(&image->arena, &requests);
	const struct map_request *request = requests.items;

	vec_for_each(shape, &shapes)
		add_variable_map(image, shape, shapes.count);
	for (size_t i = 0; request && i < image->program->variables.count; i++) {
		if (image->variables[i].kind == STORED_IN_HASH)
			image->variables[i].map = first_map + request++->shape;
	}
	return NULL;
}

static struct planner start_planner(struct bpf_image *image)
{
	struct arena *arena = &image->arena;
	const struct program *program = image->program;

	image->aggregations =
		arena_array(arena, program->aggregations.count, sizeof(*image->aggregations));
	image->variables = arena_array(arena, program->variables.count, sizeof(*image->variables));
	vec_for_each(variable, &program->variables) {
		const type_list *types = &(*variable)->keys;
		struct field *keys = arena_array(arena, types->count, sizeof(*keys));

		/* The only clauses that use a variable may come while the script runs. */
		for (size_t i = 0; i < types->count; i++)
			keys[i] = (struct field){ types->items[i],
						  .size = type_is_scalar(types->items[i]) ? WORD
											  : 0 };
		image->variables[(*variable)->index].keys = keys;
	}
	return (struct planner){
		.visitor = { note_variable, note_aggregation },
		.image = image,
		.agg_usage =
			arena_array(arena, program->aggregations.count, sizeof(struct agg_usage)),
		.under_locks = arena_array(arena, program->variables.count, sizeof(bool)),
	};
}

struct error *plan_storage(struct bpf_image *image)
{
	struct memory_layout *memory = &image->memory;
	struct planner planner = start_planner(image);
	uint64_t used = sizeof(struct trace_control);

	if (image->program->aggregations.count > MAX_AGGREGATIONS)
		return error_new("a script may have at most %d aggregations", MAX_AGGREGATIONS);
	vec_for_each(clause, &image->program->clauses)
		note_clause(&planner, *clause);

	memory->cpu_area_size = sizeof(struct cpu_area);
	TRY(plan_aggregations(&planner, &used));
	memory->cpu_area_size = align_up(memory->cpu_area_size, _Alignof(struct cpu_area));

	memory->speculations = take(&used, image->options->nspec * sizeof(struct speculation));
	memory->globals = used = align_up(used, _Alignof(struct cpu_area));
	TRY(plan_variables(&planner, &used));
	memory->globals_size = used - memory->globals;

	memory->cpu_areas = align_up(used, _Alignof(struct cpu_area));
	memory->buffer_positions = memory->cpu_areas + image->cpu_count * memory->cpu_area_size;
	memory->frames =
		memory->buffer_positions + image->slot_count * sizeof(struct buffer_positions);
	return NULL;
}
