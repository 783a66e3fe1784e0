#include "flow/kernel.h"

#include <inttypes.h>

#include "arch/arch.h"
#include "base/file.h"
#include "elf/kernel_file.h"
#include "flow/awaited_module.h"

enum {
	PAGE = 4096,
	LONGEST_FUNCTION = 64 * PAGE,
};

struct kernel_code {
	struct kallsyms *kallsyms;
	struct elf_file *memory;
	const struct kernel_symbol *snapshot; /* of kallsyms, that `modules` was made from */
	code_module_list modules;
	code_module_list awaited;  /* each is among the `modules` too, even once it is loaded */
	code_module_list unloaded; /* kept, since their functions may still be referred to */
	struct emulator_quirks quirks;
};

struct live_module {
	struct code_module module;
	struct kernel_code *kernel;
	struct symbol_table symbols;
	struct elf_file *debug_file;
	bool has_sought_debug_file;
};

static struct live_module *live_module_of(struct code_module *module)
{
	return CONTAINER_OF(module, struct live_module, module);
}

static struct error *read_bytes(struct code_module *module, uint64_t address, void *buffer,
				size_t size)
{
	struct kernel_code *kernel = live_module_of(module)->kernel;
	uint64_t offset;

	if (!kernel->memory)
		TRY(error_wrap(elf_file_open("/proc/kcore", &kernel->memory),
			       "cannot read the running kernel's code"));
	if (!elf_file_offset_of(kernel->memory, address, &offset))
		return error_new("/proc/kcore does not hold the address %#" PRIx64, address);
	return elf_file_copy(kernel->memory, offset, buffer, size);
}

static struct address_label label_of(struct code_module *module, uint64_t address)
{
	const struct kernel_symbol *symbol =
		kallsyms_at(live_module_of(module)->kernel->kallsyms, address);

	return symbol ? (struct address_label){ symbol->name, address - symbol->address }
		      : (struct address_label){ 0 };
}

static struct elf_file *debug_file(struct code_module *module)
{
	struct live_module *self = live_module_of(module);

	if (!self->debug_file && !self->has_sought_debug_file)
		self->debug_file = running_kernel_file(module->name);
	self->has_sought_debug_file = true;
	return self->debug_file;
}

static void destroy(struct code_module *module)
{
	struct live_module *self = live_module_of(module);

	elf_file_close(self->debug_file);
	vec_free(&self->symbols.symbols);
	arena_free(&module->arena);
	free(self);
}

/* /proc/kcore shows the unmapped page after a module's code as zeros. */
static size_t mapped_size(const struct code_piece *piece)
{
	static const uint8_t zeros[PAGE];

	for (size_t at = PAGE - piece->address % PAGE; at + PAGE <= piece->size; at += PAGE) {
		if (!memcmp(piece->bytes + at, zeros, PAGE))
			return at;
	}
	return piece->size;
}

static bool decodes_to_its_end(const struct decoder *decoder, const struct code_piece *piece)
{
	struct instruction instruction;

	for (size_t at = 0; at < piece->size; at += instruction.length) {
		if (!decoder->decode(piece->bytes + at, piece->size - at, piece->address + at,
				     &instruction))
			return false;
	}
	return true;
}

/*
 * The kernel assumes that a module's last function fills its page, and can_optimize() decodes it
 * all. If the zero padding decodes to an instruction that crosses the end, Linux 6.12 oopses.
 */
static void examine(const struct code_module *module, struct code_piece *piece)
{
	size_t size = mapped_size(piece);

	if (size == piece->size)
		return;
	piece->size = size;
	if (module->decoder->kprobes_decode_all && !decodes_to_its_end(module->decoder, piece))
		piece->hazard = LAST_FUNCTION_HAZARD;
}

static struct live_module *module_new(struct kernel_code *kernel, const char *module)
{
	static const struct code_module_ops ops = { read_bytes, label_of, debug_file, destroy,
						    examine };
	struct live_module *self = xcalloc(1, sizeof(*self));

	self->kernel = kernel;
	self->module = (struct code_module){
		.name = module,
		.decoder = decoder_for(arch_host()->elf_machine),
		.symbols = &self->symbols,
		.is_kernel = true,
		.is_live = true,
		.is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
		.quirks = kernel->quirks,
		.ops = &ops,
	};
	return self;
}

static struct code_module **find_module(const code_module_list *modules, const char *name)
{
	vec_for_each(module, modules) {
		if (!strcmp((*module)->name, name))
			return module;
	}
	return NULL;
}

