/*
 * Which kernel functions a description means. A name that is spelt out is looked up in kallsyms
 * alone. A glob is also held against ftrace's list of what can be traced, and against our own list
 * of what should not be.
 */
#include "probe/provider/fbt.h"

#include <inttypes.h>

#include "elf/kernel_file.h"
#include "probe/attach/kprobe.h"
#include "probe/instruction.h"
#include "probe/kernel.h"
#include "probe/tracefs.h"
#include "symbolize/symbolizer.h"

enum {
	MOST_AWAITED =
		256 /* functions; each takes an event of its own, and a grace period to remove */
};

static const char *const ends[] = { "entry", "return" };

struct traceable {
	struct map functions; /* "NAME" or "NAME [MODULE]", after an address if it has them */
	bool has_addresses;
	unsigned generation;
};

/*
 * These run on the way into or out of a BPF program, hold the locks that one takes, or run where
 * RCU is not watching or the stack is being changed. Probing them can recurse or hang.
 */
static const char *const unsafe_prefixes[] = {
	"bpf_",
	"__bpf_",
	"htab_",
	"__htab_",
	"pcpu_freelist_",
	"__pcpu_freelist_",
	"kprobe_",
	"kretprobe_",
	"fprobe_",
	"rethook_",
	"is_endbr",
	"arch_rethook_",
	"ftrace_",
	"__ftrace_",
	"arch_ftrace_",
	"trace_",
	"__traceiter_",
	"__probestub_",
	"perf_trace_",
	"rcu_read_",
	"__rcu_read_",
	"rcu_is_watching",
	"ct_",
	"migrate_disable",
	"migrate_enable",
	"preempt_count_",
	"_raw_spin_",
	"queued_spin_",
	"native_queued_spin_",
	"__pv_queued_spin_",
	"irq_work_",
	"copy_from_kernel_nofault",
	"strncpy_from_kernel_nofault",
	"arch_cpu_idle",
	"default_idle",
	"cpuidle_enter",
	"acpi_idle_",
	"intel_idle",
	"mwait_idle",
	"poll_idle",
	"__switch_to",
};

bool fbt_is_unsafe(const char *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(unsafe_prefixes); i++) {
		if (*function == *unsafe_prefixes[i] &&
		    !strncmp(function, unsafe_prefixes[i], strlen(unsafe_prefixes[i])))
			return true;
	}
	return false;
}

static void traceable_destroy(void *value)
{
	map_free(&((struct traceable *)value)->functions);
	free(value);
}

/* The map stays empty on a kernel without ftrace, where kprobes decide for themselves. */
static const struct traceable *traceable_functions(struct catalog *catalog)
{
	unsigned generation = kernel_generation(catalog);
	struct catalog_state *state = catalog_state(catalog, traceable_destroy);
	struct traceable *traceable = state->value ?: xcalloc(1, sizeof(*traceable));
	CLEANUP(text_free) struct text text = { 0 };

	state->value = traceable;
	state->destroy = traceable_destroy;
	if (traceable->generation == generation)
		return traceable;
	traceable->generation = generation;
	error_free(tracefs_read(catalog, "available_filter_functions_addrs", &text)); /* 6.5 */
	traceable->has_addresses = text.length;
	if (!traceable->has_addresses)
		error_free(tracefs_read(catalog, "available_filter_functions", &text));
	for (char *rest = text_string(&text); rest && *rest;)
		map_put_string(&traceable->functions, strsep(&rest, "\n"), traceable);
	return traceable;
}

/*
 * Of two functions with one name, ftrace may have only one, and a refusal is slow to narrow down.
 * Its address is that of its call, which may follow an instruction or two.
 */
static bool is_listed_at(const struct map *functions, uint64_t address, const char *name)
{
	enum {
		STEP = 4,
		FARTHEST = 8
	};

	for (unsigned offset = 0; offset <= FARTHEST; offset += STEP) {
		AUTO_FREE char *line = xasprintf("%" PRIx64 " %s", address + offset, name);

		if (map_get_string(functions, line))
			return true;
	}
	return false;
}

