/*
 * The sink of -x oformat=folded, flamegraph and pprof. The aggregations that are keyed by stacks
 * become one profile, which is written at the end. All else goes to standard error, as text.
 */
#pragma once

#include "output/text/text_sink.h"

struct stack_sink;

/* Fails if the aggregations cannot be drawn. They, and all that the arguments name, must outlive
 * it. */
MUST_USE struct error *stack_sink_create(struct writer *writer, struct options *options,
					 struct names *names, struct type_store *types,
					 struct aggregation *const *aggregations, size_t count,
					 struct stack_sink **created);
void stack_sink_destroy(struct stack_sink *stacks);
DEFINE_CLEANUP(struct stack_sink *, stack_sink_destroy)

struct sink *stack_sink_base(struct stack_sink *stacks);

/* Replaces what the writer's file held. */
MUST_USE struct error *stack_sink_finish(struct stack_sink *stacks);
