#include "types/dwarf/convert.h"

#include <errno.h>
#include <pthread.h>

#include "base/progress.h"
#include "base/thread.h"
#include "types/dwarf/translate.h"

/* Units that are translated together. */
struct job {
	struct unit_header **headers;
	size_t count;
	struct convert_worker *worker; /* in whose graph its roots are */
	struct error *error;
};

struct convert_worker {
	struct dwarf_conversion *conversion;
	struct dwarf_translator translator;
	pthread_t thread;
	struct omissions omitted;
	bool has_duplicate_names;
};

struct dwarf_conversion {
	const struct convert_options *options;
	struct dwarf_file *file;
	struct linked_symbols linked;
	VEC(struct unit_header *) headers;
	VEC(struct job) jobs;
	root_list *roots; /* by job */
	struct convert_worker *workers;
	size_t worker_count;
	size_t next_job; /* atomic */
	bool failed;     /* atomic */
};

const char *omission_name(enum omission kind, uint64_t count)
{
	static const char *const names[OMISSION_KINDS][2] = {
		[OMIT_UNIT] = { "unit in another language than C, C++ or Rust",
				"units in other languages than C, C++ or Rust" },
		[OMIT_TYPE] = { "type that BTF cannot express", "types that BTF cannot express" },
		[OMIT_MEMBER] = { "member that overlaps another or is past BTF's limits",
				  "members that overlap others or are past BTF's limits" },
		[OMIT_BASE] = { "virtual or undefined base class",
				"virtual or undefined base classes" },
		[OMIT_OPAQUE] = { "type that is kept only as bytes",
				  "types that are kept only as bytes" },
		[OMIT_UNTYPED_FUNCTION] = { "function that was built without types",
					    "functions that were built without types" },
		[OMIT_CLONE] = { "copy of a function that the compiler changed",
				 "copies of functions that the compiler changed" },
		[OMIT_DUPLICATE_NAME] = { "function that has another's name but not its type",
					  "functions that have another's name but not its type" },
		[OMIT_ALIAS] = { "variable that shares another's address",
				 "variables that share another's address" },
	};

	return names[kind][count != 1];
}

static void add_omissions(struct omissions *total, const struct omissions *part)
{
	for (int kind = 0; kind < OMISSION_KINDS; kind++)
		total->counts[kind] += part->counts[kind];
}

static void run_job(struct convert_worker *worker, size_t index)
{
	struct dwarf_conversion *conversion = worker->conversion;
	struct dwarf_translator *translator = &worker->translator;
	struct job *job = &conversion->jobs.items[index];
	root_list *roots = &conversion->roots[index];

	job->worker = worker;
	job->error = translate_units(translator, job->headers, job->count);
	if (job->error)
		__atomic_store_n(&conversion->failed, true, __ATOMIC_RELAXED);
	if (job->error || !translator->roots.count)
		*roots = (root_list){ 0 };
	else
		*roots = (root_list){ memcpy(xcalloc(translator->roots.count, sizeof(struct root)),
					     translator->roots.items,
					     translator->roots.count * sizeof(struct root)),
				      translator->roots.count, translator->roots.count };
	add_omissions(&worker->omitted, &translator->omitted);
	worker->has_duplicate_names |= translator->has_duplicate_names;
}

/* Jobs are taken in order, so the first faulty one is found with any number of threads. */
static void *work(void *argument)
{
	struct convert_worker *worker = argument;
	struct dwarf_conversion *conversion = worker->conversion;
	CLEANUP(progress_end)
	struct progress progress = progress_begin("converting DWARF units", conversion->jobs.count);

	while (!__atomic_load_n(&conversion->failed, __ATOMIC_RELAXED)) {
		size_t index = __atomic_fetch_add(&conversion->next_job, 1, __ATOMIC_RELAXED);

		if (index >= conversion->jobs.count)
			break;
		run_job(worker, index);
		if (worker == conversion->workers)
			progress_reach(&progress, index + 1);
	}
	return NULL;
}

