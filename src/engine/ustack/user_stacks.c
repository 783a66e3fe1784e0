#include "engine/ustack/user_stacks.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/thread.h"
#include "engine/ustack/deferred_stack.h"
#include "engine/ustack/mixed_stack.h"
#include "engine/ustack/sent_cache.h"
#include "engine/ustack/unwind_setup.h"
#include "probe/user_object.h"
#include "symbolize/user_stack.h"

#define DEFERRED_PER_DRAIN 1024
#define MESSAGES_PER_TURN 65536

#define FIRST_WATCH_PERIOD 10000000
#define LAST_WATCH_PERIOD 1000000000

/*
 * A launcher such as `java` loads its runtime itself, and a first stack may come just before the
 * process exits. So a new command's files are listed again, ever less often.
 */
struct library_watch {
	struct process *process; /* NULL if there is none, or no longer */
	uint64_t period, due;
	process_file_list files;
	struct arena arena;
};

struct trace {
	const struct user_stack *stack;
	uint8_t age;
};

struct user_stacks {
	struct user_files files;
	struct mixed_stacks mixed;
	int messages_fd;
	struct ring_buffer *ring;

	struct map parts;  /* by the ID of the message that they belong to */
	struct map traces; /* from the kernel's value to a struct trace */
	size_t deferred;   /* since the last drain */
	size_t turn_left;
	uint64_t default_limit; /* ustackframes */

	pthread_t preloader;
	bool is_preloading;
	struct library_watch watch;
};

static void free_parts(struct message_parts *parts)
{
	text_free(&parts->bytes);
	text_free(&parts->path);
	vec_free(&parts->mappings);
	vec_free(&parts->stack_pointers);
	free(parts);
}

DEFINE_CLEANUP(struct message_parts *, free_parts)

static struct message_parts *remove_parts(struct user_stacks *stacks, uint64_t id)
{
	return map_remove(&stacks->parts, &id, sizeof(id))
		       ?: xcalloc(1, sizeof(struct message_parts));
}

static void take_part(struct user_stacks *stacks, const struct message *head, size_t size)
{
	void **slot = map_slot(&stacks->parts, &head->id, sizeof(head->id));
	struct message_parts *parts = *slot = *slot ?: xcalloc(1, sizeof(*parts));

	if (head->kind == MESSAGE_BYTES) {
		text_append(&parts->bytes, ((const struct bytes_message *)head)->bytes, CHUNK_SIZE);
	} else if (head->kind == MESSAGE_ABSENT_BYTES) {
		parts->is_absent[parts->bytes.length / CHUNK_SIZE % MAX_CHUNKS] = true;
		text_repeat(&parts->bytes, 0, CHUNK_SIZE);
	} else if (head->kind == MESSAGE_SCRIPT) {
		text_append(&parts->bytes, head, size);
	} else if (head->kind == MESSAGE_STACK_POINTERS) {
		for (size_t i = 0; i < (size - sizeof(*head)) / sizeof(uint64_t); i++)
			vec_push(&parts->stack_pointers, ((const uint64_t *)(head + 1))[i]);
	} else if (head->kind == MESSAGE_MAPPING) {
		vec_push(&parts->mappings, ((const struct mapping_message *)head)->mapping);
	} else {
		AUTO_FREE char *below = text_take(&parts->path);

		text_printf(&parts->path, "/%.255s%s", ((const struct name_message *)head)->name,
			    below);
	}
}

/* NULL unless the key is that of a file with a runtime. */
static struct user_module *runtime_module(struct user_stacks *stacks, uint64_t key)
{
	const struct user_file *file = user_files_use(&stacks->files, key);

	return file && file->module->runtime.runtime ? file->module : NULL;
}

static void take_code(struct user_stacks *stacks, const struct code_message *message,
		      const struct text *chunks)
{
	struct user_module *runtime = runtime_module(stacks, message->runtime);
	CLEANUP(process_memory_close)
	struct process_memory memory = { .snapshot = &message->process };

	if (runtime)
		script_codes_add(&stacks->mixed.codes, runtime, message,
				 reader_over(chunks->bytes, chunks->length, false), &memory);
}

