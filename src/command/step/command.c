/* dowse step: a call, instruction by instruction. */
#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "base/duration.h"
#include "command/command.h"
#include "command/inspect/inspection.h"
#include "command/step/step.h"

static const char help[] =
	"usage: dowse step [FLAG...] [MODULE`]FUNCTION[+FROM[..+TO]] [-c COMMAND | -p PID]\n"
	"\n"
	"Records the next call of a function, and prints each instruction with the registers that\n"
	"it changed. The function is the process's if that has one of the name, and otherwise the\n"
	"kernel's.\n"
	"\n"
	"  -n COUNT         record so many calls (default: 1)\n"
	"  --regs           print all registers after each instruction\n"
	"  --over           do not go into callees; always so in the kernel, and with a range\n"
	"  --limit N        stop a call after N instructions (default: 100000)\n" INSPECTION_HELP;

enum {
	FLAG_REGS = FIRST_OWN_FLAG,
	FLAG_OVER,
	FLAG_LIMIT,
};

enum {
	DEFAULT_LIMIT = 100000,
	MAX_LIMIT = 10000000,
};

static struct error *parse_flags(struct inspection *inspection, struct step_settings *settings,
				 int argc, char **argv, bool *show_help)
{
	static const struct option words[] = {
		{ "regs", no_argument, NULL, FLAG_REGS },
		{ "over", no_argument, NULL, FLAG_OVER },
		{ "limit", required_argument, NULL, FLAG_LIMIT },
		INSPECTION_WORDS,
		{ 0 },
	};

	for (int flag;
	     (flag = getopt_long(argc, argv, ":hn:" INSPECTION_FLAGS, words, NULL)) != -1;) {
		if (flag == 'n')
			TRY(parse_count("-n", optarg, 1, INT32_MAX, &settings->count));
		else if (flag == FLAG_LIMIT)
			TRY(parse_count("--limit", optarg, 1, MAX_LIMIT, &settings->limit));
		else if (flag == FLAG_REGS)
			settings->all_registers = true;
		else if (flag == FLAG_OVER)
			settings->over = true;
		else if (flag == 'h')
			*show_help = true;
		else
			TRY(inspection_take_flag(inspection, flag, argv));
	}
	return NULL;
}

static struct error *choose_range(const struct inspection *inspection,
				  struct step_settings *settings)
{
	const struct location_spec *name = &inspection->name;
	const struct cfg *cfg = inspection->match.functions.items[0]->cfg;
	const struct code_piece *piece = inspection->match.node->piece;

	settings->over = true;
	TRY(cfg_find_offset(cfg, piece, name->offset, &settings->first));
	if (name->has_end && name->end != piece->size)
		return cfg_find_offset(cfg, piece, name->end, &settings->last);
	for (settings->last = settings->first;
	     settings->last < &vec_last(&cfg->nodes) && settings->last[1].piece == piece;)
		settings->last++;
	return NULL;
}

static struct error *choose_code(struct inspection *inspection, struct step_settings *settings)
{
	const struct function_match *match = &inspection->match;
	const struct symbol *symbol = match->functions.items[0]->symbol;

	settings->inspected = &inspection->inspected;
	settings->sources = &inspection->sources;
	settings->functions = &match->functions;
	settings->name = inspection->name.function ?: symbol->name;
	settings->scope = inspection_scope(inspection);
	settings->announces = !inspection->session.command;
	if (match->is_inlined)
		return error_new("%s exists only inlined; step through %s, which has a copy of it",
				 settings->name, symbol->name);
	if (symbol->kind == SYMBOL_IFUNC)
		return error_new(
			"%s only chooses among implementations; name the one that it picks",
			symbol->name);
	return inspection->name.has_offset ? choose_range(inspection, settings) : NULL;
}

static struct error *step_kernel(struct inspection *inspection,
				 const struct step_settings *settings, uint64_t *calls, int *status)
{
	struct session *session = &inspection->session;
	CLEANUP(kernel_stepper_free)
	struct kernel_stepper stepper = {
		.settings = settings,
		.probing.catalog = session->catalog,
	};

	TRY(kernel_stepper_prepare(&stepper));
	TRY(inspection_attach(inspection, &stepper.probing));
	stepper.tracer = session->tracer;
	TRY(session_run(session, &stepper.sink, status));
	kernel_stepper_finish(&stepper);
	*calls = stepper.finished;
	return NULL;
}

/* No engine runs here to time -d, so a signal ends the stepping, as the user's would. */
static struct error *step_target(const struct session *session,
				 const struct step_settings *settings, uint64_t *calls)
{
	uint64_t duration = session->options.duration;
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM };
	struct itimerspec time = { .it_value = { duration / SECOND, duration % SECOND } };
	sigset_t signal;
	timer_t timer;

	if (!duration)
		return step_process(settings, session->target, calls);
	if (timer_create(CLOCK_MONOTONIC, &event, &timer))
		return error_system(errno, "cannot time -d");
	sigemptyset(&signal);
	sigaddset(&signal, SIGTERM);
	sigprocmask(SIG_BLOCK, &signal, NULL);
	timer_settime(timer, 0, &time, NULL);

	struct error *error = step_process(settings, session->target, calls);

	timer_delete(timer);
	return error;
}

struct error *command_step(int argc, char **argv, int *status)
{
	CLEANUP(inspection_close) struct inspection inspection = { session_new() };
	struct step_settings settings = { .count = 1, .limit = DEFAULT_LIMIT };
	bool show_help = false;
	uint64_t calls = 0;

	TRY(parse_flags(&inspection, &settings, argc, argv, &show_help));
	if (show_help) {
		fputs(help, stdout);
		return NULL;
	}
	if (argc - optind != 1)
		return error_usage("name one function; see dowse step --help");
	TRY(inspection_find(&inspection, argv[optind]));
	TRY(choose_code(&inspection, &settings));
	settings.as_json = inspection.session.options.oformat == OUTPUT_JSON;
	if (settings.as_json)
		print_json_start("step");
	if (inspection.inspected.pid)
		TRY(step_target(&inspection.session, &settings, &calls));
	else
		TRY(step_kernel(&inspection, &settings, &calls, status));
	if (!calls)
		return error_new("no call of %s %s", settings.name,
				 settings.first ? "reached that range" : "was seen");
	return NULL;
}
