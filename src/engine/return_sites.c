#include "engine/return_sites.h"

#include <bpf/bpf.h>
#include <inttypes.h>

#include "abi/tail_call.h"
#include "probe/attach/return_site.h"
#include "probe/attach/write_guard.h"

enum {
	/* Any user's process may be the caller, so what it can make Dowse hold is bounded. */
	MOST_SITES = 16 * 1024,
	MOST_FILES = 256,

	MOST_WARNINGS = 3,
	SWEEP_PERIOD = 2000000000,
};

typedef VEC(struct return_key) return_key_list;

struct caller_process {
	struct process *process;
	struct map places; /* the set of struct return_place that are probed */
};

static void caller_process_free(struct return_sites *sites, struct caller_process *caller)
{
	sites->count -= caller->places.entries.count;
	process_unref(caller->process);
	map_free(&caller->places);
	free(caller);
}

void return_sites_free(struct return_sites *sites)
{
	map_for_each(entry, &sites->processes)
		caller_process_free(sites, entry->value);
	map_free(&sites->processes);
	map_free(&sites->files);
}

/* Other CPUs change the map meanwhile, which can restart the walk, so its length is bounded. */
static return_key_list keys_of(const struct loaded_image *loaded, uint32_t map,
			       const struct map *pids)
{
	return_key_list keys = { 0 };
	struct return_key key;

	for (uint32_t i = 0; i < loaded->image->maps.items[map].max_entries &&
			     !bpf_map_get_next_key(loaded->maps.items[map], i ? &key : NULL, &key);
	     i++) {
		if (map_get(pids, &key.pid, sizeof(key.pid)))
			vec_push(&keys, key);
	}
	return keys;
}

static void delete_keys_of(const struct loaded_image *loaded, uint32_t map, const struct map *pids)
{
	AUTO_VEC return_key_list stale = keys_of(loaded, map, pids);

	vec_for_each(each, &stale)
		bpf_map_delete_elem(loaded->maps.items[map], each);
}

/* Threads that were parked have noted their returns without the answer: see tail_call_note(). */
static void count_refused_returns(const struct loaded_image *loaded,
				  const struct return_key *request)
{
	CLEANUP(map_free) struct map pids = { 0 };
	uint32_t map = loaded->image->tail_calls.pending;
	struct pending_return pending;

	*map_slot(&pids, &request->pid, sizeof(request->pid)) = &pids;

	AUTO_VEC return_key_list keys = keys_of(loaded, map, &pids);

	vec_for_each(key, &keys) {
		if (key->program == request->program &&
		    !bpf_map_lookup_elem(loaded->maps.items[map], key, &pending) &&
		    pending.return_address == request->address &&
		    !bpf_map_delete_elem(loaded->maps.items[map], key))
			__atomic_fetch_add(&loaded_image_cpu_area(loaded, 0)->drops[DROP_RETURN], 1,
					   __ATOMIC_RELAXED);
	}
}

static void forget_ended(struct return_sites *sites, struct loaded_image *loaded)
{
	CLEANUP(map_free) struct map ended = { 0 };

	map_for_each(entry, &sites->processes) {
		if (process_state(((struct caller_process *)entry->value)->process) !=
		    PROCESS_ALIVE)
			*map_slot(&ended, entry->key, entry->key_size) = entry->value;
	}
	if (!ended.entries.count)
		return;
	map_for_each(entry, &ended)
		caller_process_free(sites,
				    map_remove(&sites->processes, entry->key, entry->key_size));
	delete_keys_of(loaded, loaded->image->tail_calls.pending, &ended);
	delete_keys_of(loaded, loaded->image->tail_calls.sites, &ended);
	write_guard_close_links_of(loaded->image->catalog, &ended);
}

void return_sites_sweep(struct return_sites *sites, struct loaded_image *loaded, uint64_t now)
{
	if (now - sites->last_sweep < SWEEP_PERIOD)
		return;
	sites->last_sweep = now;
	forget_ended(sites, loaded);
}

static struct error *find_caller(struct return_sites *sites, struct loaded_image *loaded, pid_t pid,
				 struct caller_process **caller)
{
	struct process *process;

	*caller = map_get(&sites->processes, &pid, sizeof(pid));
	if (*caller && process_state((*caller)->process) == PROCESS_ALIVE)
		return NULL;
	if (*caller)
		forget_ended(sites, loaded);
	TRY(process_open(pid, &process));
	*caller = *map_slot(&sites->processes, &pid, sizeof(pid)) = xcalloc(1, sizeof(**caller));
	(*caller)->process = process;
	return NULL;
}

/* A process that has ended maps nothing, even before its parent has waited for it. */
static struct error *explain_missing_file(const struct process *process)
{
	CLEANUP(text_free) struct text maps = { 0 };

	error_free(process_read(process, "maps", &maps));
	if (!maps.length)
		return error_new("the process ended before it could be probed");
	return error_new("that code has no file, so it cannot be probed");
}

static struct error *attach(struct return_sites *sites, struct loaded_image *loaded,
			    const struct return_key *request)
{
	struct catalog *catalog = loaded->image->catalog;
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct caller_process *caller;
	struct process_file mapped;

	if (sites->count >= MOST_SITES || sites->files.entries.count >= MOST_FILES)
		return error_new("Dowse probes at most %d return addresses, in %d files",
				 MOST_SITES, MOST_FILES);
	TRY(find_caller(sites, loaded, (pid_t)request->pid, &caller));
	if (process_is_leaderless(caller->process))
		return error_new("its first thread has exited");
	if (!process_file_at(caller->process, request->address, &arena, &mapped))
		return explain_missing_file(caller->process);

	struct return_place place = {
		user_object_of_mapping(catalog, caller->process, &mapped, false),
		request->address - mapped.start + mapped.offset, (pid_t)request->pid,
		loaded->programs.items[request->program]
	};

	if (!place.object)
		return error_new("cannot read %s", mapped.path);
	if (map_get(&caller->places, &place, sizeof(place)))
		return NULL;
	map_slot(&sites->files, &place.object, sizeof(place.object));
	TRY(return_site_attach(catalog, &place));
	*map_slot(&caller->places, &place, sizeof(place)) = caller;
	sites->count++;
	return NULL;
}

void return_sites_serve(struct return_sites *sites, struct loaded_image *loaded)
{
	const struct tail_call_layout *maps = &loaded->image->tail_calls;
	struct return_key request;

	if (!maps->requests)
		return;
	for (uint32_t left = loaded->image->maps.items[maps->requests].max_entries;
	     left-- && !bpf_map_get_next_key(loaded->maps.items[maps->requests], NULL, &request);) {
		bpf_map_delete_elem(loaded->maps.items[maps->requests], &request);

		struct error *error = attach(sites, loaded, &request);

		bpf_map_update_elem(loaded->maps.items[maps->sites], &request,
				    &(struct return_site){ error != NULL }, BPF_ANY);
		if (error)
			count_refused_returns(loaded, &request);
		if (error && sites->warnings++ < MOST_WARNINGS)
			notice("warning: return does not fire after a tail call that returns to "
			       "%#" PRIx64 " in pid %u: %s",
			       request.address, request.pid, error->message);
		error_free(error);
	}
}
