/* The code_module for an ELF file. It applies relocations and names imports. */
#include "flow/code_module.h"

#define IMPORT_SPACING 0x100

struct relocation {
	uint64_t place, value;
	struct relocation_form form;
};

struct elf_module {
	struct code_module module;
	struct elf_file *file;
	bool has_read_relocations;
	VEC(struct relocation) relocations; /* by place */
	struct map stubs;                   /* from a PLT stub's address to its name, or NULL */
	struct map imports;                 /* from an address or a GOT slot to a name */
};

static struct elf_module *elf_module_of(struct code_module *module)
{
	return CONTAINER_OF(module, struct elf_module, module);
}

struct relocation_table {
	Elf_Data *entries, *symbols;
	const struct elf_section *section, *symbol_section;
};

static bool read_entry(const struct relocation_table *table, int index, GElf_Rela *entry)
{
	GElf_Rel plain;

	if (table->section->type == SHT_RELA)
		return gelf_getrela(table->entries, index, entry);
	if (!gelf_getrel(table->entries, index, &plain))
		return false;
	*entry = (GElf_Rela){ plain.r_offset, plain.r_info };
	return true;
}

static void add_import(struct elf_module *self, uint64_t address, const char *name)
{
	if (name && *name)
		*map_slot(&self->imports, &address, sizeof(address)) = (void *)name;
}

static int64_t addend_in_place(struct elf_module *self, uint64_t place, unsigned size)
{
	struct reader bytes = { 0 };

	error_free(elf_file_read_address(self->file, place, size, &bytes));
	return reader_signed(&bytes, size);
}

/* A relocatable file's undefined symbols get addresses past its end, within call range. */
static uint64_t import_base(const struct elf_file *file)
{
	return align_up(file->size, 1 << 24) + (1 << 26);
}

static void add_relocation(struct elf_module *self, const struct relocation_table *table,
			   const GElf_Rela *entry, const GElf_Sym *symbol, const char *name)
{
	const struct elf_file *file = self->file;
	struct relocation relocation = {
		.place = file->sections.items[table->section->info].address + entry->r_offset,
		.value = symbol->st_value + entry->r_addend,
	};

	if (!self->module.decoder->relocation(GELF_R_TYPE(entry->r_info), &relocation.form))
		return;
	if (table->section->type == SHT_REL)
		relocation.value += addend_in_place(self, relocation.place, relocation.form.size);
	if (symbol->st_shndx == SHN_UNDEF) {
		uint64_t address = import_base(file) + GELF_R_SYM(entry->r_info) * IMPORT_SPACING;

		add_import(self, address, name);
		relocation.value += address;
	} else if (symbol->st_shndx < file->sections.count) {
		relocation.value += file->sections.items[symbol->st_shndx].address;
	}
	vec_push_in(&self->module.arena, &self->relocations, relocation);
}

/* A GOT slot without a symbol is filled by the IFUNC resolver that the addend points at. */
static void add_slot(struct elf_module *self, const GElf_Rela *entry, const char *name)
{
	const struct symbol *resolver =
		GELF_R_SYM(entry->r_info) ? NULL : symbol_at(self->module.symbols, entry->r_addend);

	add_import(self, entry->r_offset,
		   resolver && resolver->kind == SYMBOL_IFUNC ? resolver->name : name);
}

static void read_table(struct elf_module *self, const struct elf_section *section)
{
	struct elf_file *file = self->file;
	struct relocation_table table = {
		.entries = elf_getdata(elf_getscn(file->elf, section->index), NULL),
		.symbols = elf_getdata(elf_getscn(file->elf, section->link), NULL),
		.section = section,
		.symbol_section = &file->sections.items[section->link],
	};
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; read_entry(&table, i, &entry); i++) {
		if (!gelf_getsym(table.symbols, GELF_R_SYM(entry.r_info), &symbol))
			continue;

		const char *name =
			elf_strptr(file->elf, table.symbol_section->link, symbol.st_name);

		if (file->type == ET_REL)
			add_relocation(self, &table, &entry, &symbol, name);
		else
			add_slot(self, &entry, name);
	}
}

static bool is_wanted_table(const struct elf_file *file, const struct elf_section *section)
{
	if ((section->type != SHT_RELA && section->type != SHT_REL) ||
	    section->link >= file->sections.count || section->info >= file->sections.count)
		return false;
	return (file->type == ET_REL ? &file->sections.items[section->info] : section)->flags &
	       SHF_ALLOC;
}

static int compare_places(const void *left, const void *right)
{
	const struct relocation *a = left, *b = right;

	return (a->place > b->place) - (a->place < b->place);
}

static void read_relocations(struct elf_module *self)
{
	if (self->has_read_relocations)
		return;
	self->has_read_relocations = true;
	vec_for_each(section, &self->file->sections) {
		if (is_wanted_table(self->file, section))
			read_table(self, section);
	}
	vec_sort(&self->relocations, compare_places);
}

