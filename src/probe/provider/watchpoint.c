/*
 * watchpoint[PID]:MODULE:PLACE:ACCESS[-LENGTH] fires through a debug register when memory is
 * touched. PLACE is an address or a symbol, with an optional +OFFSET. With no PID it is the
 * kernel's.
 */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "elf/symbols.h"
#include "probe/attach/perf.h"
#include "probe/kernel.h"
#include "probe/provider/providers.h"
#include "probe/user_object.h"

#define PROVIDER "watchpoint"

struct watchpoint {
	pid_t pid;
	uint32_t access;
	uint64_t address, length;
};

static const struct {
	const char *name;
	uint32_t access;
} accesses[] = {
	{ "write", HW_BREAKPOINT_W },
	{ "read", HW_BREAKPOINT_R },
	{ "access", HW_BREAKPOINT_RW },
	{ "execute", HW_BREAKPOINT_X },
};

static bool parse_number(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 0);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

static struct error *parse_access(const char *name, struct watchpoint *watch)
{
	size_t length = strcspn(name, "-");

	for (size_t i = 0; i < ARRAY_SIZE(accesses); i++) {
		if (strlen(accesses[i].name) == length && !strncmp(name, accesses[i].name, length))
			watch->access = accesses[i].access;
	}
	if (!watch->access)
		return error_new("a watchpoint's name is write, read, access or execute");
	if (name[length] &&
	    (!parse_number(name + length + 1, &watch->length) ||
	     watch->length > HW_BREAKPOINT_LEN_8 || __builtin_popcountll(watch->length) != 1))
		return error_new("a watchpoint's length is 1, 2, 4 or 8 bytes");
	return NULL;
}

static struct error *find_in_kernel(struct catalog *catalog, const char *module, const char *name,
				    struct watchpoint *watch)
{
	const struct kernel_symbol *symbol;

	TRY(kallsyms_find(kernel_symbols(catalog), *module ? module : NULL, name, &symbol));
	if (!symbol)
		return error_new("the kernel has no symbol %s; variables need CONFIG_KALLSYMS_ALL",
				 name);
	watch->address = symbol->address;
	return NULL;
}

/* How far from its link-time addresses a file lies, told by one of its mappings. */
static bool find_bias(const process_file_list *files, const struct elf_file *file, uint64_t *bias)
{
	vec_for_each(mapped, files) {
		if (!mapped->start || strcmp(mapped->path, file->path))
			continue;
		vec_for_each(segment, &file->segments) {
			if (segment->type != PT_LOAD || !(segment->flags & PF_X))
				continue;
			*bias = mapped->start - mapped->offset -
				(segment->address - segment->offset);
			return true;
		}
	}
	return false;
}

static struct error *find_in_process(struct catalog *catalog, const char *module, const char *name,
				     struct watchpoint *watch, uint64_t *size)
{
	user_object_list objects = { 0 };
	const process_file_list *files;
	uint64_t bias;

	TRY(user_files_of_process(catalog, watch->pid, &files));
	TRY(user_objects_of_process(catalog, watch->pid, module, &objects));
	vec_for_each(object, &objects) {
		const struct symbol *symbol = symbol_named(elf_file_symbols((*object)->file), name);

		if (!symbol)
			continue;
		if (!find_bias(files, (*object)->file, &bias))
			return error_new("%s has no address until process %d has loaded %s", name,
					 watch->pid, (*object)->name);
		watch->address = bias + symbol->address;
		*size = symbol->size;
		return NULL;
	}
	return error_new("process %d has no symbol %s", watch->pid, name);
}

/* Unless it is given, the length is as much of the variable as one register can cover. */
static struct error *find_place(struct catalog *catalog, const struct probe_name *pattern,
				struct watchpoint *watch)
{
	AUTO_FREE char *copy = xstrdup(pattern->function);
	char *displacement = copy;
	const char *base = strsep(&displacement, "+");
	uint64_t offset = 0, size = 0;

