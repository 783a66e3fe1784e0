/*
 * dowse why without a function. It records system calls as truss does, keeps the trail of each
 * that fails, and explains the last few. A call that succeeds may still have failed: netlink sends
 * its errors in a reply, and a driver's probe function fails behind the call that led to it.
 */
#include <errno.h>
#include <inttypes.h>

#include "command/why/failed_calls.h"
#include "command/why/investigation.h"
#include "command/why/request.h"
#include "probe/attach/kprobe.h"
#include "probe/kernel.h"
#include "probe/provider/syscall_types.h"
#include "syscall/call_script.h"

enum {
	DEFAULT_EXPLAINED = 3,
	MOST_LISTED = 10,
};

struct syscall_inquiry {
	struct investigation investigation;
	struct call_script script;
	struct map threads; /* by tid: the call that it is in, as a struct failed_call */
	struct failed_calls failed;
	bool is_specific;       /* the user named an error or a call */
	struct error *unprobed; /* why the kernel cannot be looked into, or NULL */
};

static struct syscall_inquiry *inquiry_of(struct investigation *investigation)
{
	return CONTAINER_OF(investigation, struct syscall_inquiry, investigation);
}

static const struct why_settings *settings_of(const struct syscall_inquiry *inquiry)
{
	return inquiry->investigation.plan->settings;
}

static void forget_thread(struct syscall_inquiry *inquiry, int64_t tid)
{
	AUTO_FREE struct failed_call *open = map_remove(&inquiry->threads, &tid, sizeof(tid));
	struct trail trail = trails_remove(&inquiry->investigation.trails, tid);

	trail_free(&trail);
	if (open)
		failed_call_free(open);
}

static void inquiry_free(struct syscall_inquiry *inquiry)
{
	while (inquiry->threads.entries.count)
		forget_thread(inquiry, *(int64_t *)vec_last(&inquiry->threads.entries).key);
	map_free(&inquiry->threads);
	map_free(&inquiry->script.calls);
	failed_calls_free(&inquiry->failed);
	investigation_free(&inquiry->investigation);
	error_free(inquiry->unprobed);
}

/* The call's own error counts first, and otherwise the last that it reported. */
static void find_error(const struct why_settings *settings, struct failed_call *failed)
{
	bool is_wanted = wanted_holds(&settings->wanted, -failed->call.error);

	/* The kernel makes EINTR of these afterwards, unless it starts the call again. */
	if (call_will_restart(&failed->call))
		is_wanted = settings->has_value && (is_wanted || settings->wanted.low == -EINTR);
	if (is_wanted)
		failed->error = failed->call.error;
	for (size_t i = failed->trail.entries.count; !failed->error && i--;) {
		const struct trail_entry *entry = &failed->trail.entries.items[i];

		if (entry->probe && entry->probe->kind >= VALUE_REPLY &&
		    wanted_holds(&settings->wanted, -llabs(entry->value))) {
			failed->error = (int)llabs(entry->value);
			failed->report = entry;
		}
	}
}

static void take_return(struct syscall_inquiry *inquiry, struct failed_call *open, int64_t tid)
{
	open->trail = trails_remove(&inquiry->investigation.trails, tid);
	open->trail.began = open->call.began;
	open->run = inquiry->investigation.runs;
	if (open->stack)
		find_error(settings_of(inquiry), open);
	if (open->error)
		failed_calls_add(&inquiry->failed, open);
}

static void take_stack(struct syscall_inquiry *inquiry, struct failed_call *open,
		       struct record record)
{
	const struct field *stack = record_field(record, "stack");

	free(open->stack);
	free(open->program);
	open->stack = xstrdup(names_describe(inquiry->investigation.trails.names, stack->type,
					     field_bytes(stack, record.payload)));
	open->program = xstrdup(record_bytes(record, "program"));
}

static void take_record(struct investigation *investigation, const struct firing *firing,
			struct record record)
{
	struct syscall_inquiry *inquiry = inquiry_of(investigation);
	int64_t tid = record_integer(record, "thread");
	struct failed_call *open = map_get(&inquiry->threads, &tid, sizeof(tid));

	if (record_is_call_entry(record)) {
		forget_thread(inquiry, tid);
		open = *map_slot(&inquiry->threads, &tid, sizeof(tid)) = xcalloc(1, sizeof(*open));
		open->pid = (pid_t)record_integer(record, "process");
		call_take_entry(&open->call, firing->probe->function, record);
	} else if (!open || strcmp(open->call.name, firing->probe->function)) {
		forget_thread(inquiry, tid);
	} else if (record_is_call_return(record)) {
		call_take_return(&open->call, firing, record);
		take_return(inquiry, open, tid);
		forget_thread(inquiry, tid);
	} else if (record_field(record, "stack")) {
		take_stack(inquiry, open, record);
	} else {
		call_take_piece(&open->call, record);
	}
}

