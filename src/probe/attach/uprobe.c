#include "probe/attach/uprobe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "probe/attach/feature_probe.h"
#include "probe/attach/perf.h"
#include "probe/attach/write_guard.h"
#include "probe/family.h"

#define PMU_TYPE_FILE "/sys/bus/event_source/devices/uprobe/type"

enum {
	SEMAPHORE_SHIFT = 32, /* in a perf event's config */
	TRACE_UPROBE_MULTI = 48,
	KERNEL_ENOTSUPP = 524,
};

/* The part of union bpf_attr that Linux 6.6 added. */
struct multi_link {
	uint32_t program_fd, target_fd, attach_type, flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, multi_flags, pid, padding;
};

static const struct uprobe_place *place_of(const struct site *site)
{
	return site->detail;
}

/* The file may be deleted, or in another mount namespace, so it is named by our descriptor. */
static char *path_of(const struct uprobe_place *place)
{
	return xasprintf("/proc/self/fd/%d", place->object->file->fd);
}

/* The kernel cannot step over some instructions. That is fatal only for a lone probe. */
static struct error *explain(const struct attachment *attachment, const struct site *site, int code)
{
	const struct probe_name *name = &site->probe->name;

	if (code == ESRCH)
		return NULL; /* the process has ended, which is not this probe's business */
	if (code != KERNEL_ENOTSUPP && code != EOPNOTSUPP && code != ENOEXEC &&
	    !(code == EINVAL && attachment->count > 1) /* arm64's word for it */)
		return error_system(code, "cannot attach %s:%s:%s:%s", name->provider, name->module,
				    name->function, name->name);

	struct error *refusal =
		error_new("the kernel does not allow a probe on the instruction of %s:%s:%s:%s",
			  name->provider, name->module, name->function, name->name);

	if (attachment->count == 1)
		return refusal;
	error_report(refusal);
	return NULL;
}

/* The mapping keeps its own file, so a mistake about which one is probed does no harm. */
static void map_again_as_shared(const struct process *self, const struct process_file *code)
{
	AUTO_CLOSE int fd = process_open_file(self, code);
	size_t size = code->end - code->start;

	/* MAP_FIXED would leave a hole in running code if it failed. */
	void *shared = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_SHARED, fd, (off_t)code->offset);

	if (shared != MAP_FAILED)
		mremap(shared, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)code->start);
}

/*
 * Before Linux 6.10, a thread in a uprobe has a mutex of its CPU that any other uprobe there needs.
 * If that thread is waiting for Dowse, Dowse must not meet a breakpoint in its own libraries. The
 * kernel puts none in a shared mapping.
 */
static void keep_out_of_dowse(const struct user_object *object)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	AUTO_PROCESS struct process *self = NULL;
	process_file_list mappings = { 0 };
	struct process_file probed;

	if (!process_file_read_numbers(object->file->fd, &probed))
		return;
	error_free(process_open(getpid(), &self) ?: process_code_mappings(self, &arena, &mappings));
	vec_for_each(code, &mappings) {
		if (code->inode == probed.inode && code->device == probed.device)
			map_again_as_shared(self, code);
	}
}

static struct error *attach_one(struct attachment *attachment, size_t index, uint32_t pmu_type)
{
	const struct uprobe_place *place = place_of(attachment->sites[index]);
	AUTO_FREE char *path = path_of(place);
	struct perf_event_attr event = {
		.type = pmu_type,
		.config = place->semaphore << SEMAPHORE_SHIFT,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = place->offset,
	};

	if (!place->pid)
		keep_out_of_dowse(place->object);

	/* The program belongs to the uprobe, so one event serves every thread and CPU. */
	struct error *error = place->pid ? perf_attach(attachment, index, &event, place->pid, -1)
					 : perf_attach_cpus(attachment, index, &event, true);
	int code = error ? error->code : 0;

	error_free(error);
	return code ? explain(attachment, attachment->sites[index], code) : NULL;
}

static struct error *attach_each(struct attachment *attachment)
{
	CLEANUP(text_free) struct text type = { 0 };
	struct error *error =
		error_wrap(file_read(PMU_TYPE_FILE, 64, &type),
			   "probing user programs needs a kernel with CONFIG_UPROBE_EVENTS");

	for (size_t i = 0; i < attachment->count && !error; i++) {
		struct guarded_file *file = place_of(attachment->sites[i])->object->guard;

		if (!write_guard_begin_attach(file))
			continue;
		error = attach_one(attachment, i, strtoul(text_string(&type), NULL, 10));
		write_guard_end_attach(file, attachment, place_of(attachment->sites[i])->pid);
	}
	return error;
}

static int create_link(const struct multi_link *link)
{
	return syscall(SYS_bpf, BPF_LINK_CREATE, link, sizeof(*link));
}

static int link_part(const struct uprobe_batch *batch, size_t first, size_t count)
{
	AUTO_FREE char *path = path_of(batch->first);
	int link = create_link(&(struct multi_link){
		.program_fd = batch->attachment->program_fd,
		.attach_type = TRACE_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)(batch->offsets.items + first),
		.semaphores = (uintptr_t)(batch->semaphores.items + first),
		.cookies = (uintptr_t)(batch->cookies.items + first),
		.count = count,
		.pid = batch->first->pid,
	});

	if (link < 0)
		return errno;
	vec_push(&batch->attachment->links, link);
	return 0;
}

/* The kernel takes all or none, so a refused batch is halved until the culprit is alone. */
static struct error *attach_part(const struct uprobe_batch *batch, size_t first, size_t count)
{
	int code = batch->attach(batch, first, count);

