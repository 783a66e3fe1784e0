/*
 * fbt:MODULE:FUNCTION:entry and :return; and rawfbt, which is the same without types.
 *
 * fentry is the cheapest to fire and never runs out of room for pending returns, but it needs a
 * program and a trampoline for each function, and exact types. So it serves a few plain functions.
 * The rest go through one kprobe_multi link or, without CONFIG_FPROBE, a kprobe each. What the
 * kernel has is told from its symbols, because a trial attachment takes a grace period to undo.
 *
 * On a kernel that preempts, fentry skips firings and kprobes do not. So there it serves only
 * returns, and only before Linux 6.14, when kretprobes ran out of room more often than that.
 */
#include "probe/provider/fbt.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>

#include "arch/arch.h"
#include "base/file.h"
#include "flow/select.h"
#include "probe/attach/awaited_kprobe.h"
#include "probe/attach/feature_probe.h"
#include "probe/attach/kprobe.h"
#include "probe/attach/preemption.h"
#include "probe/kernel.h"
#include "probe/provider/providers.h"

enum {
	MOST_TRAMPOLINES = 16,
	MOST_TRAMPOLINE_ARGUMENTS = 6,
	UNTYPED_ARGUMENTS = 10,
	WORD = sizeof(uint64_t),
};

/* `type` is NULL unless BTF describes the one function of this name. */
struct prototype {
	const struct type *type;
	uint32_t id;
	bool is_variadic;
};

struct fbt_features {
	bool fentry, fexit, multi;
};

static bool is_return(const struct probe *probe)
{
	return !strcmp(probe->name.name, "return");
}

static struct prototype prototype_of(struct catalog *catalog, const struct probe *probe)
{
	const struct fbt_function *function = probe->detail;
	struct prototype prototype = { 0 };
	const struct btf *btf = NULL;

	if ((function->addresses.count == 1 || function->awaited) &&
	    probe->provider == &fbt_provider)
		error_free(type_store_btf(catalog->types, probe->name.module, &btf));
	if (btf)
		prototype.id = type_store_find_id(catalog->types, btf, BTF_KIND_FUNC,
						  probe->name.function);
	if (!prototype.id)
		return prototype;

	uint32_t type_id = btf__type_by_id(btf, prototype.id)->type;
	const struct btf_type *raw = btf__type_by_id(btf, type_id);

	prototype.is_variadic = btf_vlen(raw) && !btf_params(raw)[btf_vlen(raw) - 1].type;
	prototype.type = type_from_btf(catalog->types, btf, type_id, SPACE_KERNEL);
	return prototype;
}

static struct error *argument_types(struct catalog *catalog, const struct probe *probe,
				    type_list *types)
{
	const struct type *function = prototype_of(catalog, probe).type;

	if (!function)
		return NULL;
	if (is_return(probe)) {
		vec_push_in(&catalog->arena, types, type_integer(WORD, true));
		if (function->target->kind != TYPE_VOID)
			vec_push_in(&catalog->arena, types, kernel_word_type(function->target));
		return NULL;
	}

	struct member_list parameters = type_members(function);

	for (size_t i = 0; i < MIN(parameters.count, MAX_PROBE_ARGUMENTS); i++)
		vec_push_in(&catalog->arena, types, kernel_word_type(parameters.items[i].type));
	return NULL;
}

static struct error *argument_names(struct catalog *catalog, const struct probe *probe,
				    const char *names[MAX_PROBE_ARGUMENTS])
{
	const struct type *function = prototype_of(catalog, probe).type;

	if (!function)
		return error_new("the kernel's BTF does not describe the function");

	struct member_list parameters = type_members(function);

	for (size_t i = 0; i < MIN(parameters.count, MAX_PROBE_ARGUMENTS); i++)
		names[i] = parameters.items[i].name;
	if (is_return(probe)) {
		names[0] = "offset";
		names[1] = "result";
	}
	return NULL;
}

static struct location slot_location(size_t slot, bool in_context)
{
	return in_context ? (struct location){ LOCATION_CONTEXT, .offset = slot * WORD }
			  : kernel_argument_location(slot);
}

