#include "probe/attach/awaited_kprobe.h"

#include <inttypes.h>

#include "base/progress.h"
#include "probe/attach/dynamic_events.h"
#include "probe/attach/kprobe.h"
#include "probe/attach/perf.h"

/* A site's detail. Its name is the place. */
struct awaited_kprobe {
	struct catalog *catalog;
	bool returns;
};

static struct error *attach_one(struct attachment *attachment, size_t index)
{
	const struct site *site = attachment->sites[index];
	const struct awaited_kprobe *detail = site->detail;
	uint64_t id;

	TRY(dynamic_events_open(detail->catalog));

	unsigned event = dynamic_events_name(detail->catalog);
	int code = dynamic_events_add_kprobe(detail->catalog, event, site->name, detail->returns)
			   ?: dynamic_events_id(detail->catalog, event, &id);

	/* The module may be there already, without its init. */
	if (site->was_refused && kprobe_error_is_refusal(code)) {
		*site->was_refused = true;
		return NULL;
	}
	return code ? error_system(code, "cannot have the kernel probe %s when it is loaded",
				   site->name)
		    : perf_attach_trace_event(attachment, index, id);
}

static struct error *attach(struct attachment *attachment)
{
	CLEANUP(progress_end)
	struct progress progress = progress_begin("attaching kernel probes", attachment->count);

	for (size_t i = 0; i < attachment->count; i++) {
		TRY(attach_one(attachment, i));
		progress_reach(&progress, i + 1);
	}
	return NULL;
}

static const struct mechanism mechanism = {
	.name = "kprobe_event",
	.program_type = BPF_PROG_TYPE_KPROBE,
	.context = CONTEXT_REGISTERS,
	.selector = SELECT_COOKIE,
	.attach = attach,
};

void awaited_kprobe_site(struct catalog *catalog, const struct insn_ref *insn, bool returns,
			 struct site *site)
{
	site->mechanism = &mechanism;
	site->name =
		arena_printf(&catalog->arena, "%s:%s+%" PRIu64, insn->function->module->name,
			     insn->node->piece->name, returns ? 0 : cfg_node_offset(insn->node));
	site->detail = ARENA_NEW(&catalog->arena, struct awaited_kprobe, catalog, returns);
}
