/*
 * Steps through calls in a process. Each thread runs freely until a hardware breakpoint shows that
 * it has entered the function; the others go on meanwhile. A call is over when the stack pointer
 * rises above where it started. Signal handlers, and callees with --over, run freely too, up to a
 * breakpoint at the place that they come back to.
 */
#include <inttypes.h>

#include "arch/arch.h"
#include "command/step/step.h"
#include "process/ptrace/debugger.h"
#include "process/ptrace/worker.h"

enum {
	MAX_ENTRIES = MAX_BREAKPOINTS - 1,
};

struct known_instruction {
	struct step_line line;
	struct instruction instruction;
	const struct cfg_node *node; /* NULL outside any known function */
};

struct stepped_call {
	struct transcript transcript;
	uint64_t entry_stack, entry_link, steps;
	unsigned depth;
	struct registers registers; /* before `next` */
	const struct known_instruction *next;

	/* While it runs freely: where it comes back to, and whether `next` has then run. */
	uint64_t resume_pc, resume_stack;
	bool is_in_callee;
};

struct stepper {
	const struct step_settings *settings;
	const struct decoder *decoder;
	struct debugger debugger;
	struct target *target;
	struct breakpoints idle; /* the entries or, until they are loaded, the loader's hook */
	bool awaits_library;
	struct map calls;        /* by tid */
	struct map instructions; /* by address */
	uint64_t finished;
	struct arena arena;
};

static uint64_t register_named(const uint8_t *raw, const char *name)
{
	uint64_t value;

	memcpy(&value, raw + arch_register_named(name)->offset, sizeof(value));
	return value;
}

/* False if the thread has just been killed. */
static bool read_registers(const struct stepper *stepper, pid_t tid, struct registers *registers)
{
	const struct decoder *decoder = stepper->decoder;
	AUTO_FREE uint8_t *raw = xcalloc(1, arch_host()->registers_size);
	uint64_t mask = UINT64_MAX >> (64 - 8 * decoder->word_size);

	if (thread_read_registers(tid, raw))
		return false;
	for (int i = 0; i < decoder->register_count; i++)
		registers->values[i] = register_named(raw, decoder->register_names[i]) & mask;
	registers->values[FLAGS_INDEX] = register_named(raw, decoder->flags_name);
	registers->pc = register_named(raw, decoder->pc_name);
	return true;
}

/* A stub, a stripped function, the vdso or generated code. */
static void decode_from_memory(struct stepper *stepper, struct code_module *module,
			       uint64_t in_file, struct known_instruction *known)
{
	CLEANUP(text_free) struct text text = { 0 };
	uint64_t address = known->line.address;
	struct code_bytes code = tracee_code_at(&stepper->debugger.tracee, address);

	stepper->decoder->decode(code.bytes, code.size, address, &known->instruction);
	stepper->decoder->print(code.bytes, code.size, address, NULL, &text);
	known->line.assembly = arena_strdup(&stepper->arena, text_string(&text));
	known->line.place =
		module ? arena_printf(&stepper->arena, "%s`0x%" PRIx64, module->name, in_file)
		       : "?";
}

static const struct known_instruction *instruction_at(struct stepper *stepper, uint64_t address)
{
	struct inspected_program *inspected = stepper->settings->inspected;
	struct known_instruction *known =
		map_get(&stepper->instructions, &address, sizeof(address));
	struct insn_ref insn = { 0 };
	uint64_t in_file = 0;

	if (known)
		return known;
	known = ARENA_NEW(&stepper->arena, struct known_instruction, .line.address = address);
	*map_slot(&stepper->instructions, &address, sizeof(address)) = known;
	if (!inspected_program_module_at(inspected, address, &in_file))
		inspected_program_refresh(inspected);

	struct code_module *module = inspected_program_module_at(inspected, address, &in_file);

	if (module)
		error_free(code_module_function_around(module, in_file, &insn.function));
	known->node = insn.node = insn.function ? cfg_node_at(insn.function->cfg, in_file) : NULL;
	if (!insn.node) {
		decode_from_memory(stepper, module, in_file, known);
		return known;
	}
	known->line = step_line_of(&stepper->arena, stepper->settings->sources, &insn, address);
	known->instruction = insn.node->instruction;
	return known;
}

/* The dynamic linker calls this for debuggers whenever it has mapped a library. */
static bool find_loader_hook(const struct inspected_program *inspected, uint64_t *address)
{
	vec_for_each(each, &inspected->files) {
		const struct symbol *hook = symbol_named(each->module->symbols, "_dl_debug_state");

		if (hook && inspected_program_run_time_address(inspected, each->module,
							       hook->address, address))
			return true;
	}
	return false;
}