/* Processors differ in how they pass a value wider than a word, so from there on all is unknown. */
static size_t locate_parameters(struct prototype prototype, bool in_context,
				struct location *locations)
{
	struct member_list parameters = { 0 };
	bool is_known = !prototype.type || prototype.type->target->size <= 2 * (size_t)WORD;

	if (prototype.type)
		parameters = type_members(prototype.type);

	size_t count = MIN(parameters.count, MAX_PROBE_ARGUMENTS);

	if (!prototype.type || prototype.is_variadic)
		count = MAX(count, UNTYPED_ARGUMENTS);
	for (size_t i = 0; i < count; i++) {
		locations[i] = slot_location(i, in_context);
		if (i < parameters.count) {
			is_known &= parameters.items[i].type->size <= WORD;
			locations[i] = location_of_type(locations[i], parameters.items[i].type);
		}
		if (!is_known)
			locations[i] = (struct location){ LOCATION_UNKNOWN };
	}
	return count;
}

/* arg0 would be the offset of the return instruction, which none of the mechanisms knows. */
static size_t locate_result(struct prototype prototype, bool in_context, struct location *locations)
{
	const struct type *result = prototype.type ? prototype.type->target : NULL;

	locations[0] = (struct location){ LOCATION_CONSTANT, .offset = -1 };
	if (result && result->kind == TYPE_VOID)
		return 1;
	locations[1] = (struct location){ LOCATION_VALUE, .base = arch_host()->return_value,
					  .index = NO_REGISTER };
	if (result && in_context)
		locations[1] = slot_location(type_members(prototype.type).count, true);
	if (result)
		locations[1] = location_of_type(locations[1], result);
	if (result && result->size > WORD)
		locations[1] = (struct location){ LOCATION_UNKNOWN };
	return 2;
}

static struct error *attach_trampoline(struct attachment *attachment)
{
	const struct probe_name *name = &attachment->sites[0]->probe->name;
	int link = bpf_raw_tracepoint_open(NULL, attachment->program_fd);

	if (link < 0)
		return error_system(errno, "the kernel does not allow a probe at fbt:%s:%s:%s",
				    name->module, name->function, name->name);
	vec_push(&attachment->links, link);
	return NULL;
}

static const struct mechanism fentry = {
	.name = "fentry",
	.program_type = BPF_PROG_TYPE_TRACING,
	.attach_type = BPF_TRACE_FENTRY,
	.attach = attach_trampoline,
};

static const struct mechanism fexit = {
	.name = "fexit",
	.program_type = BPF_PROG_TYPE_TRACING,
	.attach_type = BPF_TRACE_FEXIT,
	.attach = attach_trampoline,
};

static size_t count_symbols(struct kernel_symbols symbols, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < symbols.count; i++)
		count += *symbols.items[i].name == *name && !strcmp(symbols.items[i].name, name);
	return count;
}

static bool fits_in_a_word(const struct type *type)
{
	return type->kind == TYPE_VOID || (type_is_scalar(type) && type->size <= WORD);
}

static bool suits_a_trampoline(struct prototype prototype)
{
	if (!prototype.type || prototype.is_variadic || !fits_in_a_word(prototype.type->target))
		return false;

	struct member_list parameters = type_members(prototype.type);

	for (size_t i = 0; i < parameters.count; i++) {
		if (!fits_in_a_word(parameters.items[i].type))
			return false;
	}
	return parameters.count <= MOST_TRAMPOLINE_ARGUMENTS;
}

static void close_descriptor(void *fd)
{
	close(*(int *)fd);
}

static bool is_btf_of(int fd, const char *module)
{
	char name[64] = "";
	struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
	uint32_t size = sizeof(info);

	return !bpf_obj_get_info_by_fd(fd, &info, &size) && info.kernel_btf &&
	       !strcmp(name, module);
}

/* The kernel's handle on a module's BTF, which the catalog keeps open; 0 for vmlinux, or -1. */
static int open_module_btf(struct catalog *catalog, const char *module)
{
	if (!strcmp(module, KERNEL_MODULE_NAME))
		return 0;
	for (uint32_t id = 0; !bpf_btf_get_next_id(id, &id);) {
		int fd = bpf_btf_get_fd_by_id(id);

		if (fd >= 0 && is_btf_of(fd, module)) {
			int *kept = arena_copy(&catalog->arena, &fd, sizeof(fd));

			*catalog_state(catalog, kept) =
				(struct catalog_state){ kept, kept, close_descriptor };
			return fd;
		}
		close_at(&fd);
	}
	return -1;
}