/* A thread that cannot be started leaves its share to the others. */
static void run_workers(struct dwarf_conversion *conversion)
{
	size_t wanted =
		MIN(conversion->options->threads ?: processor_count(), conversion->jobs.count);

	conversion->workers = xcalloc(wanted + 1, sizeof(struct convert_worker));
	do {
		struct convert_worker *worker = &conversion->workers[conversion->worker_count];

		*worker = (struct convert_worker){ conversion,
						   { conversion->options, &conversion->linked } };
		if (conversion->worker_count && pthread_create(&worker->thread, NULL, work, worker))
			break;
	} while (++conversion->worker_count < wanted);
	work(conversion->workers);
	for (size_t i = 1; i < conversion->worker_count; i++)
		pthread_join(conversion->workers[i].thread, NULL);
}

/* Type units are translated as references lead to them. The rest make one last job. */
static void run_unreached(struct dwarf_conversion *conversion)
{
	AUTO_VEC VEC(struct unit_header *) unreached = { 0 };

	vec_for_each(header, &conversion->file->units) {
		if (header->kind == DW_UT_type && !header->reached &&
		    header == dwarf_file_unit_signed(conversion->file, header->signature))
			vec_push(&unreached, header);
	}
	vec_push(&conversion->jobs, { unreached.items, unreached.count });
	run_job(conversion->workers, conversion->jobs.count - 1);
}

static struct error *translate_all(struct dwarf_conversion *conversion)
{
	vec_for_each(header, &conversion->file->units) {
		if (header->kind != DW_UT_type && header->kind != DW_UT_partial)
			vec_push(&conversion->headers, header);
	}
	vec_for_each(header, &conversion->headers)
		vec_push(&conversion->jobs, { header, 1 });
	conversion->roots = xcalloc(conversion->jobs.count + 1, sizeof(root_list));
	run_workers(conversion);
	if (!conversion->failed)
		run_unreached(conversion);
	vec_for_each(job, &conversion->jobs) {
		if (job->error)
			return TAKE(job->error);
	}
	return NULL;
}

static void absorb_worker(struct dwarf_conversion *conversion, struct convert_worker *worker)
{
	struct type_graph *joined = &conversion->workers->translator.graph;
	AUTO_FREE uint32_t *numbers = graph_absorb(joined, &worker->translator.graph);

	translator_free(&worker->translator);
	for (size_t i = 0; i < conversion->jobs.count; i++) {
		if (conversion->jobs.items[i].worker != worker)
			continue;
		vec_for_each(root, &conversion->roots[i])
			*root = (struct root){ numbers[root->tag], numbers[root->id] };
	}
}

static void conversion_free(struct dwarf_conversion *conversion)
{
	for (size_t i = 0; i < conversion->jobs.count; i++) {
		error_free(conversion->jobs.items[i].error);
		vec_free(&conversion->roots[i]);
	}
	for (size_t i = 0; i < conversion->worker_count; i++)
		translator_free(&conversion->workers[i].translator);
	free(conversion->workers);
	free(conversion->roots);
	vec_free(&conversion->jobs);
	vec_free(&conversion->headers);
	pool_free(&conversion->linked.function_names);
	dwarf_file_close(conversion->file);
}

struct error *dwarf_convert(struct elf_file *elf, const struct convert_options *options,
			    struct btf **btf, struct omissions *omitted)
{
	CLEANUP(conversion_free) struct dwarf_conversion conversion = { options };
	struct btf_emission emission = { options, elf, omitted };
	bool has_duplicate_names = false;

	TRY(dwarf_file_open(elf, &conversion.file));
	if (options->functions || options->variables != VARIABLES_NONE)
		linked_init(&conversion.linked, elf);
	TRY(translate_all(&conversion));
	for (size_t i = 0; i < conversion.worker_count; i++) {
		add_omissions(omitted, &conversion.workers[i].omitted);
		has_duplicate_names |= conversion.workers[i].has_duplicate_names;
		if (i)
			absorb_worker(&conversion, &conversion.workers[i]);
	}

	struct type_graph *graph = &conversion.workers->translator.graph;

	TRY(error_wrap(graph_bind(graph, conversion.roots, conversion.jobs.count), "%s",
		       elf->path));
	TRY(graph_emit(graph, conversion.roots, conversion.jobs.count, &emission, btf));

	/* Serial numbers are per unit, so types that have them can be emitted twice. */
	if (has_duplicate_names && btf__dedup(*btf, NULL)) {
		btf__free(TAKE(*btf));
		return error_system(errno, "%s: cannot deduplicate the types", elf->path);
	}
	return NULL;
}