/* The index of the first relocation at or after an address. */
static size_t first_relocation(struct elf_module *self, uint64_t address)
{
	read_relocations(self);

	size_t low = 0, high = self->relocations.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (self->relocations.items[middle].place < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void patch(const struct relocation *relocation, uint8_t *bytes, bool big_endian)
{
	const struct relocation_form *form = &relocation->form;
	uint64_t value = relocation->value - (form->is_relative ? relocation->place : 0);

	value = value >> form->shift << __builtin_ctzll(~form->kept);
	for (unsigned i = 0; i < form->size; i++) {
		uint8_t *byte = &bytes[big_endian ? form->size - 1 - i : i];

		*byte = (*byte & form->kept >> 8 * i) | (value & ~form->kept) >> 8 * i;
	}
}

static void relocate(struct elf_module *self, uint64_t address, uint8_t *bytes, size_t size)
{
	for (size_t i = first_relocation(self, address); i < self->relocations.count; i++) {
		const struct relocation *relocation = &self->relocations.items[i];
		uint64_t offset = relocation->place - address;

		if (offset >= size || relocation->form.size > size - offset)
			break;
		patch(relocation, bytes + offset, self->file->big_endian);
	}
}

static struct error *read_bytes(struct code_module *module, uint64_t address, void *buffer,
				size_t size)
{
	struct elf_module *self = elf_module_of(module);
	const struct elf_section *section = elf_file_section_at(self->file, address);

	if (section && section->type == SHT_NOBITS)
		return error_new("%s holds no code, only debug information", self->file->path);
	TRY(elf_file_copy_address(self->file, address, buffer, size));
	if (self->file->type == ET_REL)
		relocate(self, address, buffer, size);
	return NULL;
}

bool code_module_relocation(struct code_module *module, const struct instruction *instruction,
			    uint64_t *address)
{
	if (module->is_live)
		return false;

	struct elf_module *self = elf_module_of(module);
	size_t index = first_relocation(self, instruction->address);

	if (index == self->relocations.count ||
	    self->relocations.items[index].place >= instruction_end(instruction))
		return false;

	const struct relocation *relocation = &self->relocations.items[index];

	*address = relocation->value;
	if (relocation->form.is_relative)
		*address = instruction->reference ?: instruction->target;
	return true;
}

static const char *import_at(struct elf_module *self, uint64_t address)
{
	read_relocations(self);
	return map_get(&self->imports, &address, sizeof(address));
}

/* A PLT stub addresses its GOT slot directly, by page, or from the GOT register (32-bit). */
static const char *decode_stub(struct elf_module *self, uint64_t address)
{
	const struct elf_section *table =
		elf_file_section(self->file, ".got.plt") ?: elf_file_section(self->file, ".got");
	const struct elf_section *section = elf_file_section_at(self->file, address);
	uint64_t base = table ? table->address : 0, slot = 0;
	struct instruction instruction = { .address = address, .is_landing = true };

	for (int turn = 0; turn < 3 && (instruction.is_landing || instruction.page); turn++) {
		uint64_t at = instruction_end(&instruction);
		struct reader bytes = { 0 };

		error_free(elf_file_read_address(
			self->file, at, MIN(16, section->address + section->size - at), &bytes));
		if (!bytes.size ||
		    !self->module.decoder->decode(bytes.bytes, bytes.size, at, &instruction))
			return NULL;
		base = instruction.page ?: base;
	}
	if (instruction.left.kind == OPERAND_MEMORY)
		slot = base + instruction.left.value;
	return import_at(self, instruction.reference ?: slot);
}

static const char *stub_name(struct elf_module *self, uint64_t address)
{
	size_t known = self->stubs.entries.count;
	void **name = map_slot(&self->stubs, &address, sizeof(address));

	if (self->stubs.entries.count > known)
		*name = (void *)decode_stub(self, address);
	return *name;
}

static struct address_label label_of(struct code_module *module, uint64_t address)
{
	struct elf_module *self = elf_module_of(module);
	const struct elf_section *section = elf_file_section_at(self->file, address);
	const struct symbol *symbol = symbol_at(module->symbols, address);
	const char *import = NULL;

	if (!section && self->file->type == ET_REL)
		return (struct address_label){ import_at(self, address - address % IMPORT_SPACING),
					       address % IMPORT_SPACING };
	if (section && !strncmp(section->name, ".plt", 4))
		import = stub_name(self, address);
	else if (section && !strncmp(section->name, ".got", 4))
		import = import_at(self, address);
	if (import)
		return (struct address_label){ import };
	if (symbol)
		return (struct address_label){ symbol->name, address - symbol->address };
	return section ? (struct address_label){ section->name, address - section->address }
		       : (struct address_label){ 0 };
}

static struct elf_file *debug_file(struct code_module *module)
{
	return elf_module_of(module)->file;
}

static void destroy(struct code_module *module)
{
	struct elf_module *self = elf_module_of(module);

	map_free(&self->stubs);
	map_free(&self->imports);
	arena_free(&module->arena);
	free(self);
}

struct error *code_module_of_file(struct elf_file *file, struct code_module **module)
{
	static const struct code_module_ops ops = { read_bytes, label_of, debug_file, destroy };
	const struct decoder *decoder = decoder_for(file->machine);

	if (!decoder)
		return error_new(
			"%s is for a processor whose code Dowse cannot read (ELF machine %u)",
			file->path, file->machine);

	struct elf_module *self = xcalloc(1, sizeof(*self));

	self->file = file;
	self->module = (struct code_module){
		.name = basename(file->path),
		.decoder = decoder,
		.symbols = elf_file_symbols(file),
		.is_kernel = elf_file_is_kernel(file),
		.is_big_endian = file->big_endian,
		.ops = &ops,
	};
	*module = &self->module;
	return NULL;
}
