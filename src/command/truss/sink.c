/* Puts each thread's records together into calls. */
#include <signal.h>

#include "base/duration.h"
#include "command/truss/truss.h"
#include "output/notices.h"

enum {
	PATIENCE = 200 * MILLISECOND /* after which a call is shown as unfinished */
};

struct traced_thread *truss_thread(struct truss *truss, pid_t pid, pid_t tid)
{
	struct traced_thread **thread =
		(struct traced_thread **)map_slot(&truss->threads, &tid, sizeof(tid));

	*thread = *thread ?: xcalloc(1, sizeof(**thread));
	(*thread)->pid = pid;
	(*thread)->tid = tid;
	truss->has_many_threads |= truss->threads.entries.count > 1;
	return *thread;
}

static void forget_call(struct traced_thread *thread)
{
	call_clear(&thread->call);
	free(thread->stack);
	*thread = (struct traced_thread){ thread->pid, thread->tid };
}

void truss_forget_thread(struct truss *truss, struct traced_thread *thread)
{
	forget_call(thread);
	free(map_remove(&truss->threads, &thread->tid, sizeof(thread->tid)));
}

static bool is_wanted(const struct truss_settings *settings, const struct traced_syscall *call)
{
	if (!settings->only_failed)
		return true;
	return settings->error ? call->error == settings->error
			       : call->error && !call_will_restart(call);
}

/* Prints the thread's call as it stands, if it has one that is wanted. */
static void end_call(struct truss *truss, struct traced_thread *thread)
{
	if (thread->call.name && is_wanted(&truss->settings, &thread->call))
		truss_print_call(truss, thread);
	forget_call(thread);
}

/* It resumes what the signal interrupted, and has no return of its own. */
static void end_sigreturn(struct truss *truss, struct traced_thread *thread)
{
	if (thread->call.name && strstr(thread->call.name, "sigreturn"))
		end_call(truss, thread);
}

static void take_entry(struct truss *truss, struct traced_thread *thread, const char *name,
		       struct record record)
{
	/* One that began before the probes, and then went unseen, is this very call or is over. */
	if (!thread->call.began && !thread->is_unfinished)
		forget_call(thread);
	else
		end_call(truss, thread);
	call_take_entry(&thread->call, name, record);
}

/* The thread that calls execve() comes back with the first thread's ID. */
static void take_over_exec(struct truss *truss, struct traced_thread *thread, uint64_t began)
{
	map_for_each(entry, &truss->threads) {
		struct traced_thread *caller = entry->value;

		if (caller->pid == thread->pid && caller->call.began == began) {
			*thread = *caller;
			thread->tid = thread->pid;
			*caller = (struct traced_thread){ caller->pid, caller->tid };
			truss_forget_thread(truss, caller);
			return;
		}
	}
}

static bool starts_child(const char *name)
{
	return glob_matches("*fork", name) || glob_matches("clone*", name);
}

static void take_return(struct truss *truss, struct traced_thread *thread,
			const struct firing *firing, struct record record)
{
	const char *name = firing->probe->function;
	struct traced_syscall *call = &thread->call;
	uint64_t began = record_integer(record, "began");
	int64_t result = record_integer(record, "result");

	if (!began && !result && starts_child(name))
		return;
	end_sigreturn(truss, thread);
	if (call->began != began) {
		end_call(truss, thread);
		if (began)
			take_over_exec(truss, thread, began);
	}
	if (!call->name) {
		*call = (struct traced_syscall){ name, sizeof(long) };
		thread->lacks_arguments = true;
	}
	call_take_return(call, firing, record);
	end_call(truss, thread);
}

static void take_detail(struct truss *truss, struct traced_thread *thread, struct record record)
{
	const struct field *stack = record_field(record, "stack");

	if (stack) {
		free(thread->stack);
		thread->stack = xstrdup(names_describe(&truss->session.names, stack->type,
						       field_bytes(stack, record.payload)));
		return;
	}
	call_take_piece(&thread->call, record);
}

