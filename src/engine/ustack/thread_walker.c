#include "engine/ustack/thread_walker.h"

#include <inttypes.h>
#include <unistd.h>

#include "arch/arch.h"
#include "engine/ustack/mixed_stack.h"
#include "engine/ustack/unwind_setup.h"
#include "process/mappings.h"

enum {
	WALK_ATTEMPTS = 4,
	LOCK_LOOKS = 250, /* a millisecond apart */
};

enum lock_verdict {
	LOCK_NOT_JUDGED,
	LOCK_IS_BUSY,
	LOCK_IS_STUCK,
};

struct thread_walker {
	struct catalog *catalog;
	const struct thread_reader *reader;
	struct unwind_setup setup;
	struct mixed_stacks mixed;
	struct map modules; /* by what module_key() gives */

	struct process *process;
	uint64_t mm; /* the rest is of this, which execve() replaces */
	enum lock_verdict lock;
	struct process_memory memory;
	mapping_list mappings; /* each `file` is a process_file in the arena */
	struct arena arena;
};

struct error *thread_walker_create(struct catalog *catalog, struct thread_walker **walker)
{
	CLEANUP(thread_walker_destroy_at) struct thread_walker *made = xcalloc(1, sizeof(*made));

	made->catalog = catalog;
	made->mixed.hides_interpreter = catalog->options->hideinterpreter;
	catalog_symbolizer(catalog)->with_runtimes = true;
	TRY(thread_reader_of(catalog, &made->reader));
	TRY(unwind_setup_fill(catalog->types, &made->setup));
	*walker = TAKE(made);
	return NULL;
}

void thread_walker_destroy(struct thread_walker *walker)
{
	if (!walker)
		return;
	thread_walker_enter(walker, NULL);
	script_codes_free(&walker->mixed.codes);
	map_free(&walker->modules);
	free(walker);
}

static void forget_mappings(struct thread_walker *walker)
{
	vec_free(&walker->mappings);
	arena_free(&walker->arena);
}

static void enter_memory(struct thread_walker *walker, uint64_t mm)
{
	forget_mappings(walker);
	process_memory_close(&walker->memory);
	walker->mm = mm;
	walker->lock = LOCK_NOT_JUDGED;
}

void thread_walker_enter(struct thread_walker *walker, struct process *process)
{
	AUTO_PROCESS struct process *earlier = walker->process;

	enter_memory(walker, 0);
	walker->memory.process = walker->process = process_ref(process);
}

/* A process that has gone has none, and its threads' states will say so. */
static void read_mappings(struct thread_walker *walker)
{
	process_file_list files = { 0 };

	error_free(process_code_mappings(walker->process, &walker->arena, &files));
	vec_for_each(file, &files)
		vec_push(&walker->mappings,
			 { file->start, file->end,
			   file->inode || file->is_vdso ? file->offset : file->start,
			   (uintptr_t)file });
}

static struct user_module *open_module(struct thread_walker *walker,
				       const struct process_file *file)
{
	struct symbolizer *symbolizer = walker->catalog->symbolizer;
	CLEANUP(text_free) struct text image = { 0 };
	size_t size = file->end - file->start;

	if (file->inode)
		return user_module_of_file(symbolizer, walker->process,
					   process_open_file(walker->process, file), file->path,
					   NULL);
	if (!file->is_vdso)
		return user_module_of_process(symbolizer, walker->process);
	image.length =
		process_memory_read(&walker->memory, file->start, text_extend(&image, size), size);
	return user_module_of_vdso(symbolizer, &image);
}

/* Processes of one user share a file's module. Its debug files are opened with that user's rights.
 */
static char *module_key(const struct process *process, const struct process_file *file)
{
	if (!file->inode)
		return xasprintf("%d %d", process->pid, file->is_vdso);
	return xasprintf("%u %" PRIu64 " %" PRIu64 " %s", credentials_user(&process->credentials),
			 file->device, file->inode, file->path);
}

static struct user_module *module_of(void *context, const struct unwind_mapping *mapping)
{
	struct thread_walker *walker = context;
	const struct process_file *file = (const struct process_file *)mapping->file;
	AUTO_FREE char *key = module_key(walker->process, file);

	if (!map_get_string(&walker->modules, key))
		map_put_string(&walker->modules, key, open_module(walker, file));
	return map_get_string(&walker->modules, key);
}

/* A lock that changes hands is only busy, and a read will get its turn. */
static enum lock_verdict judge_lock(const struct thread_walker *walker, pid_t tid,
				    const struct thread_state *first)
{
	struct thread_state now;

	for (int i = 0; i < LOCK_LOOKS; i++) {
		usleep(1000);
		if (!thread_state_read(walker->reader, tid, &now) ||
		    !thread_memory_is_locked(&now) || now.mmap_lock.owner != first->mmap_lock.owner)
			return LOCK_IS_BUSY;
	}
	return LOCK_IS_STUCK;
}