/* `parts` is NULL unless the walk was deferred. */
static void assemble_stack(struct user_stacks *stacks, const struct trace_message *message,
			   size_t size, struct message_parts *parts, struct split_stack *stack)
{
	const struct raw_frame *raw = (const struct raw_frame *)(message + 1);
	CLEANUP(free_parts_at) struct message_parts *ahead = remove_parts(stacks, message->script);
	const struct script_message *script = (const struct script_message *)ahead->bytes.bytes;

	stack->end = message->end;
	for (size_t i = 0; i < (size - sizeof(*message)) / sizeof(*raw); i++) {
		const struct user_file *file = user_files_use(&stacks->files, raw[i].key);

		vec_push(&stack->native,
			 user_frame(file ? file->module : NULL, raw[i].offset & ~RETURN_BIT,
				    raw[i].offset >> 63));
	}
	if (script) {
		stack->stack_pointers = ahead->stack_pointers;
		ahead->stack_pointers = (address_list){ 0 };
		stack->runtime = runtime_module(stacks, script->runtime);
		stack->script_end = script->end;
		for (size_t i = 0; i < script->count; i++)
			vec_push(&stack->script, ((const struct script_frame *)(script + 1))[i]);
	}
	if (parts) {
		deferred_stack_finish(&stacks->files, message, parts, script, &stacks->mixed.codes,
				      stack);
		stacks->deferred++;
	}
	mixed_stack_merge(&stacks->mixed, stack, message->state.limit);
}

static struct trace *set_trace(struct user_stacks *stacks, uint64_t value,
			       const struct user_stack *stack)
{
	void **slot = map_slot(&stacks->traces, &value, sizeof(value));
	struct trace *trace = *slot = *slot ?: xcalloc(1, sizeof(*trace));

	*trace = (struct trace){ stack };
	return trace;
}

static void take_trace(struct user_stacks *stacks, const struct trace_message *message, size_t size,
		       struct message_parts *parts)
{
	CLEANUP(split_stack_free) struct split_stack stack = { 0 };
	const frame_list *frames = &stack.native;
	uint64_t address;

	assemble_stack(stacks, message, size, parts, &stack);

	/* ustack(3) gets what it asked for. */
	if (stack.end == UNWIND_FRAME_LIMIT && message->state.limit != stacks->default_limit)
		stack.end = UNWIND_COMPLETE;

	/* A data address comes as a file offset, which may be invalid, and as an address. */
	bool has_choice = message->form != FORM_STACK && frames->count == 2;
	size_t first = has_choice && !user_module_address(frame_module(stacks->files.symbolizer,
								       frames->items[0]),
							  frames->items[0].offset, &address);

	set_trace(stacks, message->head.id,
		  user_stack_intern(stacks->files.symbolizer, message->form, stack.end,
				    has_choice ? frames->items + first : frames->items,
				    has_choice ? 1 : frames->count));
}

static void take_whole(struct user_stacks *stacks, const struct message *head, size_t size)
{
	CLEANUP(free_parts_at)
	struct message_parts *parts = remove_parts(stacks, head->id);

	if (head->kind == MESSAGE_SOURCE)
		user_files_announce(&stacks->files, (const struct source_message *)head,
				    text_string(&parts->path), &parts->bytes);
	else if (head->kind == MESSAGE_CODE)
		take_code(stacks, (const struct code_message *)head, &parts->bytes);
	else
		take_trace(stacks, (const struct trace_message *)head, size, parts);
}

/* libbpf would go on for as long as messages keep coming. */
static int take_message(void *context, void *data, size_t size)
{
	struct user_stacks *stacks = context;
	const struct message *head = data;

	if (head->kind == MESSAGE_TRACE)
		take_trace(stacks, data, size, NULL);
	else if (head->kind < MESSAGE_SOURCE)
		take_part(stacks, head, size);
	else
		take_whole(stacks, head, size);
	return --stacks->turn_left ? 0 : -EAGAIN;
}

