#include "inspect/evidence.h"

static bool is_header(const char *path)
{
	const char *dot = strrchr(basename(path), '.');

	return !dot || dot[1] == 'h' || !strcmp(dot, ".tcc");
}

static bool has_frame_in(const struct source_frame *frames, size_t count, const char *function)
{
	for (size_t i = 0; function && i < count; i++) {
		if (frames[i].function && !strcmp(frames[i].function, function))
			return true;
	}
	return false;
}

/*
 * A helper from a header is the place only if the outcome is made inside it too. One that returns a
 * bool only seems to make it: clang gives a constant the line of the instruction before.
 */
void citation_find(const struct spot *spot, const struct outcome *outcome,
		   struct citation *citation)
{
	struct code_module *image = spot->function->image;
	struct source_frame made[SOURCE_FRAMES_MAX];
	size_t made_count = image_source_at(image, outcome->origin->instruction.address, made);

	citation->count =
		image_source_at(image, spot->point->instruction.address, citation->frames);
	for (citation->chosen = 0; citation->chosen + 1 < citation->count; citation->chosen++) {
		const struct source_frame *frame = &citation->frames[citation->chosen];

		if (frame->path && frame->line &&
		    (!is_header(frame->path) ||
		     (outcome->origin != spot->point &&
		      has_frame_in(made, made_count, frame->function) &&
		      frame_result_size(spot, citation->chosen) != sizeof(bool))))
			break;
	}
	if (citation->count && !citation->frames[citation->chosen].line)
		citation->count = 0;
}

const struct point *point_before(const struct code *code, const struct point *point)
{
	return point > code->points.items && !point->is_jumped_to && point[-1].next == point
		       ? point - 1
		       : NULL;
}

const struct point *comparison_before(const struct code *code, const struct point *test)
{
	if (instruction_compares(&test->instruction))
		return test;

	const struct point *point =
		test->instruction.is_conditional ? point_before(code, test) : NULL;

	while (point && !point->instruction.sets_flags &&
	       point->instruction.control != CONTROL_CALL)
		point = point_before(code, point);
	return point && point->instruction.sets_flags ? point : NULL;
}

void citation_of_test(const struct spot *test, const struct outcome *outcome,
		      struct citation *citation)
{
	struct spot comparison = { test->function,
				   comparison_before(test->function->code, test->point) };

	citation_find(test, outcome, citation);
	if (comparison.point && (!citation->count || !citation->frames[0].line ||
				 test->point->instruction.operation == OPERATION_SELECT))
		citation_find(&comparison, outcome, citation);
}

const struct point *tested_call(const struct code *code, const struct point *test)
{
	const struct point *point = comparison_before(code, test);

	if (!point || point->instruction.left.kind != OPERAND_REGISTER)
		return NULL;
	for (int reg = point->instruction.left.reg; (point = point_before(code, point));) {
		const struct instruction *instruction = &point->instruction;
		bool is_copy = instruction->operation == OPERATION_MOVE ||
			       instruction->operation == OPERATION_EXTEND;

		if (instruction->control == CONTROL_CALL && reg == code->decoder->result_register &&
		    !point->keeps_result)
			return point;
		if (!(instruction->writes >> reg & 1))
			continue;
		if (!is_copy || instruction->left.kind != OPERAND_REGISTER)
			break;
		reg = instruction->left.reg;
	}
	return NULL;
}
