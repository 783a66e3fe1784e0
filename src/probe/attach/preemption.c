#include "probe/attach/preemption.h"

#include <bpf/btf.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "probe/kernel.h"

/*
 * The mode is a boot option that only debugfs shows, and not under lockdown. So it is tried: one
 * system call adds to an eventfd twice, while a real-time thread on the same CPU waits to read it.
 * Only if the kernel preempts can the reader come between the two.
 */
struct race {
	int counter;
	bool reader_is_ready;
	eventfd_t seen;
};

enum {
	ADDITIONS = 2
};

static void *read_counter(void *argument)
{
	struct race *race = argument;

	__atomic_store_n(&race->reader_is_ready, true, __ATOMIC_RELEASE);
	eventfd_read(race->counter, &race->seen);
	return NULL;
}

static void *add_to_counter(void *argument)
{
	struct race *race = argument;
	eventfd_t one = 1;
	struct iovec additions[ADDITIONS] = { { &one, sizeof(one) }, { &one, sizeof(one) } };

	while (!__atomic_load_n(&race->reader_is_ready, __ATOMIC_ACQUIRE))
		sched_yield();
	if (writev(race->counter, additions, ADDITIONS) < 0)
		eventfd_write(race->counter, one);
	return NULL;
}

static bool start_on_cpu(pthread_t *thread, int cpu, int policy, void *(*run)(void *),
			 struct race *race)
{
	struct sched_param parameters = { sched_get_priority_min(policy) };
	pthread_attr_t attributes;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attributes, policy);
	pthread_attr_setschedparam(&attributes, &parameters);

	bool started = !pthread_create(thread, &attributes, run, race);

	pthread_attr_destroy(&attributes);
	return started;
}

static bool reader_preempts_writer(void)
{
	AUTO_CLOSE int counter = eventfd(0, EFD_CLOEXEC);
	struct race race = { counter };
	int cpu = sched_getcpu();
	pthread_t reader, writer;

	if (counter < 0 || !start_on_cpu(&reader, cpu, SCHED_FIFO, read_counter, &race))
		return true;
	if (start_on_cpu(&writer, cpu, SCHED_OTHER, add_to_counter, &race))
		pthread_join(writer, NULL);
	else
		eventfd_write(counter, 1);
	pthread_join(reader, NULL);
	return race.seen != ADDITIONS;
}

static bool version_says(const char *word)
{
	struct utsname system;

	return !uname(&system) && strstr(system.version, word);
}

bool kernel_is_preempt_rt(void)
{
	return version_says("PREEMPT_RT");
}

bool kernel_preempts(struct catalog *catalog)
{
	struct catalog_state *state = catalog_state(catalog, kernel_preempts);

	if (!state->value) {
		bool preempts = version_says("PREEMPT") && reader_preempts_writer();

		state->value = arena_copy(&catalog->arena, &preempts, sizeof(preempts));
	}
	return *(bool *)state->value;
}

/*
 * Linux 7.0 replaced the preempt_disable() around a tracepoint's callbacks by SRCU. Until 6.13,
 * which brought struct tracepoint_ext, an SRCU domain of that name served the idle loop only.
 */
bool raw_tracepoints_are_preemptible(struct catalog *catalog)
{
	return kernel_preempts(catalog) &&
	       kernel_btf_has(catalog, BTF_KIND_STRUCT, "tracepoint_ext") &&
	       kernel_btf_has(catalog, BTF_KIND_VAR, "tracepoint_srcu_srcu_data");
}

/*
 * Older kernels refuse all access on a CPU where a thread was preempted with bpf_task_storage_busy
 * set. PREEMPT_RT allocates none while preemption is off, as it is in a trace event.
 */
bool task_storage_is_exact(struct catalog *catalog)
{
	return !kernel_preempts(catalog) ||
	       !(kernel_is_preempt_rt() ||
		 kernel_btf_has(catalog, BTF_KIND_VAR, "bpf_task_storage_busy"));
}
