/* Adding to an aggregation. Each word is updated atomically, as probes interrupt one another. */
#include "compile/lower/lower.h"

struct ir_value cut_generation(struct lowering *lowering, const struct aggregation *aggregation)
{
	struct ir_function *ir = lowering->ir;
	uint32_t counter = lowering->image->aggregations[aggregation->index].generation;
	struct ir_value cut = lowering->cuts[aggregation->index];
	label already = ir_label(ir);

	if (!counter)
		return constant(0);
	ir_branch(ir, BPF_JNE, ir_load(ir, cut, WORD), constant(0), already);
	ir_store(ir, cut, WORD,
		 ir_alu(ir, BPF_ADD, ir_atomic_add(ir, memory_at(counter), WORD, constant(1)),
			constant(1)));
	ir_place(ir, already);
	return ir_alu(ir, BPF_SUB, ir_load(ir, cut, WORD), constant(1));
}

static struct ir_value value_in_cpu_area(struct lowering *lowering,
					 const struct aggregation *aggregation)
{
	struct ir_function *ir = lowering->ir;
	const struct memory_layout *memory = &lowering->image->memory;
	struct ir_value cpu = ir_helper(ir, BPF_FUNC_get_smp_processor_id);
	struct ir_value area =
		ir_alu(ir, BPF_ADD, ir_alu(ir, BPF_MUL, cpu, constant(memory->cpu_area_size)),
		       constant(memory->cpu_areas));
	struct ir_value in_use =
		displaced(ir_memory(ir, memory_at(0), area, true),
			  lowering->image->aggregations[aggregation->index].in_cpu_area);

	ir_store(ir, in_use, WORD, constant(true));
	return displaced(in_use, WORD);
}

static struct ir_value build_key(struct lowering *lowering, const struct stmt *stmt)
{
	const struct aggregation *aggregation = stmt->aggregation;
	uint32_t map = lowering->image->aggregations[aggregation->index].map;
	uint32_t size = lowering->image->maps.items[map].key_size,
		 used = WORD + aggregation->key_size;
	struct ir_value key =
		local_for_fields(lowering, aggregation->keys.items, aggregation->keys.count, size);

	lower_fields(lowering, aggregation->keys.items, &stmt->operands, displaced(key, WORD),
		     true);
	zero_bytes(lowering, displaced(key, used), size - used);
	return key;
}

/* The generation is read last, and nothing between here and the update can sleep. */
static struct ir_value value_in_map(struct lowering *lowering,
				    const struct aggregation *aggregation, struct ir_value key,
				    label dropped)
{
	struct ir_function *ir = lowering->ir;
	const struct aggregation_storage *storage =
		&lowering->image->aggregations[aggregation->index];
	struct ir_value map = { VALUE_MAP, storage->map },
			reserve = { VALUE_MAP, storage->reserve };
	struct ir_value lead = ir_alu(ir, BPF_OR, ir_helper(ir, BPF_FUNC_get_smp_processor_id),
				      constant((int64_t)aggregation->index << KEY_INDEX_SHIFT));
	struct ir_value value = ir_tracked(ir, ir_variable(ir));
	label found = ir_label(ir);

	if (storage->generation)
		lead = ir_alu(ir, BPF_OR, lead,
			      ir_alu(ir, BPF_LSH, ir_load(ir, memory_at(storage->generation), WORD),
				     constant(KEY_GENERATION_SHIFT)));
	ir_store(ir, key, WORD, lead);

	ir_move(ir, value, ir_tracked(ir, ir_helper(ir, BPF_FUNC_map_lookup_elem, map, key)));
	ir_branch(ir, BPF_JNE, value, constant(0), found);
	ir_move(ir, value,
		ir_tracked(ir, ir_call(ir, "aggregation_insert", map, reserve, key,
				       constant(storage->cost))));
	ir_branch(ir, BPF_JEQ, value, constant(0), dropped);
	ir_place(ir, found);
	return value;
}

/* `sign` is 0 or -1. */
static struct ir_value with_sign(struct ir_function *ir, struct ir_value value,
				 struct ir_value sign)
{
	return ir_alu(ir, BPF_SUB, ir_alu(ir, BPF_XOR, value, sign), sign);
}

/* 1 for a value from 1 to 2^63, and 0 for 0. */
static struct ir_value is_positive(struct ir_function *ir, struct ir_value value)
{
	return ir_alu(ir, BPF_RSH, ir_alu(ir, BPF_SUB, constant(0), value), constant(63));
}

/* It counts the magnitude's bits. A call would cost more than that, and a branch would mispredict.
 */
static struct ir_value quantize_bucket(struct ir_function *ir,
				       const struct aggregation *aggregation,
				       struct ir_value sample)
{
	struct ir_value sign = ir_alu(ir, BPF_ARSH, sample, constant(63));
	struct ir_value rest = with_sign(ir, sample, sign);