static const struct code_function *kernel_function(const struct syscall_inquiry *inquiry,
						   const char *prefix, const char *name)
{
	AUTO_FREE char *whole = xasprintf("%s%s", prefix, name);

	return kernel_code_function_named(inquiry->investigation.plan->inspected->kernel, whole);
}

static const struct code_function *handler_of(const struct syscall_inquiry *inquiry,
					      const struct traced_syscall *call)
{
	const struct arch *arch = arch_host();
	const struct syscall_abi *abi =
		call->word_size == arch->native.word_size ? &arch->native : &arch->compat;
	const struct code_function *handler = NULL;

	for (size_t i = 0; !handler && i < ARRAY_SIZE(abi->handler_prefixes); i++) {
		if (abi->handler_prefixes[i])
			handler = kernel_function(inquiry, abi->handler_prefixes[i],
						  syscall_internal_name(call->name))
					  ?: kernel_function(inquiry, abi->handler_prefixes[i],
							     call->name);
	}
	return handler;
}

static struct chain_step first_step(const struct syscall_inquiry *inquiry,
				    const struct chain_builder *builder,
				    const struct failed_call *failed)
{
	const struct trail_entry *report = failed->report;
	struct chain_step step = { STEP_RETURN, .value = report ? report->value : -failed->error,
				   .before = failed->trail.entries.count };

	if (!report) {
		step.insn.function = handler_of(inquiry, &failed->call);
	} else if (report->probe->kind == VALUE_DRIVER) {
		step.insn.function = report->probe->insn.function;
	} else if ((step.insn.function = chain_function_at(builder, report->address - 1))) {
		step.kind = STEP_DEFINITIONS;
		step.insn.node = cfg_node_around(step.insn.function->cfg, report->address - 1);
		step.registers =
			1U << step.insn.function->module->decoder->argument_registers[REPLY_ERROR];
		step.before = chain_index(builder, report);
	}
	if (!step.insn.function || (step.kind == STEP_DEFINITIONS && !step.insn.node))
		step.kind = STEP_END;
	return step;
}

static void build_chain(struct syscall_inquiry *inquiry, const struct failed_call *failed,
			struct chain *chain)
{
	struct chain_builder builder =
		investigation_builder(&inquiry->investigation, &failed->trail, chain);

	if (!inquiry->unprobed)
		chain_build(&builder, first_step(inquiry, &builder, failed));
}

/* Further runs are for the failures that the first one ended with. */
static void choose(struct syscall_inquiry *inquiry, failed_call_list *ranked)
{
	uint64_t most = settings_of(inquiry)->count ?: DEFAULT_EXPLAINED;

	if (inquiry->investigation.runs == 1) {
		map_for_each(entry, &inquiry->failed.by_place)
			((struct failed_call *)entry->value)->is_chosen = false;
	}
	failed_calls_rank(&inquiry->failed, ranked);
	for (size_t i = 0; inquiry->investigation.runs == 1 && i < MIN(most, ranked->count); i++)
		ranked->items[i]->is_chosen =
			!ranked->items[i]->is_routine ||
			(inquiry->is_specific && ranked->items[0]->is_routine);
}

/* A command that is still running has yet to come to its last failure, unless it repeats itself. */
static bool deserves_probes(const struct syscall_inquiry *inquiry, const struct failed_call *failed,
			    bool has_ended)
{
	return failed->is_chosen && failed->run == inquiry->investigation.runs &&
	       (has_ended || failed->count > 1 ||
		!inquiry->investigation.inspection->session.command);
}

static void note_explained(struct syscall_inquiry *inquiry, struct failed_call *failed,
			   uint64_t explained)
{
	struct session *session = &inquiry->investigation.inspection->session;

	if (session->command)
		return;
	if (explained == settings_of(inquiry)->count)
		tracer_stop(session->tracer);
	else if (!failed->is_explained)
		notice("found why %s() fails with %s; Ctrl-C prints the report", failed->call.name,
		       errno_name(failed->error) ?: "that error");
	failed->is_explained = true;
}