/* Returns whether it took all that were ready. */
static bool take_messages(struct user_stacks *stacks)
{
	stacks->turn_left = MESSAGES_PER_TURN;
	ring_buffer__consume(stacks->ring);
	return stacks->turn_left;
}

static void watch_libraries(struct user_stacks *stacks, struct library_watch *watch)
{
	size_t known = watch->files.count;

	if (!watch->process || monotonic_time() < watch->due)
		return;
	error_free(process_files(watch->process, &watch->arena, &watch->files));
	if (watch->files.count > known)
		user_files_preload(&stacks->files, watch->process,
				   &(process_file_list){ watch->files.items + known,
							 watch->files.count - known });
	watch->period += watch->period / 4;
	watch->due = monotonic_time() + watch->period;
	if (watch->period > LAST_WATCH_PERIOD)
		watch->process = NULL;
}

uint64_t user_stacks_timeout(const struct user_stacks *stacks)
{
	return stacks && stacks->watch.process ? stacks->watch.period : UINT64_MAX;
}

bool user_stacks_serve(struct user_stacks *stacks)
{
	if (!stacks)
		return false;
	watch_libraries(stacks, &stacks->watch);
	if (take_messages(stacks))
		user_files_sweep(&stacks->files, monotonic_time());
	if (stacks->deferred < DEFERRED_PER_DRAIN)
		return false;
	stacks->deferred = 0;
	return true;
}

/* A value's message is sent before the value is, but may wait behind one that a CPU is writing. */
static const struct user_stack *trace_of(struct user_stacks *stacks, uint64_t value)
{
	struct trace *trace = map_get(&stacks->traces, &value, sizeof(value));

	for (int tries = 0; !trace && value != TRACE_LOST && tries < 1000; tries++) {
		if (tries)
			nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
		take_messages(stacks);
		trace = map_get(&stacks->traces, &value, sizeof(value));
	}
	if (!trace)
		trace = set_trace(stacks, value,
				  user_stack_intern(stacks->files.symbolizer, FORM_STACK,
						    UNWIND_LOST, NULL, 0));
	trace->age = 0;
	return trace->stack;
}

static bool free_if_expired(const struct map_entry *entry, void *memory)
{
	struct trace *trace = entry->value;

	if (!sent_cache_expire(memory, *(const uint64_t *)entry->key, &trace->age)) {
		user_stack_keep(trace->stack);
		return false;
	}
	free(trace);
	return true;
}

void user_stacks_forget(struct user_stacks *stacks)
{
	if (!stacks || !take_messages(stacks))
		return;
	map_remove_if(&stacks->traces, free_if_expired, stacks->files.memory);
	script_codes_forget(&stacks->mixed.codes, stacks->files.memory);
	symbolizer_forget(stacks->files.symbolizer);
	malloc_trim(0);
}

static void resolve_history(struct user_stacks *stacks, struct branch_history *history)
{
	for (size_t i = 0; i < history->count; i++) {
		uint64_t *places = history->entries[i].places;

		for (size_t k = 0; k < PLACES_PER_BRANCH; k++)
			places[k] = places[k] == TRACE_EMPTY
					    ? 0
					    : (uintptr_t)trace_of(stacks, places[k]);
	}
}

void user_stacks_resolve(struct user_stacks *stacks, const struct field *fields, size_t count,
			 void *bytes)
{
	for (const struct field *field = fields; stacks && count--; field++) {
		uint64_t *value = (uint64_t *)((char *)bytes + field->offset);

		if (field->type->kind == TYPE_TRACE && field->type->form == TRACE_BRANCHES)
			resolve_history(stacks, (struct branch_history *)value);
		if (field->type->kind == TYPE_TRACE && field->type->form >= TRACE_USER_STACK &&
		    *value != TRACE_EMPTY)
			*value = (uintptr_t)trace_of(stacks, *value);
	}
}

