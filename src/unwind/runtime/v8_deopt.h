/*
 * What V8 keeps so that it can deoptimise: for each call in optimised code, a translation to the
 * interpreter's frames. Maglev's code has no other trustworthy record of its lines.
 */
#pragma once

#include "unwind/runtime/runtime.h"

struct v8_deopt_data {
	const struct runtime_instance *instance;
	struct reader array;                    /* the elements of DeoptimizationData */
	struct reader safepoints, translations; /* only Maglev's */
};

/* A frame that is being deoptimised returns to an exit at the end. Gives the offset of its call. */
int64_t v8_undo_deopt(const struct v8_deopt_data *data, int64_t offset);

struct v8_translated_frame {
	int64_t bytecode_offset;
	int64_t literal; /* its function: an index among the inlined ones, except for the outermost
			  */
};

typedef VEC(struct v8_translated_frame) v8_translated_frames;

/*
 * Appends the frames at the call that holds an offset in Maglev's code, outermost first; or else
 * those of the next call, or of the last, and sets `is_near`. False if they cannot be read.
 */
bool v8_translate(const struct v8_deopt_data *data, int64_t offset, v8_translated_frames *frames,
		  bool *is_near);