static bool is_listed(struct catalog *catalog, const struct kernel_symbol *symbol)
{
	const struct traceable *traceable = traceable_functions(catalog);
	bool in_module = strcmp(symbol->module, KERNEL_MODULE_NAME);
	AUTO_FREE char *key = xasprintf(in_module ? "%s [%s]" : "%s", symbol->name, symbol->module);

	if (traceable->has_addresses)
		return is_listed_at(&traceable->functions, symbol->address, key);
	return !traceable->functions.entries.count || map_get_string(&traceable->functions, key);
}

/*
 * ftrace lists only one of a function's names: __do_sys_getpid, say, and not __x64_sys_getpid. A
 * glob gets the function once, under that name if it fits and else under the first that does.
 */
static bool suits_a_glob(struct catalog *catalog, const char *glob, struct kernel_symbols symbols,
			 const struct kernel_symbol *symbol)
{
	const struct kernel_symbol *alias = symbol, *end = symbols.items + symbols.count;
	bool has_listed_alias = false;

	if (fbt_is_unsafe(symbol->name))
		return false;
	if (is_listed(catalog, symbol))
		return true;
	while (alias > symbols.items && alias[-1].address == symbol->address)
		alias--;
	for (; alias < end && alias->address == symbol->address; alias++) {
		if (alias == symbol)
			continue;

		bool listed = is_listed(catalog, alias);

		if (fbt_is_unsafe(alias->name) ||
		    ((listed || alias < symbol) && glob_matches(glob, alias->name)))
			return false;
		has_listed_alias |= listed;
	}
	return has_listed_alias;
}

/* The compiler may keep a function only as a copy with fewer parameters, such as NAME.isra.0. */
static bool is_called(const char *symbol, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(symbol, name, length) &&
	       (!symbol[length] || !strncmp(symbol + length, ".isra.", strlen(".isra.")) ||
		!strncmp(symbol + length, ".constprop.", strlen(".constprop.")));
}

static bool is_wanted(struct catalog *catalog, const struct probe_name *pattern, bool is_literal,
		      struct kernel_symbols symbols, const struct kernel_symbol *symbol)
{
	if (is_literal ? !is_called(symbol->name, pattern->function)
		       : !glob_matches(pattern->function, symbol->name))
		return false;
	if (strstr(symbol->name, ".cold") || !glob_matches(pattern->module, symbol->module))
		return false;
	return is_literal || suits_a_glob(catalog, pattern->function, symbols, symbol);
}

/* Returns whether this description has not matched the probe before. */
static bool note_address(struct catalog *catalog, struct probe *probe, uint64_t address)
{
	struct fbt_function *function = (struct fbt_function *)probe->detail;

	if (!function)
		probe->detail = function = arena_alloc(&catalog->arena, sizeof(*function));
	if (function->awaited)
		return false;
	if (function->generation != kernel_generation(catalog))
		*function = (struct fbt_function){ .generation = kernel_generation(catalog) };
	vec_for_each(known, &function->addresses) {
		if (*known == address)
			return known == function->addresses.items;
	}
	vec_push_in(&catalog->arena, &function->addresses, address);
	return function->addresses.count == 1;
}

static struct error *list_symbols(struct catalog *catalog, struct kernel_symbols *symbols)
{
	TRY(kprobes_available());
	return kallsyms_all(kernel_symbols(catalog), symbols);
}

static void add_awaited(struct catalog *catalog, const struct provider *provider,
			const struct probe_name *pattern, const struct code_function *function,
			probe_list *matches)
{
	for (size_t end = 0; end < ARRAY_SIZE(ends); end++) {
		struct probe_name name = { provider->name, function->module->name,
					   function->symbol->name, ends[end] };

		if (!glob_matches(pattern->name, ends[end]))
			continue;

		struct probe *probe = catalog_probe(catalog, provider, &name, 0);

		if (!probe->detail)
			probe->detail = ARENA_NEW(&catalog->arena, struct fbt_function,
						  .awaited = function);
		if (((const struct fbt_function *)probe->detail)->awaited)
			vec_push_in(&catalog->arena, matches, probe);
	}
}