/* The verifier denies fentry or fexit on what a trampoline calls, and on noreturn functions. */
static bool is_denied_a_trampoline(struct prototype prototype, int btf_fd, bool returns)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .attach_btf_id = prototype.id,
		    .attach_btf_obj_fd = btf_fd,
		    .expected_attach_type = returns ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY);
	struct error *error = feature_probe_can_load(BPF_PROG_TYPE_TRACING, &options);
	bool is_denied = error && error->code == EINVAL;

	error_free(error);
	return is_denied;
}

static void add_sites(struct catalog *catalog, const struct probe *probe,
		      struct kernel_symbols symbols, struct fbt_features can, site_list *list)
{
	const struct fbt_function *function = probe->detail;
	struct prototype prototype = prototype_of(catalog, probe);
	struct location locations[MAX_PROBE_ARGUMENTS];
	struct site site = { .probe = probe };
	bool returns = is_return(probe);

	/* The kernel finds a trampoline's function by its name alone. */
	bool trampoline = !function->awaited && (returns ? can.fexit : can.fentry) &&
			  suits_a_trampoline(prototype) &&
			  !type_store_is_from_file(catalog->types, probe->name.module) &&
			  count_symbols(symbols, probe->name.function) == 1 &&
			  (site.btf_fd = open_module_btf(catalog, probe->name.module)) >= 0 &&
			  !is_denied_a_trampoline(prototype, site.btf_fd, returns);

	site.btf_fd = trampoline ? site.btf_fd : 0;
	site.is_after_return = returns && !trampoline;
	if (trampoline) {
		site.mechanism = returns ? &fexit : &fentry;
		site.btf_id = prototype.id;
	} else if (can.multi) {
		site.mechanism = returns ? &kretprobe_multi_mechanism : &kprobe_multi_mechanism;
	} else {
		site.mechanism = returns ? &kretprobe_mechanism : &kprobe_mechanism;
	}
	site.argument_count =
		(returns ? locate_result : locate_parameters)(prototype, trampoline, locations);
	site.arguments =
		arena_copy(&catalog->arena, locations, site.argument_count * sizeof(*locations));
	if (function->awaited) {
		struct insn_ref entry = function_entry_insn(function->awaited);

		awaited_kprobe_site(catalog, &entry, returns, &site);
		vec_push_in(&catalog->arena, list, site);
	}
	vec_for_each(address, &function->addresses) {
		site.number = *address;
		vec_push_in(&catalog->arena, list, site);
	}
}

static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	struct kernel_symbols symbols;

	TRY(ftrace_check_switch());
	TRY(kallsyms_all(kernel_symbols(catalog), &symbols));

	bool has_trampolines = enabled->count <= MOST_TRAMPOLINES &&
			       count_symbols(symbols, "register_ftrace_direct") &&
			       count_symbols(symbols, "bpf_jit_binary_alloc");
	bool prefers_kprobes =
		kernel_preempts(catalog) && count_symbols(symbols, "perf_kprobe_init");
	struct fbt_features can = {
		.fentry = has_trampolines && !prefers_kprobes,
		.fexit = has_trampolines &&
			 !(prefers_kprobes && count_symbols(symbols, "fprobe_return")),
		.multi = kprobes_attach_in_bulk(catalog),
	};

	vec_for_each(probe, enabled)
		add_sites(catalog, *probe, symbols, can, list);
	return NULL;
}

const struct provider fbt_provider = {
	.name = "fbt",
	.first_id = FIRST_FBT_ID,
	.match = fbt_match,
	.argument_types = argument_types,
	.argument_names = argument_names,
	.sites = sites,
};

/* rawfbt matches only when it is named, or else each function would fire twice. */
static struct error *match_raw(struct catalog *catalog, const struct provider *provider,
			       const struct probe_name *pattern, probe_list *matches)
{
	return glob_is_literal(pattern->provider) ? fbt_match(catalog, provider, pattern, matches)
						  : NULL;
}

const struct provider rawfbt_provider = {
	.name = "rawfbt",
	.match = match_raw,
	.sites = sites,
};
