#include "flow/code_module.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/reader.h"
#include "flow/outcome.h"
#include "flow/stripped_cold.h"

enum {
	FUNCTION_SIZE_LIMIT = 4 << 20,
	SMALL_FUNCTION = 4096,
	MAX_CALL_DEPTH = 3,
	LONGEST_INSTRUCTION = 15,
};

void code_module_destroy(struct code_module *module)
{
	map_free(&module->functions);
	map_free(&module->excerpts);
	map_free(&module->positions);
	map_free(&module->by_stem);
	map_free(&module->debug_by_stem);
	cfi_free(&module->cfi);
	module->ops->destroy(module);
}

const struct cfi *code_module_cfi(struct code_module *module)
{
	/* Whoever unwinds through the file reports any damage. */
	if (!module->has_read_cfi)
		error_free(cfi_read(module->symbols->file, &module->cfi));
	module->has_read_cfi = true;
	return &module->cfi;
}

/* The name in the source: the compiler's suffixes start with a dot. Go's names have dots too. */
size_t stem_length(const char *name)
{
	static const char *const suffixes[] = { ".cold",      ".part.", ".isra.",     ".constprop.",
						".lto_priv.", ".llvm.", ".localalias" };
	size_t length = strlen(name);

	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		if (dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
			return dot - name;
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
			if (!strncmp(dot, suffixes[i], strlen(suffixes[i])))
				return dot - name;
		}
	}
	return length;
}

bool function_is_part(const struct code_function *function)
{
	return strstr(function->symbol->name, ".part.");
}

bool same_stem(const char *a, const char *b)
{
	return stem_length(a) == stem_length(b) && !strncmp(a, b, stem_length(a));
}

/* The length of the owner's name, or 0 if this is no .cold part. */
static size_t cold_owner_length(const char *name)
{
	const char *cold = strstr(name, ".cold");

	if (!cold || (cold[5] && (cold[5] != '.' || cold[6 + strspn(cold + 6, "0123456789")])))
		return 0;
	return cold - name;
}

/* The symbols with the same stem as `name`, in order of address. */
static const symbol_list *family_in(struct code_module *module, const struct symbol_table *table,
				    const char *name)
{
	static const symbol_list none;
	struct map *index = table == module->symbols ? &module->by_stem : &module->debug_by_stem;

	if (!index->entries.count) {
		vec_for_each(symbol, &table->symbols) {
			void **slot = map_slot(index, symbol->name, stem_length(symbol->name));

			if (!*slot)
				*slot = arena_alloc(&module->arena, sizeof(symbol_list));
			vec_push_in(&module->arena, (symbol_list *)*slot, symbol);
		}
	}
	return map_get(index, name, stem_length(name)) ?: (void *)&none;
}

/* Variables do not count as duplicates of functions: kallsyms may omit them. */
static bool have_same_name(const struct symbol *a, const struct symbol *b)
{
	return (a->kind == SYMBOL_OBJECT) == (b->kind == SYMBOL_OBJECT) &&
	       !strcmp(a->name, b->name);
}

/* How many symbols of the same name come before this one. */
static unsigned ordinal_of(struct code_module *module, const struct symbol_table *table,
			   const struct symbol *symbol)
{
	const symbol_list *family = family_in(module, table, symbol->name);
	unsigned ordinal = 0;

	vec_for_each(other, family)
		ordinal += have_same_name(*other, symbol) && *other < symbol;
	return ordinal;
}

static const struct symbol *nth_duplicate_name(struct code_module *module,
					       const struct symbol_table *table,
					       const struct symbol *model, unsigned ordinal)
{
	const symbol_list *family = family_in(module, table, model->name);

	vec_for_each(symbol, family) {
		if (have_same_name(*symbol, model) && !ordinal--)
			return *symbol;
	}
	return NULL;
}

const char *code_module_unique_name(struct code_module *module, const struct symbol *symbol)
{
	unsigned ordinal = ordinal_of(module, module->symbols, symbol);

	return ordinal ? arena_printf(&module->arena, "%s.%u", symbol->name, ordinal + 1)
		       : symbol->name;
}

