#include "syscall/call_script.h"

#include "syscall/capture.h"

enum {
	BUFFER_SIZE = 16 << 20,
	SCRATCH_SIZE = 16 << 10, /* for all the copies of one call */
};

/*
 * `began` ties a return to its entry, even if records between them are lost. It lasts as long as
 * the thread, since finding a variable is quicker than making one or than walking up the thread's
 * ancestors.
 */
static const char entry_clause[] =
	"/this->is_traced = self->began || is_traced/\n"
	"{\n"
	"	self->began = timestamp;\n"
	"	this->is_wide = __word_size(curthread) == 8;\n"
	"	__record(thread = tid, began = timestamp, process = pid, is_wide = this->is_wide,\n"
	"		 a0 = arg0, a1 = arg1, a2 = arg2, a3 = arg3, a4 = arg4, a5 = arg5);\n"
	"}\n";

static const char return_clause[] =
	"/this->is_traced/\n"
	"{\n"
	"	__record(thread = tid, began = this->began, process = pid,\n"
	"		 result = arg0, error = errno);\n"
	"}\n";

void call_script_make_room(struct options *options)
{
	struct options usual = options_default();

	if (options->strsize == usual.strsize)
		options->strsize = LONGEST_CAPTURED_STRING;
	if (options->scratchsize == usual.scratchsize)
		options->scratchsize = SCRATCH_SIZE;
	if (options->bufsize == usual.bufsize)
		options->bufsize = BUFFER_SIZE;
}

struct error *syscalls_add_matching(struct catalog *catalog, const char *glob, struct map *set)
{
	probe_list calls = { 0 };

	TRY(catalog_match(catalog, &(struct probe_name){ "syscall", "vmlinux", glob, "entry" },
			  &calls));
	vec_for_each(probe, &calls)
		map_put_string(set, (*probe)->name.function, *probe);
	return calls.count ? NULL : error_usage("there is no system call '%s'", glob);
}

void call_script_put_clause(const struct call_script *script, const char *end, const char *body,
			    struct text *out)
{
	map_for_each(entry, &script->calls)
		text_printf(out, "%ssyscall::%s:%s",
			    entry == script->calls.entries.items ? "" : ", ",
			    (const char *)entry->key, end);
	text_printf(out, "\n%s", body);
}

void call_script_write(const struct call_script *script, struct text *out)
{
	struct capture_plan plan = { script->buffer_limit };

	call_script_put_clause(script, "entry", entry_clause, out);
	call_script_put_clause(script, "return",
			       "{ this->is_traced = (this->began = self->began) || is_traced; }\n",
			       out);
	map_for_each(entry, &script->calls)
		capture_plan_add(&plan, entry->key);
	capture_plan_write(&plan, out);
	if (script->stack_probe) {
		call_script_put_clause(script, script->stack_probe, "", out);
		text_printf(
			out,
			"/this->is_traced && (%s)/ { __record(thread = tid, stack = jstack()); }\n",
			script->stack_condition);
	}
	call_script_put_clause(script, "return", return_clause, out);
}

bool call_script_expects_fault(const struct fault *fault)
{
	return !fault->reads_kernel &&
	       (fault->kind == FAULT_BAD_ADDRESS || fault->kind == FAULT_NOT_IN_MEMORY ||
		fault->kind == FAULT_NOT_MAPPED);
}

void call_take_entry(struct traced_syscall *call, const char *name, struct record record)
{
	const struct field *first = record_field(record, "a0");

	call->name = name;
	call->began = record_integer(record, "began");
	call->word_size = record_integer(record, "is_wide") ? 8 : 4;
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		call->arguments[i] = field_integer(first + i, record.payload);
}

void call_take_piece(struct traced_syscall *call, struct record record)
{
	call_add_piece(call, record_integer(record, "argument"),
		       (struct copied_piece){ record_bytes(record, "bytes"),
					      record_integer(record, "size"),
					      record_integer(record, "whole_size") });
}

void call_take_return(struct traced_syscall *call, const struct firing *firing,
		      struct record record)
{
	call->ended = firing->timestamp;
	call->result = record_integer(record, "result");
	call->error = (int)record_integer(record, "error");
}
