/* The execve() that started a command, and the calls that a running process is blocked in. */
#include <limits.h>

#include "command/truss/truss.h"
#include "process/auxv.h"
#include "process/cgroup.h"
#include "process/process_memory.h"

static void add_string(struct traced_syscall *call, size_t index, const char *string)
{
	call_add_piece(call, index,
		       (struct copied_piece){ string, strlen(string), strlen(string) });
}

static void note_first_exec(const struct target *target, struct traced_thread *thread)
{
	CLEANUP(process_memory_close) struct process_memory memory = { target->process };
	char path[PATH_MAX + 1] = { 0 };

	thread->call = (struct traced_syscall){ "execve", sizeof(long) };
	if (process_memory_read(&memory, auxv_read(target->process).path, path, PATH_MAX))
		add_string(&thread->call, 0, path);
	for (char **word = target->argv; *word; word++)
		add_string(&thread->call, 1, *word);
	call_add_piece(&thread->call, 1, (struct copied_piece){ 0 });
}

/* Lists and outputs are left as addresses. */
static void copy_input(struct traced_syscall *call, size_t index,
		       const struct syscall_parameter *parameter, struct process_memory *memory,
		       uint64_t buffer_limit)
{
	const struct argument_form *form = parameter->form;
	uint64_t extent = (uint32_t)call->arguments[parameter->extent];
	uint64_t whole = form->method == COPY_STRUCT ? form->size : extent * MAX(form->size, 1);
	char bytes[PATH_MAX + 1] = { 0 };

	if (!form->method || parameter->is_output ||
	    (form->needs_wide_words && call->word_size == 4))
		return;

	size_t size = process_memory_read(memory, call->arguments[index], bytes, PATH_MAX);

	if (size && form->method == COPY_STRING)
		add_string(call, index, bytes);
	else if (size && (form->method == COPY_STRUCT || form->method == COPY_ARRAY ||
			  form->method == COPY_ADDRESS))
		call_add_piece(call, index,
			       (struct copied_piece){
				       bytes,
				       MIN(MIN(size, whole), form->size == 1 ? buffer_limit : size),
				       whole });
}

static void note_blocked(struct truss *truss, struct traced_thread *thread, uint8_t word_size,
			 struct process_memory *memory)
{
	struct traced_syscall call;

	if (!call_read_blocked(thread->tid, word_size, &truss->printer.arena, &call) ||
	    !map_get_string(&truss->script.calls, call.name))
		return;

	const struct syscall_signature *signature = call_signature(&truss->printer, call.name);

	for (size_t i = 0; i < signature->count; i++)
		copy_input(&call, i, &signature->parameters[i], memory, truss->script.buffer_limit);
	thread->call = call;
}

static void note_threads(struct truss *truss, pid_t pid, struct arena *arena)
{
	AUTO_PROCESS struct process *process = NULL;
	pid_list tids = { 0 };

	error_free(process_open(pid, &process));
	if (!process)
		return;

	CLEANUP(process_memory_close) struct process_memory memory = { process };
	uint8_t word_size = auxv_read(process).word_size;

	process_list_threads(pid, arena, &tids);
	vec_for_each(tid, &tids)
		note_blocked(truss, truss_thread(truss, pid, *tid), word_size, &memory);
}

void truss_note_past(struct truss *truss)
{
	const struct target *target = truss->session.target;
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_list pids = { 0 };

	if (!target)
		cgroup_list_processes(truss->session.options.scope, &arena, &pids);
	else if (!target->started)
		process_list_tree(target->pid, &arena, &pids);
	else if (map_get_string(&truss->script.calls, "execve"))
		note_first_exec(target, truss_thread(truss, target->pid, target->pid));
	vec_for_each(pid, &pids)
		note_threads(truss, *pid, &arena);
}

/* A thread that has gone on to another call meanwhile would get that one's result. */
static void confirm(struct truss *truss, struct traced_thread *thread)
{
	struct traced_syscall *before = &thread->call, after;

	if (!call_read_blocked(thread->tid, before->word_size, &truss->printer.arena, &after) ||
	    strcmp(before->name, after.name) != 0 ||
	    memcmp(before->arguments, after.arguments, sizeof(after.arguments)) != 0)
		call_clear(before);
}

void truss_confirm_past(struct truss *truss)
{
	map_for_each(entry, &truss->threads) {
		struct traced_thread *thread = entry->value;

		if (thread->call.name && !truss->session.command)
			confirm(truss, thread);
	}
}
