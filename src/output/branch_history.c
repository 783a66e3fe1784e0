/*
 * From a history's records to the steps that are shown. The software recorder's need no work. The
 * hardware's are decoded, rid of the branches that the kernel took after the event, and searched
 * for returns that do not match their calls.
 */
#include "output/branch_history.h"

#include <fnmatch.h>
#include <linux/perf_event.h>

#include "symbolize/user_stack.h"

enum {
	LONGEST_CALL = 15
};

struct branch_address {
	uint64_t address;
	const struct user_stack *user; /* NULL in the kernel */
	bool follows_call;
};

struct branch_step {
	enum branch_kind kind;
	struct branch_address from, to, caller;
	bool has_target, reaches_code, is_stray;
};

struct history_reader {
	const struct branch_history *history;
	struct symbolizer *symbolizer;
	VEC(struct branch_step) steps; /* newest first */
};

static struct frame frame_of(const struct history_reader *reader,
			     const struct branch_address *place)
{
	struct frame frame = { place->address };

	if (reader->history->in_kernel)
		frame = kernel_frame(place->address, false);
	else if (place->user && place->user->count)
		frame = place->user->frames[0];
	frame.is_return = place->follows_call;
	return frame;
}

static void put_place(const struct history_reader *reader, const struct branch_address *place,
		      struct text *out)
{
	frame_print(reader->symbolizer, frame_of(reader, place), FORM_BRIEF, out);
}

static const struct kernel_symbol *kernel_function_at(const struct history_reader *reader,
						      uint64_t address)
{
	const struct kernel_symbol *symbol =
		address ? kallsyms_at(reader->symbolizer->kallsyms, address) : NULL;

	return symbol && symbol->is_function ? symbol : NULL;
}

/* Where the function around a place starts, or 0. */
static uint64_t function_of(const struct history_reader *reader, const struct branch_address *place)
{
	struct frame_name name;

	symbolize(reader->symbolizer, frame_of(reader, place), &name);
	return name.has_start ? place->address - name.offset : 0;
}

static struct perf_branch_entry hardware_entry(const struct branch *branch)
{
	struct perf_branch_entry entry;

	memcpy(&entry, branch, sizeof(entry));
	return entry;
}

static enum branch_kind hardware_kind(const struct branch *branch)
{
	switch (hardware_entry(branch).type) {
	case PERF_BR_CALL:
	case PERF_BR_IND_CALL:
	case PERF_BR_COND_CALL:
		return BRANCH_CALL;
	case PERF_BR_RET:
	case PERF_BR_COND_RET:
		return BRANCH_RETURN;
	case PERF_BR_COND:
	case PERF_BR_UNCOND:
	case PERF_BR_IND:
		return BRANCH_JUMP;
	case PERF_BR_UNKNOWN:
		return BRANCH_UNKNOWN;
	default:
		return BRANCH_TRAP;
	}
}

static struct branch_step decode(const struct history_reader *reader,
				 const struct history_entry *entry)
{
	const struct branch *branch = &entry->branch;
	const struct user_stack *const *places = (const struct user_stack *const *)entry->places;
	bool is_hardware = reader->history->source == BRANCHES_FROM_HARDWARE;
	uint64_t detail = is_hardware ? hardware_kind(branch) : branch->detail;
	enum branch_kind kind = MIN(detail & BRANCH_KIND_MASK, BRANCH_TRAP);

	return (struct branch_step){
		.kind = kind,
		.from = { branch->from, places[PLACE_OF_FROM],
			  .follows_call = kind == BRANCH_ENTRY },
		.to = { branch->to, places[PLACE_OF_TO] },
		.caller = { branch->expected, places[PLACE_OF_EXPECTED], .follows_call = true },
		.has_target = !(detail & BRANCH_HAS_NO_TARGET),
		/* Some kernel code has no symbol, so only a fault shows a bad target. */
		.reaches_code = reader->history->in_kernel
					? !reader->history->at_fault ||
						  branch->to != reader->history->fault_pc ||
						  kernel_function_at(reader, branch->to)
					: entry->reaches_code,
		.is_stray = detail & BRANCH_IS_STRAY,
	};
}