static const char *name_at(void *context, uint64_t address)
{
	struct address_label label = code_module_label(context, address);

	return label.offset ? NULL : label.name;
}

static bool read_entry(void *context, uint64_t address, unsigned size, uint64_t *value)
{
	struct code_module *module = context;
	uint8_t bytes[sizeof(*value)];
	struct error *error = module->ops->read(module, address, bytes, size);
	struct reader reader = reader_over(bytes, size, module->is_big_endian);

	if (!error)
		*value = reader_unsigned(&reader, size);
	error_free(error);
	return !error;
}

static struct error *read_piece(struct code_module *module, const struct symbol *symbol,
				struct arena *arena, struct code_piece *piece)
{
	uint64_t size = symbol_extent(module->symbols, symbol);

	if (size > FUNCTION_SIZE_LIMIT)
		return error_new("%s claims to be %" PRIu64 " bytes long; the limit is %d",
				 symbol->name, size, FUNCTION_SIZE_LIMIT);

	uint8_t *bytes = arena_alloc(arena, size);

	*piece = (struct code_piece){ code_module_unique_name(module, symbol), symbol->address,
				      bytes, size };
	TRY(error_wrap(module->ops->read(module, symbol->address, bytes, size), "%s",
		       symbol->name));
	if (module->ops->examine)
		module->ops->examine(module, piece);
	return NULL;
}

static bool jumps_into(const struct cfg *cfg, const struct symbol *symbol)
{
	vec_for_each(node, &cfg->nodes) {
		if (node->exit == EXIT_TAIL_CALL && !node->instruction.is_indirect &&
		    node->instruction.target - symbol->address < symbol->size)
			return true;
	}
	return false;
}

/* Static functions can share a name, so a part must also be jumped to if its name is not unique. */
static bool is_cold_part(struct code_module *module, const struct symbol *part,
			 const struct code_function *function)
{
	size_t length = cold_owner_length(part->name);
	const char *name = function->symbol->name;

	if (!length || part->address == function->symbol->address)
		return false;
	if (jumps_into(function->cfg, part))
		return true;
	return strlen(name) == length && !strncmp(name, part->name, length) &&
	       !nth_duplicate_name(module, module->symbols, function->symbol, 1);
}

/* The part may be named after any alias of the function. */
static void find_cold_parts(struct code_module *module, const struct code_function *function,
			    symbol_list *parts)
{
	const struct symbol *listed = symbol_at(module->symbols, function->symbol->address);
	const struct symbol *last =
		listed ? &vec_last(&module->symbols->symbols) : function->symbol;

	for (const struct symbol *alias = listed ?: function->symbol;
	     alias <= last && alias->address == function->symbol->address; alias++) {
		const symbol_list *family = family_in(module, module->symbols, alias->name);

		vec_for_each(part, family) {
			bool is_new = true;

			vec_for_each(known, parts)
				is_new &= (*known)->address != (*part)->address;
			if (is_new && is_cold_part(module, *part, function))
				vec_push(parts, *part);
		}
	}
}

/* kallsyms has no sizes, so trims trailing padding and non-code. Returns whether any was cut. */
static bool trim_pieces(const struct cfg *cfg, struct code_piece *pieces)
{
	bool has_trimmed = false;

	for (size_t i = 0; i < cfg->pieces.count; i++) {
		size_t end = 0;

		vec_for_each(node, &cfg->nodes) {
			if (node->piece == &cfg->pieces.items[i] && node->is_certain &&
			    !cfg_node_is_filler(node))
				end = cfg_node_offset(node) + node->instruction.length;
		}
		has_trimmed |= end < pieces[i].size;
		pieces[i].size = end;
	}
	return has_trimmed;
}

static void build_cfg(struct code_function *function, struct arena *arena,
		      const struct code_piece *pieces, size_t count)
{
	struct code_module *module = function->module;
	struct cfg_environment env = { name_at, read_entry, module, module->quirks };

	function->cfg = cfg_build(arena, module->decoder, pieces, count, &env);
}