static void show_waiting(struct truss *truss)
{
	map_for_each(entry, &truss->threads) {
		struct traced_thread *thread = entry->value;

		end_sigreturn(truss, thread);
		if (thread->call.name && !thread->is_unfinished &&
		    truss->now > thread->call.began + PATIENCE) {
			truss_print_unfinished(truss, thread);
			thread->is_unfinished = true;
		}
	}
}

/* Other signals have something else in that member. */
static pid_t sender_of(struct record record)
{
	int code = (int)record_integer(record, "code");
	bool has_sender = code == SI_USER || code == SI_TKILL || code == SI_QUEUE ||
			  (record_integer(record, "signal") == SIGCHLD && code > 0);

	return has_sender ? (pid_t)record_integer(record, "sender") : 0;
}

static void take_event(struct truss *truss, struct traced_thread *thread,
		       const struct firing *firing, struct record record)
{
	if (record_is_call_entry(record)) {
		take_entry(truss, thread, firing->probe->function, record);
	} else if (record_is_call_return(record)) {
		take_return(truss, thread, firing, record);
	} else if (record_field(record, "signal")) {
		end_sigreturn(truss, thread);
		truss_print_signal(truss, thread, (int)record_integer(record, "signal"),
				   sender_of(record));
	} else {
		end_call(truss, thread);
		truss_print_exit(truss, thread, (int)record_integer(record, "status"));
		truss_forget_thread(truss, thread);
	}
}

/* A command is held at the end of its execve() until now. */
static void take_beginning(struct truss *truss, struct record record)
{
	truss->clock_offset = record_integer(record, "clock_offset");
	if (truss->session.command) {
		pid_t pid = truss->session.target->pid;
		struct traced_thread *first = truss_thread(truss, pid, pid);

		first->call.ended = truss->now;
		end_call(truss, first);
	}
}

static struct error *take_record(struct sink *sink, const struct firing *firing,
				 struct record record)
{
	struct truss *truss = CONTAINER_OF(sink, struct truss, sink);
	pid_t tid = (pid_t)record_integer(record, "thread"),
	      pid = (pid_t)record_integer(record, "process");

	truss->now = firing->timestamp;
	if (pid) {
		take_event(truss, truss_thread(truss, pid, tid), firing, record);
	} else if (tid) {
		struct traced_thread *thread = map_get(&truss->threads, &tid, sizeof(tid));

		if (thread && thread->call.name &&
		    !strcmp(thread->call.name, firing->probe->function))
			take_detail(truss, thread, record);
	} else if (record_field(record, "clock_offset")) {
		take_beginning(truss, record);
	} else if (!truss->settings.only_failed) {
		show_waiting(truss);
	}
	writer_pace(&truss->writer);
	return NULL;
}

static void take_fault(UNUSED struct sink *sink, const struct firing *firing,
		       const struct fault *fault)
{
	if (!call_script_expects_fault(fault))
		notice_fault(firing, fault);
}

static void take_drops(struct sink *sink, const struct drops *drops)
{
	struct truss *truss = CONTAINER_OF(sink, struct truss, sink);

	truss->has_lost_records = true;
	truss_print_drops(truss, drops);
}

static struct error *flush(struct sink *sink)
{
	return writer_flush(&CONTAINER_OF(sink, struct truss, sink)->writer);
}

static void begin(struct sink *sink)
{
	struct truss *truss = CONTAINER_OF(sink, struct truss, sink);

	truss_confirm_past(truss);
	if (truss->session.pid)
		notice("tracing pid %d; press Ctrl-C to stop", truss->session.pid);
	else if (truss->session.scope_name)
		notice("tracing %s; press Ctrl-C to stop", truss->session.scope_name);
}

struct sink truss_sink(void)
{
	return (struct sink){ .action = take_record,
			      .fault = take_fault,
			      .drops = take_drops,
			      .flush = flush,
			      .ready = begin };
}