static struct live_module *module_named(struct kernel_code *kernel, code_module_list *modules,
					const char *name)
{
	if (!find_module(modules, name))
		vec_push(modules, &module_new(kernel, name)->module);
	return live_module_of(*find_module(modules, name));
}

/* Up to the next symbol, which for the last function of a module may lie far beyond it. */
static uint64_t extent_of(const struct kernel_symbols *all, const struct kernel_symbol *symbol)
{
	const struct kernel_symbol *next = symbol, *end = all->items + all->count;

	while (next < end && next->address == symbol->address)
		next++;
	return MIN((next < end ? next->address : UINT64_MAX) - symbol->address, LONGEST_FUNCTION);
}

static void add_symbol(struct live_module *module, const struct kernel_symbols *all,
		       const struct kernel_symbol *symbol)
{
	uint64_t size = extent_of(all, symbol);

	vec_push(&module->symbols.symbols,
		 (struct symbol){
			 .name = symbol->name,
			 .address = symbol->address,
			 .size = size,
			 .reach = symbol->address + size,
			 .kind = symbol->is_function ? SYMBOL_FUNCTION : SYMBOL_OBJECT,
			 .local = !symbol->is_global,
		 });
}

static code_module_list read_modules(struct kernel_code *kernel, const struct kernel_symbols *all)
{
	code_module_list modules = { 0 };
	struct live_module *module = module_named(kernel, &modules, "vmlinux");

	for (const struct kernel_symbol *symbol = all->items; symbol < all->items + all->count;
	     symbol++) {
		/* BPF programs and trampolines come and go, and cannot be probed. */
		if (!strcmp(symbol->module, "bpf") || !strncmp(symbol->module, "__builtin__", 11))
			continue;
		if (find_module(&kernel->awaited, symbol->module))
			continue;
		if (strcmp(module->module.name, symbol->module))
			module = module_named(kernel, &modules, symbol->module);
		add_symbol(module, all, symbol);
	}
	return modules;
}

static bool is_same_load(const struct code_module *a, const struct code_module *b)
{
	return a->symbols->symbols.count == b->symbols->symbols.count &&
	       a->symbols->symbols.items->address == b->symbols->symbols.items->address;
}

/* A module that has stayed where it was keeps its identity, and all that was learned of it. */
static void replace_modules(struct kernel_code *kernel, code_module_list fresh)
{
	vec_for_each(old, &kernel->modules) {
		struct code_module **now = find_module(&fresh, (*old)->name);

		if ((*old)->is_awaited) {
			vec_push(&fresh, *old);
		} else if (now && is_same_load(*old, *now)) {
			code_module_destroy(*now);
			*now = *old;
		} else {
			vec_push(&kernel->unloaded, *old);
		}
	}
	vec_free(&kernel->modules);
	kernel->modules = fresh;
}

struct error *kernel_code_refresh(struct kernel_code *kernel)
{
	struct kernel_symbols all;

	if (!decoder_for(arch_host()->elf_machine))
		return error_new("Dowse cannot read %s code", arch_host()->name);
	TRY(kallsyms_all(kernel->kallsyms, &all));
	if (all.items == kernel->snapshot)
		return NULL;
	kernel->snapshot = all.items;
	kernel->quirks = host_emulator_quirks();
	replace_modules(kernel, read_modules(kernel, &all));
	return NULL;
}

struct error *kernel_code_modules(struct kernel_code *kernel, const code_module_list **modules)
{
	*modules = &kernel->modules;
	return kernel->snapshot ? NULL : kernel_code_refresh(kernel);
}

const struct code_function *kernel_code_function_at(struct kernel_code *kernel, uint64_t address)
{
	const struct code_function *function = NULL;
	const struct symbol *nearest = NULL;
	struct code_module *owner = NULL;
	struct code_module *awaited = kernel_code_awaited_at(kernel, address, &address);

	if (awaited) {
		error_free(code_module_function_around(awaited, address, &function));
		return function;
	}
	/* A module's last symbol may seem to reach into one that was loaded after it. */
	vec_for_each(module, &kernel->modules) {
		const struct symbol *symbol = symbol_at((*module)->symbols, address);

		if (symbol && (!nearest || symbol->address > nearest->address)) {
			nearest = symbol;
			owner = *module;
		}
	}
	if (owner)
		error_free(code_module_function_around(owner, address, &function));
	return function;
}

struct code_module *kernel_code_module_of(struct kernel_code *kernel, const struct elf_file *file)
{
	const code_module_list *modules;

	error_free(kernel_code_modules(kernel, &modules));
	vec_for_each(module, modules) {
		struct build_id id = running_build_id((*module)->name);

		if (id.size && build_id_equal(&id, &file->build_id))
			return *module;
	}
	return NULL;
}