struct error *function_decode_start(struct code_function *function, struct arena *arena)
{
	struct code_piece piece;

	TRY(read_piece(function->module, function->symbol, arena, &piece));

	struct code_piece start = piece;

	start.size = MIN(start.size, LONGEST_INSTRUCTION);
	build_cfg(function, arena, &start, 1);
	function->cfg->pieces.items[0] = piece;
	return NULL;
}

struct error *function_decode(struct code_function *function, struct arena *arena)
{
	struct code_module *module = function->module;
	AUTO_VEC VEC(struct code_piece) pieces = { 0 };
	struct code_piece piece;
	AUTO_VEC symbol_list parts = { 0 };
	struct symbol stripped;

	TRY(read_piece(module, function->symbol, arena, &piece));
	vec_push(&pieces, piece);
	build_cfg(function, arena, &piece, 1);
	find_cold_parts(module, function, &parts);
	if (!parts.count && find_stripped_cold_part(function, &stripped)) {
		stripped.name = arena_printf(&module->arena, "%s.cold", piece.name);
		vec_push(&parts, &stripped);
	}
	vec_for_each(part, &parts) {
		TRY(read_piece(module, *part, arena, &piece));
		vec_push(&pieces, piece);
	}
	if (parts.count)
		build_cfg(function, arena, pieces.items, pieces.count);
	if (module->is_live && trim_pieces(function->cfg, pieces.items))
		build_cfg(function, arena, pieces.items, pieces.count);
	return NULL;
}

static struct error *function_of(struct code_module *module, const struct symbol *symbol,
				 const struct code_function **function)
{
	struct code_function *made = map_get(&module->functions, &symbol, sizeof(symbol));

	if (!made) {
		made = ARENA_NEW(&module->arena, struct code_function, module, symbol);
		TRY(function_decode(made, &module->arena));
		*map_slot(&module->functions, &symbol, sizeof(symbol)) = made;
	}
	*function = made;
	return NULL;
}

struct error *code_module_stripped_function(struct code_module *module, const struct symbol *bounds,
					    const struct code_function **function)
{
	*function = map_get(&module->functions, &bounds, sizeof(bounds));
	if (*function)
		return NULL;

	const struct symbol *named = ARENA_NEW(
		&module->arena, struct symbol,
		bounds->name ?: arena_printf(&module->arena, "%#" PRIx64, bounds->address),
		bounds->address, bounds->size);

	TRY(function_of(module, named, function));
	*map_slot(&module->functions, &bounds, sizeof(bounds)) = (void *)*function;
	return NULL;
}

static bool is_entry(const struct code_module *module, const struct symbol *symbol)
{
	const struct elf_section *section;

	/* A kernel names the padding before each function. */
	if (cold_owner_length(symbol->name) || symbol->kind == SYMBOL_OBJECT ||
	    (module->is_kernel && !strncmp(symbol->name, "__pfx_", strlen("__pfx_"))))
		return false;
	if (symbol->kind != SYMBOL_LABEL)
		return true;
	section = elf_file_section_at(module->symbols->file, symbol->address);
	return section && section->flags & SHF_EXECINSTR;
}

struct error *code_module_function(struct code_module *module, const struct symbol *symbol,
				   const struct code_function **function)
{
	if (cold_owner_length(symbol->name)) {
		const symbol_list *family = family_in(module, module->symbols, symbol->name);

		vec_for_each(owner, family) {
			if (!is_entry(module, *owner))
				continue;
			TRY(function_of(module, *owner, function));
			if (cfg_node_at((*function)->cfg, symbol->address))
				return NULL;
		}
	}
	return function_of(module, symbol, function);
}

struct error *code_module_function_around(struct code_module *module, uint64_t address,
					  const struct code_function **function)
{
	const struct symbol *symbol = symbol_at(module->symbols, address);

	if (!symbol || symbol->kind == SYMBOL_OBJECT)
		return error_new("no function of %s holds the address %#" PRIx64, module->name,
				 address);
	return code_module_function(module, symbol, function);
}