static bool review(struct investigation *investigation, bool has_ended)
{
	struct syscall_inquiry *inquiry = inquiry_of(investigation);
	AUTO_VEC failed_call_list ranked = { 0 };
	uint64_t explained = 0;
	bool is_unfinished = false;

	choose(inquiry, &ranked);
	investigation_find_modules(investigation);
	vec_for_each(failed, &ranked) {
		CLEANUP(chain_free) struct chain chain = { 0 };

		if (!deserves_probes(inquiry, *failed, has_ended))
			continue;
		build_chain(inquiry, *failed, &chain);
		is_unfinished |= chain.is_unfinished;
		if (!chain.is_unfinished && !inquiry->unprobed)
			note_explained(inquiry, *failed, ++explained);
	}
	return is_unfinished;
}

/* Returns whether its chain is unfinished. */
static bool print_explained(struct syscall_inquiry *inquiry, const struct failed_call *failed,
			    struct text *out)
{
	CLEANUP(chain_free) struct chain chain = { 0 };

	build_chain(inquiry, failed, &chain);
	if (out)
		failed_call_print(out, &inquiry->failed, settings_of(inquiry), failed, &chain);
	else
		failed_call_print_json(&inquiry->failed, failed, inquiry->unprobed ? NULL : &chain);
	/* A module's own test is found at once, and only the way to it may be missing. */
	if (chain.levels.count && vec_last(&chain.levels).kind == LEVEL_TEST &&
	    vec_last(&chain.levels).insn.function->module->is_awaited)
		return false;
	if (chain.is_unfinished && failed->run < inquiry->investigation.runs)
		notice("%s() did not fail in the same way when the command ran again",
		       failed->call.name);
	else if (!chain.is_unfinished && !chain.levels.count && !inquiry->unprobed)
		notice("the kernel's code for %s() was not seen to fail; a seccomp filter or a "
		       "tracer may have given the error",
		       failed->call.name);
	return chain.is_unfinished && failed->run == inquiry->investigation.runs;
}

static void say_what_is_left_out(const struct syscall_inquiry *inquiry,
				 const failed_call_list *ranked, size_t shown)
{
	CLEANUP(text_free) struct text wanted = { 0 };
	uint64_t others = inquiry->failed.forgotten;

	vec_for_each(failed, ranked)
		others += !(*failed)->is_routine && failed >= ranked->items + shown;
	why_print_wanted(&wanted, settings_of(inquiry));
	if (!ranked->count)
		notice("no system call returned %s", text_string(&wanted));
	else if (!shown)
		notice("only routine calls failed, such as %s() with %s; name one with -e or "
		       "syscall::NAME to have it explained",
		       ranked->items[0]->call.name, errno_name(ranked->items[0]->error));
	if (others)
		notice("%" PRIu64
		       " earlier failures are not shown; choose with -e or syscall::NAME",
		       others);
	if (shown && inquiry->unprobed)
		notice("the errors cannot be followed into the kernel: %s",
		       inquiry->unprobed->message);
}

static void conclude(struct syscall_inquiry *inquiry)
{
	bool as_json = inquiry->investigation.inspection->session.options.oformat == OUTPUT_JSON;
	CLEANUP(text_free) struct text out = { 0 };
	AUTO_VEC failed_call_list ranked = { 0 };
	size_t shown = 0, listed = 0;
	bool is_unfinished = false;

	choose(inquiry, &ranked);
	investigation_find_modules(&inquiry->investigation);
	vec_for_each(each, &ranked) {
		if ((*each)->is_chosen) {
			text_puts(&out, shown && !as_json ? "\n" : "");
			is_unfinished |= print_explained(inquiry, *each, as_json ? NULL : &out);
		} else if (as_json) {
			failed_call_print_json(&inquiry->failed, *each, NULL);
		} else if (!(*each)->is_routine && listed < MOST_LISTED) {
			text_puts(&out, listed++ ? "  " : "\nother failures, the last first:\n  ");
			failed_call_print_line(&out, &inquiry->failed, *each);
		} else {
			break;
		}
		shown++;
	}
	print_escaped(&out);
	fflush(stdout);
	say_what_is_left_out(inquiry, &ranked, shown);
	investigation_advise(&inquiry->investigation, is_unfinished);
}

/* The stack goes before the call's own record of its return, which ends the call. */
static struct error *add_scripts(struct syscall_inquiry *inquiry)
{
	struct inspection *inspection = inquiry->investigation.inspection;
	struct session *session = &inspection->session;
	const struct why_settings *settings = settings_of(inquiry);
	CLEANUP(text_free) struct text script = { 0 };