	if (!code)
		return NULL;
	if (count == 1 || code == ESRCH)
		return explain(batch->attachment, batch->sites.items[first], code);
	TRY(attach_part(batch, first, count / 2));
	return attach_part(batch, first + count / 2, count - count / 2);
}

static struct error *attach_batch(const struct uprobe_batch *batch)
{
	struct guarded_file *file = batch->first->object->guard;

	if (!write_guard_begin_attach(file))
		return NULL;

	struct error *error = attach_part(batch, 0, batch->sites.count);

	write_guard_end_attach(file, batch->attachment, batch->first->pid);
	return error;
}

struct error *uprobe_attach_in_batches(struct attachment *attachment, uprobe_batch_fn *attach)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	VEC(struct uprobe_batch) batches = { 0 };

	for (size_t i = 0; i < attachment->count; i++) {
		const struct uprobe_place *place = place_of(attachment->sites[i]);
		size_t at = 0;

		while (at < batches.count && (batches.items[at].first->object != place->object ||
					      batches.items[at].first->pid != place->pid))
			at++;
		if (at == batches.count)
			vec_push_in(&arena, &batches, { attachment, attach, place });

		struct uprobe_batch *batch = &batches.items[at];

		vec_push_in(&arena, &batch->sites, attachment->sites[i]);
		vec_push_in(&arena, &batch->offsets, place->offset);
		vec_push_in(&arena, &batch->semaphores, place->semaphore);
		vec_push_in(&arena, &batch->cookies, attachment->cookies[i]);
	}
	vec_for_each(batch, &batches)
		TRY(attach_batch(batch));
	return NULL;
}

static struct error *attach_together(struct attachment *attachment)
{
	return uprobe_attach_in_batches(attachment, link_part);
}

static struct error *attach_later(UNUSED struct attachment *attachment)
{
	return NULL;
}

#define UPROBE_MECHANISM(title, type, select, function)                                       \
	{                                                                                     \
		.name = (title), .program_type = BPF_PROG_TYPE_KPROBE, .attach_type = (type), \
		.context = CONTEXT_REGISTERS, .selector = (select), .may_sleep = true,        \
		.holds_no_locks = true, .attach = (function)                                  \
	}

static const struct mechanism single = UPROBE_MECHANISM("uprobe", 0, SELECT_COOKIE, attach_each);
static const struct mechanism multi =
	UPROBE_MECHANISM("uprobe_multi", TRACE_UPROBE_MULTI, SELECT_COOKIE, attach_together);
static const struct mechanism single_return =
	UPROBE_MECHANISM("return addresses", 0, SELECT_PENDING_RETURN, attach_later);
static const struct mechanism multi_return = UPROBE_MECHANISM(
	"return addresses", TRACE_UPROBE_MULTI, SELECT_PENDING_RETURN, attach_later);

/*
 * The first multi-links followed one thread instead of its process. The commit that mended that
 * (46ba0e49b642, Linux 6.10) also began to refuse a negative pid before it looks at the path.
 */
static bool has_multi_links(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = (enum bpf_attach_type)TRACE_UPROBE_MULTI);
	AUTO_CLOSE int program = -1;

	error_free(feature_probe_load(BPF_PROG_TYPE_KPROBE, &options, &program));

	uint64_t offset = 0;
	struct multi_link link = { program, .attach_type = TRACE_UPROBE_MULTI,
				   .path = (uintptr_t) "/", .offsets = (uintptr_t)&offset,
				   .count = 1 };

	if (program < 0 || create_link(&link) >= 0 || errno != EBADF)
		return false;
	link.pid = UINT32_MAX;
	return create_link(&link) < 0 && errno == EINVAL;
}

const struct mechanism *uprobe_mechanism(struct catalog *catalog)
{
	struct catalog_state *state = catalog_state(catalog, &multi);

	if (!state->value)
		state->value = (void *)(has_multi_links() ? &multi : &single);
	return state->value;
}

const struct mechanism *uprobe_return_mechanism(struct catalog *catalog)
{
	return uprobe_mechanism(catalog) == &multi ? &multi_return : &single_return;
}

struct error *uprobe_site_unfollowed(struct catalog *catalog, const struct user_object *object,
				     uint64_t address, uint64_t semaphore_address, pid_t pid,
				     struct site *site)
{
	struct uprobe_place place = { object, .pid = pid };

	/* The kernel wants the same semaphore from every probe on one instruction. */
	vec_for_each(note, &object->notes) {
		if (semaphore_address)
			break;
		if (note->address == address)
			semaphore_address = note->semaphore;
	}
	if (!elf_file_offset_of(object->file, address, &place.offset))
		return error_new("%s has no code at %#" PRIx64, object->file->path, address);
	if (semaphore_address &&
	    (!elf_file_offset_of(object->file, semaphore_address, &place.semaphore) ||
	     place.semaphore % 2 || place.semaphore > UINT32_MAX))
		return error_new("%s has no semaphore at %#" PRIx64, object->file->path,
				 semaphore_address);
	site->mechanism = uprobe_mechanism(catalog);
	site->detail = arena_copy(&catalog->arena, &place, sizeof(place));
	return NULL;
}

struct error *uprobe_site(struct catalog *catalog, const struct user_object *object,
			  uint64_t address, uint64_t semaphore_address, pid_t pid,
			  struct site *site)
{
	TRY(uprobe_site_unfollowed(catalog, object, address, semaphore_address, pid, site));
	family_adopt(catalog, (struct uprobe_place *)site->detail, site);
	return NULL;
}