static struct error *find_entries(struct stepper *stepper)
{
	const struct step_settings *settings = stepper->settings;
	struct breakpoints *idle = &stepper->idle;

	*idle = (struct breakpoints){ 0 };
	vec_for_each(function, settings->functions) {
		idle->count += inspected_program_run_time_address(
			settings->inspected, (*function)->module, (*function)->symbol->address,
			&idle->addresses[idle->count]);
	}
	stepper->awaits_library = !idle->count;
	if (!idle->count && !find_loader_hook(settings->inspected, &idle->addresses[idle->count++]))
		return error_new("%s is not loaded, and the process has no dynamic linker",
				 settings->functions->items[0]->module->name);
	return NULL;
}

static void finish(struct stepper *stepper, struct stepped_call *call, const char *ending)
{
	pid_t tid = call->transcript.thread;

	if (call->transcript.shown && stepper->finished < stepper->settings->count)
		transcript_finish(&call->transcript, stepper->settings, ++stepper->finished,
				  ending);
	text_free(&call->transcript.text);
	free(map_remove(&stepper->calls, &tid, sizeof(tid)));
}

static uint64_t stack_of(const struct stepper *stepper, const struct registers *registers)
{
	return registers->values[stepper->decoder->stack_register];
}

static void begin(struct stepper *stepper, pid_t tid, const struct registers *now)
{
	struct stepped_call *call = xcalloc(1, sizeof(*call));

	*call = (struct stepped_call){ .transcript.thread = tid,
				       .entry_stack = stack_of(stepper, now),
				       .entry_link = now->values[stepper->decoder->link_register],
				       .registers = *now,
				       .next = instruction_at(stepper, now->pc) };
	*map_slot(&stepper->calls, &tid, sizeof(tid)) = call;
}

static void show_next(const struct stepper *stepper, struct stepped_call *call,
		      const struct registers *now, const char *remark)
{
	if (step_shows(stepper->settings, call->next->node))
		transcript_add(
			&call->transcript, stepper->settings,
			&(struct executed_step){
				&call->next->line, call->depth, &call->registers, now,
				now ? registers_changed(stepper->decoder, &call->registers, now)
				    : 0,
				remark });
}

/* Where a call pushes nothing, the stack pointer is the same before and after its return. */
static bool has_returned(const struct stepper *stepper, const struct stepped_call *call,
			 const struct registers *now)
{
	if (stack_of(stepper, now) != call->entry_stack)
		return stack_of(stepper, now) > call->entry_stack;
	return !stepper->decoder->return_address_size && now->pc == call->entry_link;
}

static void advance(struct stepper *stepper, struct stepped_call *call, const struct registers *now)
{
	const struct instruction *done = &call->next->instruction;
	bool has_called = done->control == CONTROL_CALL && !done->is_system_call &&
			  stack_of(stepper, now) + stepper->decoder->return_address_size <=
				  stack_of(stepper, &call->registers);

	if (has_called && stepper->settings->over && now->pc != call->registers.pc + done->length) {
		call->resume_pc = call->registers.pc + done->length;
		call->resume_stack = stack_of(stepper, &call->registers);
		call->is_in_callee = true;
		return;
	}
	show_next(stepper, call, now, NULL);
	call->depth += has_called;
	call->depth -= done->control == CONTROL_RETURN && call->depth;
	call->registers = *now;
	call->next = instruction_at(stepper, now->pc);
	if (has_returned(stepper, call, now))
		finish(stepper, call, NULL);
	else if (++call->steps == stepper->settings->limit)
		finish(stepper, call, "stopped at the limit; --limit raises it");
}

static void abandon(struct stepper *stepper, struct stepped_call *call, const char *ending)
{
	show_next(stepper, call, NULL, "the last that it began");
	finish(stepper, call, ending);
}

static struct error *take_breakpoint(struct stepper *stepper, pid_t tid, struct stepped_call *call,
				     const struct registers *now)
{
	if (stepper->awaits_library) {
		inspected_program_refresh(stepper->settings->inspected);
		TRY(find_entries(stepper));
		if (!stepper->awaits_library)
			debugger_interrupt(&stepper->debugger);
		return NULL;
	}
	if (call && now->pc == call->resume_pc && stack_of(stepper, now) >= call->resume_stack) {
		bool was_in_callee = call->is_in_callee;

		call->resume_pc = 0;
		call->is_in_callee = false;
		if (was_in_callee)
			advance(stepper, call, now);
		return NULL;
	}
	for (size_t i = 0; i < stepper->idle.count; i++) {
		if (now->pc != stepper->idle.addresses[i] ||
		    (call && stack_of(stepper, now) < call->entry_stack))
			continue;
		if (call)
			abandon(stepper, call, "it was left by a long jump or an exception");
		begin(stepper, tid, now);
		break;
	}
	return NULL;
}