static struct error *open_maps(struct user_stacks *stacks, struct loaded_image *loaded)
{
	const struct unwinder_layout *layout = &loaded->image->unwinder;
	size_t size = layout->mask + 1;
	int tables;

	TRY(loaded_image_map(loaded, layout->tables, &tables));
	TRY(loaded_image_map(loaded, layout->messages, &stacks->messages_fd));

	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, tables, 0);

	if (memory == MAP_FAILED)
		return error_system(errno, "cannot map the unwind tables");
	user_files_init(&stacks->files, memory, size);
	stacks->ring = ring_buffer__new(stacks->messages_fd, take_message, stacks, NULL);
	return stacks->ring ? NULL : error_system(errno, "cannot open the buffer for user stacks");
}

void user_stacks_preload(struct user_stacks *stacks)
{
	for (size_t i = 0; stacks && i < stacks->files.expected->entries.count; i++) {
		const struct known_process *known = stacks->files.expected->entries.items[i].value;

		user_files_preload(&stacks->files, known->process, &known->files);
	}
}

static void *preload(void *stacks)
{
	user_stacks_preload(stacks);
	return NULL;
}

void user_stacks_await_tables(struct user_stacks *stacks)
{
	if (stacks && stacks->is_preloading) {
		pthread_join(stacks->preloader, NULL);
		stacks->is_preloading = false;
	}
}

struct error *user_stacks_create(struct loaded_image *loaded, struct user_stacks **stacks)
{
	const struct bpf_image *image = loaded->image;
	struct catalog *catalog = image->catalog;

	if (!image->unwinder.mask)
		return NULL;

	CLEANUP(user_stacks_destroy_at) struct user_stacks *made = xcalloc(1, sizeof(*made));
	struct user_files *files = &made->files;

	TRY(open_maps(made, loaded));

	struct unwind_setup *setup = &files->memory->setup;

	TRY(error_wrap(unwind_setup_fill(catalog->types, setup), "cannot unwind user stacks"));
	TRY(inode_reader_of(catalog, &files->inodes));
	if (getrandom(&setup->seed, sizeof(setup->seed), GRND_INSECURE) < 0)
		return error_system(errno, "cannot get a random number");
	setup->ring_size = image->maps.items[image->unwinder.messages].max_entries;
	made->default_limit = image->options->ustackframes;
	files->memory->serial = FIRST_SERIAL;
	files->symbolizer = catalog_symbolizer(catalog);
	files->symbolizer->with_runtimes = image->unwinder.has_jstack;
	made->mixed.hides_interpreter = image->options->hideinterpreter;
	if (image->unwinder.has_jstack && user_process_is_started(catalog, catalog->target))
		made->watch = (struct library_watch){ user_process(catalog, catalog->target),
						      FIRST_WATCH_PERIOD };
	files->expected = user_files_known(catalog);
	made->is_preloading = !pthread_create(&made->preloader, NULL, preload, made);
	*stacks = TAKE(made);
	return NULL;
}

void user_stacks_destroy(struct user_stacks *stacks)
{
	if (!stacks)
		return;
	user_stacks_await_tables(stacks);
	ring_buffer__free(stacks->ring);
	if (stacks->files.memory)
		munmap(stacks->files.memory, stacks->files.space.whole.end);
	map_for_each(entry, &stacks->parts)
		free_parts(entry->value);
	map_free(&stacks->parts);
	map_for_each(entry, &stacks->traces)
		free(entry->value);
	map_free(&stacks->traces);
	arena_free(&stacks->watch.arena);
	script_codes_free(&stacks->mixed.codes);
	user_files_free(&stacks->files);
	free(stacks);
}

int user_stacks_messages_fd(const struct user_stacks *stacks)
{
	return stacks ? stacks->messages_fd : -1;
}
