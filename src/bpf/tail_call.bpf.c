/* Pending returns: see abi/tail_call.h. */
#include "abi/tail_call.h"
#include "bpf/runtime.h"

INLINE struct return_key key_at(const struct tail_call *call, uint64_t address)
{
	return (struct return_key){ call->pid, call->program, 0, address };
}

INLINE uint32_t code_at(uint64_t address)
{
	uint32_t code = 0;

	probe_read_user(&code, sizeof(code), address);
	return code;
}

/* Returns whether it has asked the engine for probes at the return address, and so must wait. */
ROUTINE uint64_t tail_call_request(struct tail_call *call)
{
	if (!call)
		return false;

	/* Only x86 pushes a return address, so a short one is the low half. */
	if (call->pushed)
		copy_from_user(&call->return_address, at_most(call->pushed, sizeof(uint64_t)),
			       call->sp);

	struct return_key key = key_at(call, call->return_address);
	struct return_site *site = map_lookup(MAP(return_sites), &key);
	uint32_t code = code_at(call->return_address);

	/* The thread that asked may have been parked before the answer. */
	if (site && !site->code)
		site->code = code;
	if (site && site->code == code)
		return false;
	map_delete(MAP(return_sites), &key);

	/* The engine cannot wait for itself, nor find a process outside its pid namespace. */
	return call->pid && call->pid != LINKED(own_pid) &&
	       !map_update(MAP(return_requests), &key, &key, 0);
}

/* Returns 0, or an error if there is no room. */
INLINE long push_return(const struct tail_call *call)
{
	struct return_key key = key_at(call, call->sp);
	struct pending_return pending = { call->return_address, call->pc, call->cookie, 1 };
	const struct pending_return *newest = map_lookup(MAP(pending_returns), &key);

	if (newest && newest->return_address == call->return_address) {
		key.depth = newest->count;
		pending.count += newest->count;
		if (pending.count > LONGEST_TAIL_CHAIN ||
		    map_update(MAP(pending_returns), &key, newest, 0))
			return -1;
		key.depth = 0;
	}
	return map_update(MAP(pending_returns), &key, &pending, 0);
}

/*
 * After a wait for the engine, whose breakpoint has changed the code at the return address. With no
 * answer yet, the thread has been parked, and will wait once `entry` has fired.
 */
ROUTINE uint64_t tail_call_after_wait(const struct tail_call *call, uint64_t is_timed,
				      uint64_t precedes_entry)
{
	if (!call)
		return 0;

	struct return_key key = key_at(call, call->return_address);
	struct return_site *site = map_lookup(MAP(return_sites), &key);

	if (site)
		site->code = code_at(call->return_address);
	if (is_timed && !(site && precedes_entry))
		__sync_fetch_and_add(&control()->holds.timed, 1);
	return 0;
}

/*
 * A thread that the engine has parked has no answer yet, but runs no further until there is one. If
 * that is a refusal, whichever side then deletes the pending return counts it as missed.
 */
ROUTINE uint64_t tail_call_note(const struct tail_call *call, uint64_t has_waited)
{
	if (!call)
		return 0;

	struct return_key key = key_at(call, call->return_address);
	const struct return_site *site = map_lookup(MAP(return_sites), &key);

	if ((site ? site->is_refused : !has_waited) || push_return(call)) {
		count_drop(DROP_RETURN);
		return 0;
	}
	site = site ?: map_lookup(MAP(return_sites), &key);
	key.address = call->sp;
	if (site && site->is_refused && !map_delete(MAP(pending_returns), &key))
		count_drop(DROP_RETURN);
	return 0;
}

/* At a return site's probes. Returns whether the thread has just returned from the call. */
ROUTINE uint64_t tail_call_has_returned(struct tail_call *call)
{
	if (!call)
		return false;
	call->return_address = call->pc + call->cookie;
	call->sp -= call->pushed;

	struct return_key key = key_at(call, call->sp);
	const struct pending_return *newest = map_lookup(MAP(pending_returns), &key);

	if (!newest || newest->return_address != call->return_address)
		return false;
	if ((int64_t)call->cookie > 0)
		map_delete(MAP(pending_returns), &key);
	return (int64_t)call->cookie <= 0;
}

/* Takes the frame's newest pending return. False if none is left. */
ROUTINE uint64_t tail_call_next_return(struct tail_call *call)
{
	if (!call)
		return false;

	struct return_key key = key_at(call, call->sp);
	struct pending_return *newest = map_lookup(MAP(pending_returns), &key);

	if (!newest)
		return false;
	call->pc = newest->pc;
	call->cookie = newest->cookie;
	key.depth = newest->count - 1;

	const struct pending_return *older =
		key.depth ? map_lookup(MAP(pending_returns), &key) : NULL;

	if (older)
		*newest = *older;
	else
		key.depth = 0;
	map_delete(MAP(pending_returns), &key);
	return true;
}