/* Every processor that has records keeps its kernel in the upper half. */
static bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/* Where the kernel does not filter, the slots that the processor has not filled yet are zero. */
static size_t count_hardware_records(const struct branch_history *history)
{
	const struct history_entry *entries = history->entries;
	size_t count = 0;

	while (count < history->count && (entries[count].branch.from || entries[count].branch.to))
		count++;
	return count;
}

/* AMD also records speculative branches that were never retired. */
static bool is_shown(const struct branch_history *history, const struct branch *branch)
{
	return hardware_entry(branch).spec != PERF_BR_SPEC_WRONG_PATH &&
	       (history->in_kernel || !is_kernel_address(branch->from));
}

static bool is_in(const struct history_reader *reader, uint64_t address, const char *pattern)
{
	const struct kernel_symbol *symbol = kernel_function_at(reader, address);

	return symbol && !fnmatch(pattern, symbol->name, FNM_EXTMATCH);
}

/* How many steps are the handler's: those since the exception, or else since its entry code. */
static size_t count_after_fault(const struct history_reader *reader)
{
	static const char entry_code[] =
		"@(asm_exc_*|error_entry|paranoid_entry|el1?_64_sync|vectors)";
	const struct branch_step *steps = reader->steps.items;
	uint64_t pc = reader->history->fault_pc;
	size_t age = 0;

	for (; age < reader->steps.count; age++) {
		if (steps[age].to.address == pc)
			return age;
		if (steps[age].from.address == pc)
			return age + 1;
		if (is_in(reader, steps[age].from.address, entry_code))
			break;
	}
	while (age < reader->steps.count && (is_in(reader, steps[age].from.address, entry_code) ||
					     is_in(reader, steps[age].to.address, entry_code)))
		age++;
	return age;
}

/* At any other probe: how many steps lie on the way from it to the BPF program. */
static size_t count_after_probe(const struct history_reader *reader)
{
	static const char tracer[] = "@(?(__)bpf_*|trace_call_bpf|__traceiter_*|k?(ret)probe_*)";
	size_t count = 0;

	for (size_t age = 0; age < reader->steps.count; age++) {
		if (is_in(reader, reader->steps.items[age].to.address, tracer))
			count = age + 1;
	}
	return count;
}

static void drop_newest(struct history_reader *reader, size_t count)
{
	reader->steps.count -= count;
	if (count)
		memmove(reader->steps.items, reader->steps.items + count,
			reader->steps.count * sizeof(struct branch_step));
}

/*
 * A return is judged only against the call that entered its own function, so that tail calls,
 * longjmp(), signal handlers and retpolines raise no alarm.
 */
static void find_stray_returns(struct history_reader *reader)
{
	AUTO_VEC VEC(const struct branch_step *) calls = { 0 };

	for (size_t age = reader->steps.count; age--;) {
		struct branch_step *step = &reader->steps.items[age];
		size_t open = calls.count;

		if (step->kind == BRANCH_CALL)
			vec_push(&calls, step);
		if (step->kind != BRANCH_RETURN || !open)
			continue;
		while (open &&
		       step->to.address - calls.items[open - 1]->from.address - 1 >= LONGEST_CALL)
			open--;
		if (open) {
			calls.count = open - 1;
		} else if (vec_last(&calls)->to.address == function_of(reader, &step->from)) {
			step->is_stray = true;
			step->caller = vec_pop(&calls)->from;
		}
	}
}

/* Returns how many records there were. */
static size_t read_hardware(struct history_reader *reader)
{
	const struct branch_history *history = reader->history;
	size_t count = count_hardware_records(history);

	for (size_t age = 0; age < count; age++) {
		if (is_shown(history, &history->entries[age].branch))
			vec_push(&reader->steps, decode(reader, &history->entries[age]));
	}
	if (history->in_kernel)
		drop_newest(reader, history->at_fault ? count_after_fault(reader)
						      : count_after_probe(reader));
	find_stray_returns(reader);
	return count;
}

