/* dowse doctor: what works on this machine, and what would mend the rest. */
#include <getopt.h>
#include <sys/utsname.h>

#include "base/json.h"
#include "command/command.h"
#include "engine/features.h"

static const char usage[] =
	"usage: dowse doctor [--json]\n"
	"\n"
	"Tries each kernel feature and privilege that Dowse uses, and attaches no probe.\n"
	"The exit status is 1 if one is missing that all tracing needs.\n";

static const char uncounted[] =
	"No kernel counts a profile or cpc sample that it skips because another\n"
	"program was running on that CPU.";

static const char *const support_names[] = {
	[SUPPORT_YES] = "yes",
	[SUPPORT_NO] = "no",
	[SUPPORT_UNKNOWN] = "unknown",
};

static void print_text(const struct utsname *system, const feature_list *features)
{
	printf("Dowse " DOWSE_VERSION " on Linux %s, %s\n\n", system->release, system->machine);
	vec_for_each(feature, features) {
		printf("%-8s %-18s %s\n", support_names[feature->support], feature->name,
		       feature->serves);
		if (feature->reason)
			printf("%27s why: %s\n", "", feature->reason);
		if (feature->support == SUPPORT_NO)
			printf("%27s remedy: %s\n", "", feature->remedy);
	}
	printf("\n%s\n", uncounted);
}

static void print_json(const feature_list *features)
{
	CLEANUP(text_free) struct text out = { 0 };
	struct json json = { &out };

	print_json_start("doctor");
	vec_for_each(feature, features) {
		json_open_line(&json, "check");
		json_string(&json, "name", feature->name);
		json_string(&json, "result", support_names[feature->support]);
		json_bool(&json, "essential", feature->essential);
		json_string(&json, "serves", feature->serves);
		json_string(&json, "reason", feature->reason);
		json_string(&json, "remedy",
			    feature->support == SUPPORT_NO ? feature->remedy : NULL);
		json_close(&json);
	}
	json_flush(&json, stdout);
}

struct error *command_doctor(int argc, char **argv, int *status)
{
	static const struct option words[] = { { "json", no_argument, NULL, 'j' },
					       { "help", no_argument, NULL, 'h' },
					       { 0 } };
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct utsname system = { 0 };
	bool as_json = false;

	for (int flag; (flag = getopt_long(argc, argv, ":h", words, NULL)) != -1;) {
		if (flag == 'h') {
			fputs(usage, stdout);
			return NULL;
		}
		if (flag != 'j')
			return flag_error(flag, argv);
		as_json = true;
	}
	if (optind < argc)
		return error_usage("doctor takes no argument; see dowse doctor --help");

	feature_list features = features_probe(&arena);

	uname(&system);
	if (as_json)
		print_json(&features);
	else
		print_text(&system, &features);
	vec_for_each(feature, &features)
		*status |= feature->essential && feature->support != SUPPORT_YES;
	return NULL;
}