	if (scope_names_processes(session))
		TRY(session_add_family(session));
	text_printf(&script, "inline int is_traced = pid != $pid && %s; self uint64_t began;\n",
		    scope_names_processes(session) && !inspection->all_processes ? "wanted" : "1");
	call_script_put_clause(&inquiry->script, "return", "/self->inside/", &script);
	text_printf(&script,
		    "{ if (errno >= %" PRId64 " && errno <= %" PRId64
		    " || self->reported || %d && errno) "
		    "__record(thread = tid, stack = jstack(), program = execname); "
		    "self->inside = self->reported = 0; }\n",
		    -settings->wanted.high, -settings->wanted.low, settings->wanted.low == -EINTR);
	call_script_write(&inquiry->script, &script);
	TRY(script_add_text(session->script, OWN_SOURCE, text_string(&script), DESCRIBES_NAME));
	script.length = 0;
	call_script_put_clause(&inquiry->script, "entry", "/this->is_traced/", &script);
	text_printf(&script, "{ self->inside = (\n%s\n) != 0; }\n", settings->condition ?: "1");
	return script_add_text(session->script, "--if", text_string(&script), DESCRIBES_NAME);
}

static void watch_for_reports(struct syscall_inquiry *inquiry, const char *name,
			      enum value_probe_kind kind)
{
	const struct code_function *function = kernel_function(inquiry, "", name);

	if (function)
		plan_value_probe(inquiry->investigation.plan,
				 (struct value_probe){ kind, function_entry_insn(function) })
			->arming.state = ARMING_REQUESTED;
}

static struct error *choose_bulk(struct syscall_inquiry *inquiry)
{
	const struct why_settings *settings = settings_of(inquiry);
	const struct session *session = &inquiry->investigation.inspection->session;
	bool is_possible = !inquiry->unprobed && kprobes_attach_in_bulk(session->catalog);

	if (settings->bulk == BULK_ALWAYS && !is_possible)
		return error_new("--bulk needs a kernel that was built with CONFIG_FPROBE");
	inquiry->investigation.trails.has_bulk =
		settings->bulk == BULK_ALWAYS ||
		(settings->bulk == BULK_IF_SINGLE_RUN && is_possible && session->command &&
		 !settings->most_runs);
	if (inquiry->investigation.trails.has_bulk)
		notice("probing every kernel function, which slows the whole machine meanwhile; "
		       "--repeat and --no-bulk do not");
	return NULL;
}

static struct error *open_kernel(struct syscall_inquiry *inquiry)
{
	const code_module_list *modules;

	TRY(kprobes_available());
	TRY(kernel_code_modules(inquiry->investigation.plan->inspected->kernel, &modules));

	const struct code_function *function;

	/* One read tells whether the code can be read at all, which lockdown forbids. */
	TRY(code_module_function(modules->items[0],
				 symbol_named(modules->items[0]->symbols, "schedule"), &function));
	watch_for_reports(inquiry, "netlink_ack", VALUE_REPLY);
	watch_for_reports(inquiry, "really_probe", VALUE_DRIVER);
	plan_add_awaited_modules(inquiry->investigation.plan);
	return NULL;
}

struct error *why_syscalls(struct why_request *request, const char *calls, int *status)
{
	static const struct investigation_ops ops = { take_record, NULL, review };
	struct session *session = &request->inspection.session;
	CLEANUP(inquiry_free)
	struct syscall_inquiry inquiry = {
		{ .ops = &ops, .inspection = &request->inspection, .plan = &request->plan },
		{ .buffer_limit = DEFAULT_BUFFER_LIMIT },
		.is_specific = calls || request->settings.has_value,
	};

	call_script_make_room(&session->options);
	TRY(inspection_open(&request->inspection));
	request->plan.catalog = inquiry.failed.printer.catalog = session->catalog;
	TRY(syscalls_add_matching(session->catalog, calls ?: "*", &inquiry.script.calls));
	TRY(inspection_choose_kernel(&request->inspection));
	inquiry.unprobed = open_kernel(&inquiry);
	if (inquiry.unprobed)
		request->inspection.inspected.kernel = NULL;
	TRY(choose_bulk(&inquiry));
	TRY(investigation_open(&inquiry.investigation));
	TRY(add_scripts(&inquiry));
	if (session->options.oformat == OUTPUT_JSON)
		print_json_start("why");
	TRY(investigation_run(&inquiry.investigation, status));
	conclude(&inquiry);
	return NULL;
}
