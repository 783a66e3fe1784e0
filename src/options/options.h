/* The settings of one run, as -x, `#pragma D option` and setopt() name them. */
#pragma once

#include "abi/branch_history.h"
#include "base/error.h"
#include "base/vec.h"

enum buffer_policy {
	BUFFER_SWITCH,
	BUFFER_FILL,
	BUFFER_RING,
};

enum buffer_resizing {
	RESIZE_AUTO,
	RESIZE_MANUAL,
};

enum output_format {
	OUTPUT_TEXT,
	OUTPUT_JSON,
	OUTPUT_FOLDED, /* this and the rest hold only the aggregations that have stacks */
	OUTPUT_FLAME_GRAPH,
	OUTPUT_PPROF,
};

/* Who spares a uprobe's instruction its single step: see probe/attach/emulation.h. */
enum emulation {
	EMULATION_ALL,
	EMULATION_KERNEL, /* and `entry` may move to an instruction that it emulates */
	EMULATION_IN_PLACE,
};

enum branch_filter {
	BRANCHES_CALLS,
	BRANCHES_ALL,
};

typedef VEC(const char *) string_list;

struct options {
	/* Sizes in bytes. For the first three, 0 lets Dowse choose. */
	uint64_t bufsize; /* per CPU */
	uint64_t aggsize; /* per CPU */
	uint64_t dynvarsize;
	uint64_t strsize; /* the longest string, not counting its NUL */
	uint64_t scratchsize;
	uint64_t specsize;
	uint64_t unwindsize;    /* for the tables that unwind user stacks; 0 lets Dowse choose */
	uint64_t unwindbufsize; /* for new stacks on their way out of the kernel; the same */
	uint64_t nspec;
	uint64_t stackframes;
	uint64_t ustackframes;
	uint64_t jstackframes; /* 0 for ustackframes */
	uint64_t maxframes;    /* caps those above, and the argument of stack() and ustack() */
	uint64_t looplimit;    /* the most turns that one loop may take */
	uint64_t instlimit;    /* the most instructions that kinst, why or step may probe */
	enum buffer_policy bufpolicy;
	enum buffer_resizing bufresize;
	int64_t cpu; /* the only CPU to trace on, or -1 */

	/* Periods in nanoseconds. */
	uint64_t switchrate;
	uint64_t statusrate; /* how often to look for drops and exit(); 0 sees exit() at once */

	uint64_t metricsrate;
	uint64_t holdtime; /* the longest that a thread waits for probes in new code */

	/* These are no options of -x, so that no script can replace a file or open a port. */
	const char *metrics, *listen;
	uint64_t overhead; /* the most that probes may take, in percent of all CPUs; or 0 */

	/* Nor are these: see session/scope.h. */
	const struct cgroup *scope; /* NULL if every process counts */
	uint64_t duration;          /* in nanoseconds, or 0 */
	bool script_tests_scope;    /* so no clause is held back */

	bool drains; /* a command has the aggregations moved out of the kernel each `metricsrate` */
	bool destructive;
	enum emulation emulation;
	string_list text_commands; /* programs that system() may give any string */
	bool follow;               /* a process's probes cover its descendants */
	bool zdefs;
	bool argref;
	bool defaultargs;
	bool errtags;
	bool droptags;
	bool empty;   /* a script may have no clauses */
	bool pspec;   /* `name*` starts a clause, never a declaration */
	bool verbose; /* show the BPF */

	/* What branches() records. */
	enum branch_source branchsource;
	enum branch_filter branchfilter;
	uint64_t branchdepth;
	string_list branchin;     /* MODULE:GLOB */
	bool branchkernel;        /* even if there is a target */
	bool branches_to_console; /* for `dowse crash`, which sees to the kernel's settings */

	bool cpp;
	const char *cpppath;
	string_list cpp_arguments; /* -DNAME=1, -UNAME, -IFOLDER and the like, in the order given */
	string_list objects;       /* files with debug information */
	string_list libdirs;
	string_list btf_files; /* types for a kernel or module, as BTF or DWARF */
	bool nolibs;

	/* How output looks. */
	enum output_format oformat;
	bool quiet;
	bool quietresize;
	bool flowindent;
	bool fieldnames; /* JSON names the values of printf() and the keys of aggregations */
	bool times;      /* each line that a clause prints starts with the time of day */
	bool wide;       /* a ready tool shows all its columns */
	bool rawbytes;
	bool noresolve;
	bool srclines;        /* user stacks show source lines and inlined functions */
	bool hideinterpreter; /* jstack() leaves out the native frames of the runtime */
	bool aggpercpu;
	bool aggnonzero; /* a key whose values are all 0 is not printed */
	bool aggsortkey;
	bool aggsortrev;
	uint64_t aggsortkeypos;
	uint64_t aggsortpos;
	uint64_t stackindent;
	uint64_t printsize; /* how many bytes of a value print() shows */

	struct arena arena; /* holds the strings and lists */
};

struct options options_default(void);
void options_free(struct options *options);

/* `value` is NULL where none was given. */
MUST_USE struct error *options_set(struct options *options, const char *name, const char *value);

/* The same for setopt(), which may change only what is not compiled into the probes. */
MUST_USE struct error *options_set_while_tracing(struct options *options, const char *name,
						 const char *value);

/* Whether the aggregations are read while the script runs, and not only when it asks. */
static inline bool options_want_totals(const struct options *options)
{
	return options->metrics || options->listen || options->drains;
}

/* Takes a number with a unit, such as 100ms. */
bool parse_duration(const char *text, uint64_t *nanoseconds);