/* At the entry the kernel uses ftrace, and so does not decode the function. */
static bool takes_entry_probe(const struct code_function *function)
{
	const char *hazard = function->cfg->pieces.items->hazard;

	return function->cfg->nodes.count && (!hazard || !strcmp(hazard, LAST_FUNCTION_HAZARD));
}

static void match_in_awaited(struct catalog *catalog, const struct provider *provider,
			     const struct probe_name *pattern, struct code_module *module,
			     probe_list *matches)
{
	symbol_list symbols = { 0 };

	code_module_find(module, pattern->function, &symbols);
	if (symbols.count > MOST_AWAITED) {
		if (kernel_generation(catalog) == 1)
			notice("%s has more than %d such functions, which is too many to "
			       "probe before its init has run",
			       module->name, MOST_AWAITED);
		return;
	}
	vec_for_each(symbol, &symbols) {
		const struct code_function *function = NULL;

		error_free(code_module_function(module, *symbol, &function));
		if (function && !function_is_part(function) && takes_entry_probe(function))
			add_awaited(catalog, provider, pattern, function, matches);
	}
}

/* A description that names neither a module nor a function is about what is loaded. */
static struct error *match_awaited(struct catalog *catalog, const struct provider *provider,
				   const struct probe_name *pattern, probe_list *matches)
{
	bool names_module = *pattern->module && glob_is_literal(pattern->module);
	struct kernel_code *kernel;

	if (strcmp(pattern->provider, provider->name) ||
	    !(*pattern->module || *pattern->function) ||
	    (!catalog->options->objects.count &&
	     !kernel_code_awaited(catalog_symbolizer(catalog)->kernel)->count &&
	     (!names_module || module_is_loaded(pattern->module))))
		return NULL;
	TRY(instruction_kernel_for(catalog, pattern->module, &kernel));
	vec_for_each(module, kernel_code_awaited(kernel)) {
		if (glob_matches(pattern->module, (*module)->name))
			match_in_awaited(catalog, provider, pattern, *module, matches);
	}
	return NULL;
}

struct error *fbt_match(struct catalog *catalog, const struct provider *provider,
			const struct probe_name *pattern, probe_list *matches)
{
	bool wanted[] = { glob_matches(pattern->name, ends[0]),
			  glob_matches(pattern->name, ends[1]) };
	bool is_literal = glob_is_literal(pattern->function);
	struct kernel_symbols symbols = { 0 };
	uint32_t id = provider->first_id;

	if (!wanted[0] && !wanted[1])
		return NULL;
	if (catalog->options->zdefs && strcmp(pattern->module, KERNEL_MODULE_NAME))
		kernel_expect_modules(catalog);
	TRY(kernel_error_if_named(pattern, list_symbols(catalog, &symbols)));
	if (symbols.count)
		TRY(match_awaited(catalog, provider, pattern, matches));
	for (size_t i = 0; i < symbols.count; i++) {
		const struct kernel_symbol *symbol = &symbols.items[i];

		if (!symbol->is_function)
			continue;
		id += ARRAY_SIZE(ends);
		if (!is_wanted(catalog, pattern, is_literal, symbols, symbol))
			continue;
		for (size_t end = 0; end < ARRAY_SIZE(ends); end++) {
			if (!wanted[end])
				continue;

			struct probe_name name = { provider->name, symbol->module, symbol->name,
						   ends[end] };
			struct probe *probe = catalog_probe(catalog, provider, &name,
							    provider->first_id ? id + end : 0);

			if (note_address(catalog, probe, symbol->address))
				vec_push_in(&catalog->arena, matches, probe);
		}
	}
	return NULL;
}
