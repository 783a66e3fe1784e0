#include <inttypes.h>

#include "command/btf/btf.h"

void report_omissions(const char *path, const struct omissions *omitted, enum omission end)
{
	for (enum omission kind = 0; kind < end; kind++) {
		uint64_t count = omitted->counts[kind];

		if (count)
			notice("%s: skipped %" PRIu64 " %s", path, count,
			       omission_name(kind, count));
	}
}

static bool is_loaded_module(const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);

	return real && !strncmp(real, KERNEL_BTF_FOLDER "/", sizeof(KERNEL_BTF_FOLDER)) &&
	       strcmp(real, KERNEL_BTF);
}

struct error *btf_input_open(const char *source, const char *base_path, struct load_request request,
			     struct btf_input *input)
{
	if (!base_path && is_loaded_module(source))
		base_path = KERNEL_BTF;
	if (base_path)
		TRY(btf_load(base_path, &(struct load_request){ FORMAT_BTF, true }, &input->base));
	request.base = input->base;
	request.takes_distilled_base = true;

	struct error *error = btf_load(source, &request, &input->btf);

	if (request.distilled_base) {
		btf__free(input->base);
		input->base = request.distilled_base;
		input->is_distilled = true;
	}
	TRY(error);
	input->format = request.found;
	report_omissions(source, &request.omitted, OMIT_FIRST_ROUTINE);
	return NULL;
}

void btf_input_close(struct btf_input *input)
{
	btf__free(input->btf);
	btf__free(input->base);
}