	/* INT64_MIN has one bit too many, and shares the last bucket. */
	rest = ir_alu(ir, BPF_SUB, rest, ir_alu(ir, BPF_RSH, rest, constant(63)));

	struct ir_value bits = is_positive(ir, rest);

	for (int power = 5; power >= 0; power--) {
		struct ir_value high = ir_alu(ir, BPF_RSH, rest, constant(1 << power));
		struct ir_value shift = ir_alu(ir, BPF_LSH, is_positive(ir, high), constant(power));

		rest = ir_alu(ir, BPF_RSH, rest, shift);
		bits = ir_alu(ir, BPF_ADD, bits, shift);
	}
	return ir_alu(ir, BPF_ADD, with_sign(ir, bits, sign),
		      constant(aggregation_words(aggregation) / 2));
}

static struct ir_value llquantize_bucket(struct lowering *lowering,
					 const struct aggregation *aggregation,
					 struct ir_value sample)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value sign = ir_alu(ir, BPF_ARSH, sample, constant(63));
	uint64_t bound = 1;

	for (int64_t i = 0; i < aggregation->low; i++)
		bound *= aggregation->factor;

	struct ir_value distance = ir_call(
		ir, "llquantize_distance", sample, constant(aggregation->factor), constant(bound),
		constant(aggregation->high - aggregation->low + 1), constant(aggregation->step));

	return ir_alu(ir, BPF_ADD, with_sign(ir, distance, sign),
		      constant(aggregation_words(aggregation) / 2));
}

/* No value unless it is a histogram. */
static struct ir_value bucket_of(struct lowering *lowering, const struct aggregation *aggregation,
				 struct ir_value sample)
{
	switch (aggregation->function) {
	case AGGREGATE_QUANTIZE:
		return quantize_bucket(lowering->ir, aggregation, sample);
	case AGGREGATE_LQUANTIZE:
		return ir_call(lowering->ir, "lquantize_bucket", sample, constant(aggregation->low),
			       constant(aggregation->step),
			       constant(aggregation_words(aggregation) - 2));
	case AGGREGATE_LLQUANTIZE:
		return llquantize_bucket(lowering, aggregation, sample);
	default:
		return (struct ir_value){ 0 };
	}
}

static void add_sample(struct lowering *lowering, enum aggregating_function function,
		       struct ir_value words, struct ir_value sample)
{
	struct ir_function *ir = lowering->ir;

	if (function == AGGREGATE_MIN || function == AGGREGATE_MAX) {
		ir_call(ir, "aggregate_greatest", words,
			ir_alu(ir, BPF_XOR, sample,
			       constant(function == AGGREGATE_MIN ? INT64_MAX : INT64_MIN)));
		return;
	}
	ir_atomic_add(ir, words, WORD, function == AGGREGATE_SUM ? sample : constant(1));
	if (function == AGGREGATE_AVG || function == AGGREGATE_STDDEV)
		ir_atomic_add(ir, displaced(words, WORD), WORD, sample);
	if (function == AGGREGATE_STDDEV)
		ir_call(ir, "aggregate_square", displaced(words, 2 * WORD), sample);
}

void lower_aggregate(struct lowering *lowering, const struct stmt *stmt)
{
	struct ir_function *ir = lowering->ir;
	const struct aggregation *aggregation = stmt->aggregation;
	bool in_map = !lowering->image->aggregations[aggregation->index].in_cpu_area;
	struct ir_value key = in_map ? build_key(lowering, stmt) : (struct ir_value){ 0 };
	struct ir_value sample = stmt->value ? lower_value(lowering, stmt->value) : constant(0);
	struct ir_value weight = stmt->weight ? lower_value(lowering, stmt->weight) : constant(1);
	struct ir_value bucket = bucket_of(lowering, aggregation, sample);
	label done = ir_label(ir);

	if (lowering->cuts[aggregation->index].kind)
		ir_store(ir, lowering->cuts[aggregation->index], WORD, constant(0));

	bool counts_itself = lowering->prog->mechanism->may_sleep &&
			     lowering->image->aggregations[aggregation->index].generation;
	struct ir_value counter =
		counts_itself ? ir_call(ir, "aggregation_begin_update") : constant(0);
	struct ir_value words = in_map ? value_in_map(lowering, aggregation, key, done)
				       : value_in_cpu_area(lowering, aggregation);

	if (bucket.kind)
		ir_atomic_add(ir,
			      ir_index(ir, words, ir_alu(ir, BPF_MUL, bucket, constant(WORD)),
				       (aggregation_words(aggregation) - 1) * WORD),
			      WORD, weight);
	else
		add_sample(lowering, aggregation->function, words, sample);
	ir_place(ir, done);
	if (counts_itself)
		ir_call(ir, "aggregation_end_update", counter);
}
