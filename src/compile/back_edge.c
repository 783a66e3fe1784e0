/*
 * Before Linux 6.7 (10e14e9652bf), the verifier's depth-first search refuses a loop that it closes
 * by falling through from an instruction that is no jump. clang lays out such loops when it enters
 * one in the middle. This makes the same search, and puts a jump to the next instruction in each
 * such place.
 */
#include "compile/object.h"

enum search_mark {
	UNSEEN,
	ON_PATH,
	DONE,
};

struct loop_search {
	const struct bpf_insn *code;
	uint8_t *visits;
	VEC(size_t) fallen_into;
};

/* The runtime is built for a BPF without 32-bit jump offsets. */
static bool is_jump(struct bpf_insn insn)
{
	return (BPF_CLASS(insn.code) == BPF_JMP || BPF_CLASS(insn.code) == BPF_JMP32) &&
	       BPF_OP(insn.code) != BPF_CALL && BPF_OP(insn.code) != BPF_EXIT;
}

static void visit(struct loop_search *search, size_t at)
{
	struct bpf_insn insn = search->code[at];

	if (search->visits[at])
		return;
	search->visits[at] = ON_PATH;
	if (insn.code != (BPF_JMP | BPF_EXIT) && insn.code != (BPF_JMP | BPF_JA)) {
		if (!is_jump(insn) && search->visits[at + 1] == ON_PATH)
			vec_push(&search->fallen_into, at + 1);
		visit(search, at + 1);
	}
	if (is_jump(insn))
		visit(search, at + 1 + insn.off);
	search->visits[at] = DONE;
}

/* Where an instruction is once the jumps are in. */
static size_t moved(const struct loop_search *search, size_t at)
{
	size_t place = at;

	vec_for_each(before, &search->fallen_into)
		place += *before <= at;
	return place;
}

void object_close_loops_by_jumps(struct arena *arena, struct object_function *function)
{
	AUTO_FREE uint8_t *visits = xcalloc(function->code.count, 1);
	struct loop_search search = { function->code.items, visits };

	function->may_fall_into_loops = false;
	visit(&search, 0);
	if (!search.fallen_into.count)
		return;

	size_t count = function->code.count;

	function->code = (__typeof__(function->code)){ 0 };
	for (size_t at = 0; at < count; at++) {
		struct bpf_insn insn = search.code[at];

		if (function->code.count < moved(&search, at))
			vec_push_in(arena, &function->code, { BPF_JMP | BPF_JA });
		if (is_jump(insn))
			insn.off = (int16_t)(moved(&search, at + 1 + insn.off) -
					     moved(&search, at) - 1);
		vec_push_in(arena, &function->code, insn);
	}
	vec_for_each(reference, &function->references)
		reference->at = moved(&search, reference->at);
	vec_free(&search.fallen_into);
}