/* A handler ends or restarts the system call that it interrupts, so that is not stepped either. */
static void take_signal(const struct stepper *stepper, const struct thread *thread,
			struct stepped_call *call, const struct registers *now)
{
	if (!call || call->resume_pc)
		return;
	if (!stepper->settings->first)
		text_printf(&call->transcript.text, "   signal %d (%s) arrived\n", thread->signal,
			    strsignal(thread->signal));
	if (!thread->has_handler)
		return;
	call->is_in_callee = thread->syscall_phase != SYSCALL_OUTSIDE;
	call->resume_pc =
		call->is_in_callee ? call->registers.pc + call->next->instruction.length : now->pc;
	call->resume_stack = stack_of(stepper, now);
}

static struct error *take_stop(struct stepper *stepper, struct thread *thread, enum stop_kind kind)
{
	struct stepped_call *call = map_get(&stepper->calls, &thread->tid, sizeof(thread->tid));
	struct registers now = { 0 };

	if (kind == STOP_EXIT && call)
		abandon(stepper, call, "the thread ended before the call did");
	if (kind == STOP_EXIT || kind == STOP_OTHER || !read_registers(stepper, thread->tid, &now))
		return NULL;
	if (kind == STOP_BREAKPOINT)
		return take_breakpoint(stepper, thread->tid, call, &now);
	if (kind == STOP_SIGNAL)
		take_signal(stepper, thread, call, &now);
	else if (call)
		advance(stepper, call, &now);
	return NULL;
}

static struct error *resume(struct stepper *stepper, struct thread *thread)
{
	struct stepped_call *call = map_get(&stepper->calls, &thread->tid, sizeof(thread->tid));
	struct breakpoints breakpoints = stepper->idle;

	if (call && !call->resume_pc && !thread->steps_itself)
		return debugger_step(&stepper->debugger, thread);
	if (call && !call->resume_pc)
		finish(stepper, call, "the program single-steps itself from here on");
	else if (call)
		breakpoints.addresses[breakpoints.count++] = call->resume_pc;
	return debugger_continue(&stepper->debugger, thread, &breakpoints);
}

static struct error *run(struct stepper *stepper)
{
	const struct step_settings *settings = stepper->settings;
	struct thread *thread;
	bool must_announce = settings->announces;

	TRY(debugger_open(&stepper->debugger, stepper->target, stepper->decoder));
	for (enum stop_kind kind;
	     (kind = debugger_wait(&stepper->debugger, &thread)) != STOP_END;) {
		uint64_t finished = stepper->finished;

		TRY(take_stop(stepper, thread, kind));
		if (kind != STOP_EXIT && stepper->finished < settings->count)
			TRY(resume(stepper, thread));
		if (stepper->finished == settings->count)
			return NULL;
		if (stepper->finished != finished && !stepper->target->started)
			TRY(worker_check_backlog());
		if (must_announce)
			notice("waiting for a call of %s", settings->name);
		must_announce = false;
	}
	if (stepper->debugger.has_executed)
		notice("pid %d has run another program, which is not followed",
		       stepper->target->pid);
	return NULL;
}

static struct error *step_calls(void *context, uint64_t *calls)
{
	struct stepper *stepper = context;
	struct error *error = run(stepper);

	debugger_close(&stepper->debugger);
	while (stepper->calls.entries.count)
		finish(stepper, stepper->calls.entries.items[0].value,
		       "it had not returned when stepping ended");
	*calls = stepper->finished;
	map_free(&stepper->calls);
	map_free(&stepper->instructions);
	arena_free(&stepper->arena);
	return error;
}

struct error *step_process(const struct step_settings *settings, struct target *target,
			   uint64_t *calls)
{
	struct stepper stepper = { settings, settings->functions->items[0]->module->decoder,
				   .target = target };

	if (settings->functions->count > MAX_ENTRIES)
		return error_new("%s means %zu functions, but only %d can be awaited at once; name "
				 "one, as `dowse disasm` does",
				 settings->name, settings->functions->count, MAX_ENTRIES);
	TRY(find_entries(&stepper));
	/* A command ends with Dowse in any case. Any other process must outlive it. */
	return target->started ? step_calls(&stepper, calls)
			       : worker_run("step-worker", step_calls, &stepper, calls);
}
