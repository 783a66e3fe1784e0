#include "command/why/investigation.h"

#include <inttypes.h>

#include "base/duration.h"
#include "output/notices.h"
#include "probe/kernel.h"
#include "session/module_loads.h"
#include "syscall/call_script.h"

enum {
	REVIEW_PERIOD = 200 * MILLISECOND
};

static struct session *session_of(const struct investigation *self)
{
	return &self->inspection->session;
}

struct chain_builder investigation_builder(struct investigation *self, const struct trail *trail,
					   struct chain *chain)
{
	return (struct chain_builder){ self->plan, &self->verdicts, &self->trails, trail, chain };
}

void investigation_find_modules(struct investigation *self)
{
	if (!self->plan->inspected->kernel)
		return;
	kernel_has_new_modules(self->plan->catalog);
	error_report(kernel_code_refresh(self->plan->inspected->kernel));
	map_for_each(entry, &self->loaded_modules)
		kernel_code_await(self->plan->inspected->kernel, entry->key);
}

static bool is_requested(const struct arming *arming)
{
	return arming->state == ARMING_REQUESTED;
}

static struct error *add_source(struct investigation *self, const char *name)
{
	struct text *text = &self->script.probing.script;

	if (text->length)
		TRY(script_add_text(session_of(self)->script, name, text_string(text),
				    DESCRIBES_NAME));
	text->length = 0;
	return NULL;
}

static struct error *plan_requested(struct why_plan *plan)
{
	vec_for_each(traced, &plan->traced) {
		if (is_requested(&(*traced)->arming))
			TRY(plan_probes(plan, *traced));
	}
	return NULL;
}

/* The entries are a source of their own, so that a mistake in --if is reported under that name. */
static struct error *write_requested(struct investigation *self)
{
	struct why_script *script = &self->script;

	vec_for_each(traced, &self->plan->traced) {
		if (is_requested(&(*traced)->arming))
			script_write_entry(script, *traced);
	}
	TRY(add_source(self, "--if"));
	vec_for_each(traced, &self->plan->traced) {
		if (is_requested(&(*traced)->arming))
			script_write_watches(script, *traced);
	}
	map_for_each(entry, &self->plan->value_probes) {
		if (is_requested(&((struct value_probe *)entry->value)->arming))
			script_write_value_probe(script, entry->value);
	}
	script_write_endings(script);
	self->probe_count += script->probing.probes.entries.count;
	TRY(instruction_check_limit(&session_of(self)->options, self->probe_count));
	return add_source(self, OWN_SOURCE);
}

static struct arming arming_after(const struct investigation *self, const struct cfg_node *node,
				  uint64_t now)
{
	return (struct arming){ probing_was_refused(&self->script.probing, node) ? ARMING_REFUSED
										 : ARMING_ATTACHED,
				now };
}

/* A watch that the kernel refused would otherwise pass for one that never fires. */
static void settle_function(struct investigation *self, struct traced_function *traced,
			    uint64_t now)
{
	traced->arming = arming_after(self, function_entry_insn(traced->function).node, now);
	if (traced->arming.state == ARMING_REFUSED) {
		traced->obstacle =
			function_probe_obstacle(traced->function) ?: "the kernel refused the probe";
		return;
	}
	vec_for_each(watch, &traced->watches) {
		if (probing_was_refused(&self->script.probing, watch->branch.node))
			analysis_unwatch(traced->analysis, watch->branch.node);
	}
}

/* Notes what became of the probes that have just been attached. */
static void settle_requested(struct investigation *self, uint64_t now)
{
	vec_for_each(traced, &self->plan->traced) {
		if (is_requested(&(*traced)->arming))
			settle_function(self, *traced, now);
	}
	map_for_each(entry, &self->plan->value_probes) {
		struct value_probe *probe = entry->value;

		if (is_requested(&probe->arming))
			probe->arming = arming_after(self, value_probe_site(probe).node, now);
	}
	map_free(&self->script.probing.probes);
}

static bool has_requests(const struct why_plan *plan)
{
	vec_for_each(traced, &plan->traced) {
		if (is_requested(&(*traced)->arming))
			return true;
	}
	map_for_each(entry, &plan->value_probes) {
		if (is_requested(&((struct value_probe *)entry->value)->arming))
			return true;
	}
	return false;
}

static struct error *attach_requested(struct investigation *self)
{
	struct tracer *tracer = session_of(self)->tracer;

	TRY(plan_requested(self->plan));
	TRY(write_requested(self));
	TRY(tracer_add_probes(tracer));
	TRY(module_loads_watch(session_of(self)));
	settle_requested(self, tracer_now(tracer));
	return NULL;
}

/* A refusal leads a chain to ask for other probes, without the failure having to recur. */
static bool narrow_in(struct investigation *self, bool has_ended)
{
	while (!self->is_at_limit) {
		bool is_unfinished = self->ops->review(self, has_ended);

		if (!has_requests(self->plan))
			return is_unfinished;

		struct error *error = attach_requested(self);

		self->is_at_limit = error;
		error_report(error_wrap(error, "warning: cannot narrow in any further"));
	}
	return false;
}

static struct error *flush(struct sink *sink)
{
	struct investigation *self = CONTAINER_OF(sink, struct investigation, sink);
	struct tracer *tracer = session_of(self)->tracer;