static bool is_stuck(struct thread_walker *walker, pid_t tid, const struct thread_state *state)
{
	if (!thread_memory_is_locked(state))
		return false;
	walker->lock = walker->lock ?: judge_lock(walker, tid, state);
	return walker->lock == LOCK_IS_STUCK;
}

static void walk_user_stack(struct thread_walker *walker, pid_t tid, struct thread_stack *thread,
			    struct split_stack *stack)
{
	struct script_message script = {
		.process_key = hash_mix(walker->process->pid, walker->process->start_time),
		.thread_pointer = thread->state.members.thread_pointer,
	};
	struct thread_image image = { .memory = &walker->memory,
				      &walker->mappings,
				      module_of,
				      walker,
				      .script = &script,
				      &walker->mixed.codes };

	memcpy(&image.state.values[SLOT_SAVED], thread->state.registers,
	       arch_host()->registers_size);
	unwind_begin(&image.state, &walker->setup, walker->catalog->options->ustackframes);
	thread->word_size = image.state.word_size;
	stack->end = UNWIND_COMPLETE;
	if (thread->state.mm != walker->mm)
		enter_memory(walker, thread->state.mm);
	if (is_stuck(walker, tid, &thread->state)) {
		stack->end = UNWIND_LOCKED;
	} else if (image.state.values[SLOT_SP] && image.state.values[SLOT_PC]) {
		if (!walker->mappings.count)
			read_mappings(walker);
		process_memory_forget(&walker->memory);
		host_walk(&image, stack);
	}
}

bool thread_walker_read_state(const struct thread_walker *walker, pid_t tid,
			      struct thread_state *state)
{
	return thread_state_read(walker->reader, tid, state);
}

bool thread_walker_is_current(const struct thread_walker *walker, pid_t tid,
			      const struct thread_state *state)
{
	struct thread_state now;

	thread_state_read(walker->reader, tid, &now);
	now.mmap_lock = state->mmap_lock;
	return !memcmp(&now, state, sizeof(now));
}

static enum walk_result try_walk(struct thread_walker *walker, pid_t tid, bool is_starved,
				 struct thread_stack *thread, struct split_stack *stack)
{
	*thread = (struct thread_stack){ tid };
	if (!thread_state_read(walker->reader, tid, &thread->state))
		return THREAD_GONE;
	if (thread_is_runnable(&thread->state) && !is_starved)
		return THREAD_MOVES;
	if (thread->state.mm)
		walk_user_stack(walker, tid, thread, stack);
	return thread_walker_is_current(walker, tid, &thread->state) ? THREAD_WALKED : THREAD_MOVES;
}

enum walk_result thread_walk(struct thread_walker *walker, pid_t tid, bool is_starved,
			     struct thread_stack *thread)
{
	CLEANUP(split_stack_free) struct split_stack stack = { 0 };
	enum walk_result result = THREAD_MOVES;

	for (int i = 0; i < WALK_ATTEMPTS; i++) {
		split_stack_free(&stack);
		stack = (struct split_stack){ 0 };
		result = try_walk(walker, tid, is_starved, thread, &stack);
		/* The mappings may be older than the stack, and a new mm may have an old one's
		 * address. */
		if (stack.end == UNWIND_NOT_CODE)
			enter_memory(walker, 0);
		else if (result != THREAD_MOVES)
			break;
	}
	if (result == THREAD_WALKED && thread->state.mm) {
		mixed_stack_merge(&walker->mixed, &stack, walker->catalog->options->ustackframes);
		thread->user = user_stack_intern(walker->catalog->symbolizer, FORM_STACK, stack.end,
						 stack.native.items, stack.native.count);
	}
	return result;
}

static bool has_code(const struct thread_walker *walker, const struct process_file *file)
{
	vec_for_each(mapping, &walker->mappings) {
		if (process_files_equal((const struct process_file *)mapping->file, file))
			return true;
	}
	return false;
}

const char *thread_walker_variable_at(struct thread_walker *walker, uint64_t address,
				      uint64_t *offset)
{
	struct process_file file;
	struct frame_name name;

	if (!process_file_of_data(walker->process, address, &walker->arena, &file) ||
	    !has_code(walker, &file))
		return NULL;
	symbolize(
		walker->catalog->symbolizer,
		user_frame(module_of(walker, &(struct unwind_mapping){ .file = (uintptr_t)&file }),
			   address - file.start + file.offset, false),
		&name);
	*offset = name.offset;
	return name.symbol;
}