static void put_step(const struct history_reader *reader, size_t age, struct text *out)
{
	const struct branch_step *step = &reader->steps.items[age];

	text_printf(out, "%4zu  %-6s  from ", age + 1, branch_kind_name(step->kind));
	put_place(reader, &step->from, out);
	text_puts(out, " to ");
	if (step->has_target)
		put_place(reader, &step->to, out);
	else
		text_puts(out, "an address that cannot be read");
	text_putc(out, '\n');

	if (step->is_stray) {
		text_puts(out, "      ^ did not go back to its caller, ");
		put_place(reader, &step->caller, out);
		text_putc(out, '\n');
	} else if (step->has_target && !step->reaches_code && !age) {
		text_printf(out, "      ^ %s\n",
			    step->kind == BRANCH_RETURN
				    ? "did not go back to its caller: there is no code there"
				    : "there is no code there");
	}
}

static const char *remark_on_hardware(const struct history_reader *reader, size_t records)
{
	const struct branch_history *history = reader->history;

	if (!records)
		return "the processor gave no records: another user of perf may have taken them";
	if (!reader->steps.count && history->at_fault && !history->fault_pc)
		return "no records are left: the kernel reads none beyond a fault at 0x0, or its "
		       "own "
		       "branches have overwritten them all";
	if (!reader->steps.count)
		return "no records are left: the kernel's own branches have overwritten them all";
	if (history->at_fault && !history->fault_pc && reader->steps.items[0].to.address)
		return "the branch to 0x0 is missing: the kernel discards it on this processor, "
		       "but the software recorder keeps it";
	return NULL;
}

/* Returns what is wrong with them, or NULL. */
static const char *read_steps(struct history_reader *reader)
{
	const struct branch_history *history = reader->history;
	const char *remark = NULL;

	if (history->source == BRANCHES_FROM_HARDWARE) {
		remark = remark_on_hardware(reader, read_hardware(reader));
	} else {
		for (size_t age = 0; age < history->count; age++)
			vec_push(&reader->steps, decode(reader, &history->entries[age]));
		remark = history->count ? NULL
					: "this thread has run none of the recorded functions";
	}
	return remark;
}

void history_describe(const struct branch_history *history, struct symbolizer *symbolizer,
		      struct text *out)
{
	struct history_reader reader = { history, symbolizer };
	const char *remark = read_steps(&reader);

	if (remark)
		text_printf(out, "[%s]\n", remark);
	for (size_t age = 0; age < MIN(reader.steps.count, history->depth); age++)
		put_step(&reader, age, out);
	vec_free(&reader.steps);
}

static void put_json_place(const struct history_reader *reader, const char *key,
			   const struct branch_address *place, struct json *json)
{
	CLEANUP(text_free) struct text name = { 0 };

	put_place(reader, place, &name);
	json_string(json, key, text_string(&name));
}

void history_put_json(const struct branch_history *history, struct symbolizer *symbolizer,
		      struct json *json)
{
	struct history_reader reader = { history, symbolizer };

	json_string(json, "remark", read_steps(&reader));
	json_open_array(json, "branches");
	for (size_t age = 0; age < MIN(reader.steps.count, history->depth); age++) {
		const struct branch_step *step = &reader.steps.items[age];

		json_open_object(json, NULL);
		json_string(json, "kind", branch_kind_name(step->kind));
		put_json_place(&reader, "from", &step->from, json);
		if (step->has_target)
			put_json_place(&reader, "to", &step->to, json);
		if (step->is_stray)
			put_json_place(&reader, "expected", &step->caller, json);
		json_close(json);
	}
	json_close(json);
	vec_free(&reader.steps);
}