	if (!self->runs || tracer_has_stopped(tracer) ||
	    tracer_now(tracer) < self->last_review + REVIEW_PERIOD ||
	    (session_of(self)->target && target_last(session_of(self)->target)->ended))
		return NULL;
	narrow_in(self, false);
	self->last_review = tracer_now(tracer);
	return NULL;
}

static void begin_run(struct investigation *self)
{
	self->runs++;
	self->run_began = self->last_review = tracer_now(session_of(self)->tracer);
	if (self->ops->begin_run)
		self->ops->begin_run(self);
}

static struct error *repeat(struct sink *sink)
{
	struct investigation *self = CONTAINER_OF(sink, struct investigation, sink);
	uint64_t most = self->plan->settings->most_runs;

	if (self->runs == most || !narrow_in(self, true))
		return NULL;
	notice("running the command again, with %zu probes (run %" PRIu64 " of at most %" PRIu64
	       ")",
	       self->probe_count, self->runs + 1, most);
	begin_run(self);
	return target_start_again(session_of(self)->target);
}

static void begin(struct sink *sink)
{
	struct investigation *self = CONTAINER_OF(sink, struct investigation, sink);

	settle_requested(self, 0);
	begin_run(self);
	if (!session_of(self)->command && self->plan->settings->name)
		notice("watching %s with %zu probes; Ctrl-C prints the report",
		       self->plan->settings->name, self->probe_count);
	else if (!session_of(self)->command)
		notice("watching for system calls that fail; Ctrl-C prints the report");
}

static struct error *take_record(struct sink *sink, const struct firing *firing,
				 struct record record)
{
	struct investigation *self = CONTAINER_OF(sink, struct investigation, sink);

	if (record_field(record, "module")) {
		map_put_string(&self->loaded_modules, record_bytes(record, "module"), self);
		return NULL;
	}
	if (!record_field(record, "meaning")) {
		self->ops->take_record(self, firing, record);
		return NULL;
	}

	const struct record_meaning *meaning =
		&self->script.meanings.items[record_integer(record, "meaning")];
	struct trail *trail = trails_take(&self->trails, meaning, firing, record);

	if (trail && meaning->traced->is_root)
		self->ops->take_failure(self, trail, record);
	return NULL;
}

/* A value behind a bad pointer shows as unreadable. */
static void take_fault(UNUSED struct sink *sink, const struct firing *firing,
		       const struct fault *fault)
{
	if (strcmp(fault->file, OWN_SOURCE) ||
	    (fault->kind != FAULT_BAD_ADDRESS && !call_script_expects_fault(fault)))
		notice_fault(firing, fault);
}

/* In bulk, the kernel skips every function that a probe or an interrupt in one calls. */
static void take_drops(struct sink *sink, const struct drops *drops)
{
	struct investigation *self = CONTAINER_OF(sink, struct investigation, sink);

	if (drops->kind == DROP_MISSED && self->trails.has_bulk)
		return;
	self->has_lost_records |= drops->kind != DROP_SCRIPT;
	notice_drops(&session_of(self)->options, drops);
}

struct error *investigation_open(struct investigation *self)
{
	struct session *session = session_of(self);

	self->sink =
		(struct sink){ .action = take_record,
			       .fault = take_fault,
			       .drops = take_drops,
			       .flush = flush,
			       .ready = begin,
			       .targets_ended = self->plan->settings->most_runs ? repeat : NULL };
	self->script =
		(struct why_script){ { session->catalog, self->plan->inspected->pid }, self->plan };
	self->trails.names = &session->names;
	if (self->plan->inspected->kernel && self->plan->settings->depth) {
		script_expect_clauses(session->script);
		kernel_expect_modules(session->catalog);
	}
	return session_add_script(session, "why/state.d");
}

struct error *investigation_run(struct investigation *self, int *status)
{
	if (self->plan->settings->most_runs)
		TRY(session_add_script(session_of(self), "why/repeat.d"));
	if (self->plan->inspected->kernel && self->plan->settings->depth)
		TRY(session_add_script(session_of(self), "why/modules.d"));
	if (self->trails.has_bulk)
		script_write_bulk(&self->script);
	TRY(add_source(self, OWN_SOURCE));
	TRY(plan_requested(self->plan));
	TRY(write_requested(self));
	return session_run(session_of(self), &self->sink, status);
}

void investigation_advise(const struct investigation *self, bool is_unfinished)
{
	uint64_t most = self->plan->settings->most_runs;

	if (is_unfinished && !self->is_at_limit && most && self->runs == most)
		notice("%" PRIu64 " runs were too few to reach the deciding test; allow more with "
		       "--repeat=N",
		       most);
	else if (is_unfinished && !self->is_at_limit)
		notice("to go further, Dowse must see the failure again%s",
		       session_of(self)->command && !most
			       ? ": --repeat lets it run the command as often as that takes"
			       : "");
	if (self->has_lost_records)
		notice("some firings were lost, so counts may be low and verdicts "
		       "wrong; narrow the calls with --if, or raise -x bufsize");
}

void investigation_free(struct investigation *self)
{
	trails_free(&self->trails);
	map_free(&self->loaded_modules);
	verdict_cache_free(&self->verdicts);
	why_script_free(&self->script);
}