	if (!glob_is_literal(base) || (displacement && !parse_number(displacement, &offset)))
		return error_new("a watchpoint's function is one address or symbol, and may end "
				 "with +OFFSET");
	if (!parse_number(base, &watch->address))
		TRY(watch->pid ? find_in_process(catalog, pattern->module, base, watch, &size)
			       : find_in_kernel(catalog, pattern->module, base, watch));
	watch->address += offset;
	if (watch->access == HW_BREAKPOINT_X) {
		watch->length = sizeof(long);
		return NULL;
	}
	if (watch->length && watch->address % watch->length)
		return error_new(
			"a watchpoint of %ju bytes needs an address that is a multiple of that",
			(uintmax_t)watch->length);
	if (watch->length)
		return NULL;
	watch->length = HW_BREAKPOINT_LEN_8;
	while (watch->address % watch->length || (size > offset && watch->length > size - offset))
		watch->length /= 2;
	return NULL;
}

static struct error *match(struct catalog *catalog, const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	struct watchpoint watch = { 0 };
	uint64_t pid = 0;

	if (strncmp(pattern->provider, PROVIDER, strlen(PROVIDER)))
		return NULL;

	const char *digits = pattern->provider + strlen(PROVIDER);

	if (*digits && (!parse_number(digits, &pid) || !pid || pid > INT32_MAX))
		return NULL;
	watch.pid = pid;
	TRY(parse_access(pattern->name, &watch));
	TRY(find_place(catalog, pattern, &watch));

	struct probe *probe = catalog_probe(catalog, provider, pattern, 0);

	probe->detail = arena_copy(&catalog->arena, &watch, sizeof(watch));
	vec_push_in(&catalog->arena, matches, probe);
	return NULL;
}

/* Threads that start later inherit the event, but child processes do not. */
static struct error *attach_threads(struct attachment *attachment, size_t site,
				    struct perf_event_attr *event, pid_t pid)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
	struct dirent **threads = NULL;
	int count = scandir(folder, &threads, NULL, NULL);
	struct error *error = count < 0 ? error_system(errno, "cannot read %s", folder) : NULL;

	event->inherit = event->inherit_thread = event->remove_on_exec = true;
	for (int i = 0; i < count; i++) {
		pid_t thread = strtol(threads[i]->d_name, NULL, 10);

		if (thread && !error)
			error = perf_attach(attachment, site, event, thread, -1);
		if (error && error->code == ESRCH)
			error_free(TAKE(error));
		free(threads[i]);
	}
	free(threads);
	return error;
}

static struct error *explain(const struct watchpoint *watch, struct error *error)
{
	const char *cause = NULL;

	if (error && error->code == ENOSPC)
		cause = "the processor has no debug register left";
	else if (error && error->code == EINVAL && watch->access == HW_BREAKPOINT_R)
		cause = "this processor cannot watch for reads alone; use access";
	else if (error && error->code == ENOENT)
		cause = "this kernel or processor has no watchpoints";
	if (!cause)
		return error;
	error_free(error);
	return error_new("%s", cause);
}

static struct error *attach(struct attachment *attachment)
{
	for (size_t i = 0; i < attachment->count; i++) {
		const struct probe *probe = attachment->sites[i]->probe;
		const struct watchpoint *watch = probe->detail;
		struct perf_event_attr event = {
			.type = PERF_TYPE_BREAKPOINT,
			.bp_type = watch->access,
			.bp_addr = watch->address,
			.bp_len = watch->length,
			.sample_period = 1,
		};
		struct error *error = watch->pid ? attach_threads(attachment, i, &event, watch->pid)
						 : perf_attach_cpus(attachment, i, &event, false);

		TRY(error_wrap(explain(watch, error), "cannot watch %s", probe->name.function));
	}
	return NULL;
}

static const struct mechanism debug_register = {
	.name = "debug register",
	.program_type = BPF_PROG_TYPE_PERF_EVENT,
	.context = CONTEXT_SAMPLE,
	.selector = SELECT_COOKIE,
	.attach = attach,
};

static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	vec_for_each(probe, enabled) {
		const struct watchpoint *watch = (*probe)->detail;
		struct location arguments[] = {
			{ LOCATION_KERNEL_PC },
			{ LOCATION_USER_PC },
			{ LOCATION_CONSTANT, .offset = watch->address },
		};

		vec_push_in(
			&catalog->arena, list,
			{ .probe = *probe,
			  .mechanism = &debug_register,
			  .arguments = arena_copy(&catalog->arena, arguments, sizeof(arguments)),
			  .argument_count = ARRAY_SIZE(arguments) });
	}
	return NULL;
}

const struct provider watchpoint_provider = {
	.match = match,
	.sites = sites,
};
