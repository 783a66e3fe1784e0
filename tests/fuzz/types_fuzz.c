/* DWARF into BTF, or else raw BTF; then the header and the layouts that are printed from it. */
#include "fuzz.h"
#include "types/btf/header.h"
#include "types/btf/load.h"
#include "types/layout/layout.h"

static struct error *print_types(const struct btf *btf)
{
	CLEANUP(text_free) struct text out = { 0 };

	TRY(btf_revalidate(btf, BTF_USABLE));
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		out.length = 0;
		if (btf_is_composite(btf__type_by_id(btf, id)))
			layout_print(btf, id, &(struct layout_style){ 64, .reorder = true }, &out);
	}
	TRY(btf_revalidate(btf, BTF_VALID));
	return btf_header(btf, true, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct convert_options everything = {
		.threads = 1,
		.variables = VARIABLES_ALL,
		.functions = true,
		.alignments = true,
	};
	AUTO_ELF_FILE struct elf_file *file = input_as_elf(data, size);
	AUTO_BTF struct btf *btf = NULL;
	struct error *error =
		file ? dwarf_convert(file, &everything, &btf, &(struct omissions){ 0 })
		     : btf_parse(&(struct btf_source){ data, size }, BTF_USABLE, &btf);

	error_free(error ?: print_types(btf));
	return 0;
}
