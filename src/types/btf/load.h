/* Gets usable BTF from any file that has types. */
#pragma once

#include "types/btf/check.h"
#include "types/dwarf/convert.h"

#define KERNEL_BTF_FOLDER "/sys/kernel/btf"
#define KERNEL_BTF KERNEL_BTF_FOLDER "/vmlinux"

enum type_format {
	FORMAT_BTF,
	FORMAT_DWARF,
};

struct load_request {
	enum type_format preferred; /* if an ELF file has both */
	bool insists;
	enum btf_standard standard; /* for BTF as it is found */
	const struct btf *base;     /* used only if the BTF is split */
	struct convert_options conversion;

	/* Results. */
	enum type_format found;
	struct omissions omitted;

	/* If set, a file's .BTF.base takes the place of `base`. The caller frees it, even after a
	 * failure. */
	bool takes_distilled_base;
	struct btf *distilled_base;
};

/* `source` is a path to raw BTF or to an ELF file. "btf:" or "dwarf:" before it insists on one. */
MUST_USE struct error *btf_load(const char *source, struct load_request *request, struct btf **btf);