static const struct code_function *small_callee(struct code_module *module,
						const struct instruction *call)
{
	const struct symbol *symbol =
		call->is_indirect ? NULL : symbol_at(module->symbols, call->target);
	const struct code_function *callee = NULL;

	if (symbol && symbol->address == call->target && symbol->size <= SMALL_FUNCTION)
		error_free(code_module_function(module, symbol, &callee));
	return callee;
}

static bool leaves_result_alone(struct code_module *module, const struct instruction *call,
				unsigned depth)
{
	const struct code_function *callee =
		depth < MAX_CALL_DEPTH ? small_callee(module, call) : NULL;

	if (!callee)
		return false;
	vec_for_each(node, &callee->cfg->nodes) {
		if (node->instruction.writes >> module->decoder->result_register & 1)
			return false;
	}
	vec_for_each(node, &callee->cfg->nodes) {
		if ((node->instruction.control == CONTROL_CALL || node->exit == EXIT_TAIL_CALL) &&
		    !leaves_result_alone(module, &node->instruction, depth + 1))
			return false;
	}
	return callee->cfg->nodes.count;
}

/* Treats a call of an identity function, such as an unoptimised ERR_PTR(), as a move. */
static void see_through_identity(struct code_module *module, struct instruction *call)
{
	const struct decoder *decoder = module->decoder;
	const struct code_function *callee = small_callee(module, call);

	if (!callee || !returns_its_argument(callee->cfg))
		return;
	call->operation = OPERATION_MOVE;
	call->to = (struct operand){ OPERAND_REGISTER, decoder->word_size,
				     .reg = decoder->result_register };
	call->left = (struct operand){ OPERAND_REGISTER, decoder->word_size,
				       .reg = decoder->argument_registers[0] };
}

void function_study_calls(const struct code_function *function)
{
	vec_for_each(node, &function->cfg->nodes) {
		if (node->instruction.control != CONTROL_CALL)
			continue;
		node->keeps_result = leaves_result_alone(function->module, &node->instruction, 0);
		see_through_identity(function->module, &node->instruction);
	}
}

static void add_once(struct code_module *module, symbol_list *found, const struct symbol *symbol)
{
	if (!found->count || vec_last(found)->address != symbol->address)
		vec_push_in(&module->arena, found, symbol);
}

static bool fits_demangled(const char *pattern, const struct symbol *symbol)
{
	AUTO_FREE char *plain = demangle(symbol->name, false);

	return plain && !fnmatch(pattern, plain, 0);
}

static void find_by_glob(struct code_module *module, const char *pattern, symbol_list *found)
{
	vec_for_each(symbol, &module->symbols->symbols) {
		AUTO_FREE char *stem = allocated(strndup(symbol->name, stem_length(symbol->name)));

		if (is_entry(module, symbol) &&
		    (!fnmatch(pattern, stem, 0) || !fnmatch(pattern, symbol->name, 0) ||
		     fits_demangled(pattern, symbol)))
			add_once(module, found, symbol);
	}
}

/* C++ and Rust functions also go by their source's names, without parameters. */
static void find_demangled(struct code_module *module, const char *name, symbol_list *found)
{
	vec_for_each(symbol, &module->symbols->symbols) {
		AUTO_FREE char *plain =
			is_entry(module, symbol) ? demangle(symbol->name, false) : NULL;

		if (plain && !strcmp(plain, name))
			add_once(module, found, symbol);
	}
}

/* The star in the name of a Go method, as in main.(*Conn).Close, is no glob. */
static bool find_go_method(struct code_module *module, const char *name, symbol_list *found)
{
	const symbol_list *family = strstr(name, ".(*") ? family_in(module, module->symbols, name)
							: &(symbol_list){ 0 };

	vec_for_each(symbol, family) {
		if (!strcmp((*symbol)->name, name)) {
			add_once(module, found, *symbol);
			return true;
		}
	}
	return false;
}