const struct code_function *kernel_code_function_named(struct kernel_code *kernel, const char *name)
{
	const struct kernel_symbol *symbol;

	error_free(kallsyms_find(kernel->kallsyms, NULL, name, &symbol));
	return symbol ? kernel_code_function_at(kernel, symbol->address) : NULL;
}

const code_module_list *kernel_code_awaited(const struct kernel_code *kernel)
{
	return &kernel->awaited;
}

struct code_module *kernel_code_awaited_at(const struct kernel_code *kernel, uint64_t address,
					   uint64_t *in_file)
{
	vec_for_each(module, &kernel->awaited) {
		if (awaited_module_address(awaited_module_of(*module), address, in_file))
			return *module;
	}
	return NULL;
}

/* Linux 6.4 gave each kind of a module's memory its own pages. From 6.13, code is filled with
 * traps. */
static bool pads_code_with_zeros(struct kernel_code *kernel)
{
	return !kallsyms_has(kernel->kallsyms, "execmem_fill_trapping_insns") &&
	       (kallsyms_has(kernel->kallsyms, "module_get_offset_and_type") ||
		!kallsyms_has(kernel->kallsyms, "module_get_offset"));
}

/* Takes over the file. A module of that name that has been unloaded gives way. */
static struct error *await(struct kernel_code *kernel, struct elf_file *file)
{
	struct awaited_module *awaited;

	TRY(awaited_module_create(file, pads_code_with_zeros(kernel), &awaited));

	struct code_module **stale = find_module(&kernel->modules, awaited->module.name);

	if (stale) {
		vec_push(&kernel->unloaded, *stale);
		*stale = &awaited->module;
	} else {
		vec_push(&kernel->modules, &awaited->module);
	}
	vec_push(&kernel->awaited, &awaited->module);
	return NULL;
}

static struct error *await_installed(struct kernel_code *kernel, const char *name)
{
	AUTO_FREE char *path = installed_module_path(name);

	return path ? kernel_code_add_object(kernel, path) : NULL;
}

struct code_module *kernel_code_await(struct kernel_code *kernel, const char *name)
{
	AUTO_FREE char *plain = xstrdup(name);

	for (char *hyphen = plain; (hyphen = strchr(hyphen, '-'));)
		*hyphen = '_';
	if (!find_module(&kernel->awaited, plain) && !module_is_loaded(plain))
		error_report(await_installed(kernel, plain));

	struct code_module **awaited = find_module(&kernel->awaited, plain);

	return awaited ? *awaited : NULL;
}

static struct error *await_object(struct kernel_code *kernel, struct elf_file *file)
{
	AUTO_ELF_FILE struct elf_file *owned = file;
	struct code_module **known = find_module(&kernel->awaited, module_file_name(file));

	if (!known)
		return await(kernel, TAKE(owned));
	if (!build_id_equal(&awaited_module_of(*known)->file->build_id, &file->build_id))
		return error_new("%s and %s are different builds of one module", file->path,
				 awaited_module_of(*known)->file->path);
	if (!awaited_module_of(*known)->debug_file)
		awaited_module_of(*known)->debug_file = TAKE(owned);
	return NULL;
}

struct error *kernel_code_add_object(struct kernel_code *kernel, const char *path)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;
	const code_module_list *modules;

	TRY(elf_file_open(path, &file));
	TRY(kernel_code_modules(kernel, &modules));

	struct code_module *module = kernel_code_module_of(kernel, file);
	const char *name = module_file_name(file);

	if (name && (module ? module->is_awaited : !module_is_loaded(name)))
		return await_object(kernel, TAKE(file));
	if (!module)
		return error_new("%s is not the running kernel or a loaded module: %s", path,
				 file->build_id.size ? "none has its build ID"
						     : "it has no build ID");
	if (!module->is_awaited && !live_module_of(module)->debug_file)
		live_module_of(module)->debug_file = TAKE(file);
	return NULL;
}

struct kernel_code *kernel_code_create(struct kallsyms *kallsyms)
{
	struct kernel_code *kernel = xcalloc(1, sizeof(*kernel));

	kernel->kallsyms = kallsyms;
	return kernel;
}

void kernel_code_destroy(struct kernel_code *kernel)
{
	vec_for_each(module, &kernel->modules)
		code_module_destroy(*module);
	vec_for_each(module, &kernel->unloaded)
		code_module_destroy(*module);
	vec_free(&kernel->modules);
	vec_free(&kernel->awaited);
	vec_free(&kernel->unloaded);
	elf_file_close(kernel->memory);
	free(kernel);
}
