/* What `dowse btf` and `dowse layout` share. */
#pragma once

#include "command/command.h"
#include "types/btf/load.h"

/* A file's types, and the base that they may need. */
struct btf_input {
	struct btf *btf, *base;
	enum type_format format;
	bool is_distilled; /* the base is the file's own */
};

/* `base_path` may be NULL: a loaded module finds its own. Reports what is skipped. */
MUST_USE struct error *btf_input_open(const char *source, const char *base_path,
				      struct load_request request, struct btf_input *input);
void btf_input_close(struct btf_input *input);

/* Says on standard error what a conversion left out, of the kinds before `end`. */
void report_omissions(const char *path, const struct omissions *omitted, enum omission end);