/* A stripped .cold part has no symbol, but goes by the name that it had. */
static void find_stripped_part(struct code_module *module, const char *name, symbol_list *found)
{
	const symbol_list *family = family_in(module, module->symbols, name);

	vec_for_each(owner, family) {
		const struct code_function *function = NULL;

		if (is_entry(module, *owner))
			error_free(function_of(module, *owner, &function));

		const struct code_piece *last = function ? &vec_last(&function->cfg->pieces) : NULL;

		/* A zeroed second symbol ends the search for aliases. */
		if (last && !strcmp(last->name, name))
			add_once(module, found,
				 arena_copy(&module->arena,
					    (struct symbol[2]){
						    { last->name, last->address, last->size } },
					    2 * sizeof(struct symbol)));
	}
}

void code_module_find(struct code_module *module, const char *pattern, symbol_list *found)
{
	size_t before = found->count;

	if (find_go_method(module, pattern, found))
		return;
	if (!*pattern || strpbrk(pattern, "*?[")) {
		find_by_glob(module, *pattern ? pattern : "*", found);
		return;
	}

	const symbol_list *family = family_in(module, module->symbols, pattern);
	bool is_stem = !pattern[stem_length(pattern)];

	vec_for_each(symbol, family) {
		if (is_stem ? is_entry(module, *symbol)
			    : !strcmp(code_module_unique_name(module, *symbol), pattern))
			add_once(module, found, *symbol);
	}
	if (found->count == before && cold_owner_length(pattern))
		find_stripped_part(module, pattern, found);
	if (found->count == before && !module->is_live)
		find_demangled(module, pattern, found);
}

void code_module_offer_functions(const struct code_module *module, struct suggestion *near)
{
	vec_for_each(symbol, &module->symbols->symbols) {
		if (is_entry(module, symbol))
			suggestion_offer(near, symbol->name);
	}
}

/* The kernel is loaded at a random address, and each section of a module at one of its own. */
static bool translate(struct code_module *module, const struct symbol_table *from,
		      const struct symbol_table *to, uint64_t address, uint64_t *result)
{
	const struct symbol *alias = symbol_at(from, address);

	for (uint64_t start = alias ? alias->address : 0;
	     alias && alias <= &vec_last(&from->symbols) && alias->address == start; alias++) {
		const struct symbol *twin =
			nth_duplicate_name(module, to, alias, ordinal_of(module, from, alias));

		if (twin && address - start < symbol_extent(to, twin)) {
			*result = twin->address + (address - start);
			return true;
		}
	}
	return false;
}

bool code_module_to_debug_address(struct code_module *module, uint64_t address, uint64_t *in_file)
{
	struct elf_file *file = code_module_debug_file(module);

	*in_file = address;
	return file && (!module->is_live || translate(module, module->symbols,
						      elf_file_symbols(file), address, in_file));
}

bool code_module_from_debug_address(struct code_module *module, uint64_t in_file, uint64_t *address)
{
	struct elf_file *file = code_module_debug_file(module);
	const struct symbol *symbol = file ? symbol_at(elf_file_symbols(file), in_file) : NULL;

	*address = in_file;
	/* Nothing says yet where an awaited module's variables will be. */
	if (module->is_awaited && (!symbol || symbol->kind != SYMBOL_FUNCTION))
		return false;
	return file && (!module->is_live || translate(module, elf_file_symbols(file),
						      module->symbols, in_file, address));
}

/* `dowse why` asks about each branch of a function for each of its tests. */
size_t code_module_source_at(struct code_module *module, uint64_t address,
			     struct source_frame frames[static SOURCE_FRAMES_MAX])
{
	typedef VEC(struct source_frame) frame_list;
	const frame_list *known = map_get(&module->positions, &address, sizeof(address));
	uint64_t in_file;

	if (known) {
		memcpy(frames, known->items, known->count * sizeof(*frames));
		return known->count;
	}
	if (!code_module_to_debug_address(module, address, &in_file))
		return 0;

	size_t count = elf_file_source_at(code_module_debug_file(module), in_file, frames);

	if (count)
		*map_slot(&module->positions, &address, sizeof(address)) = ARENA_NEW(
			&module->arena, frame_list,
			arena_copy(&module->arena, frames, count * sizeof(*frames)), count);
	return count;
}
