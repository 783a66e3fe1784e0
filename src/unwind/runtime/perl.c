/* Recognises Perl 5.36 to 5.44, and reads its names. perl_walk.h steps its frames. */
#include "unwind/runtime/runtime.h"

enum {
	OLDEST_VERSION = 36,
	NEWEST_VERSION = 44,
	NAME_IS_UTF8 = 1,
};

/* From Perl's headers, for a build with threads. */
static const struct perl_layout interpreter_layout = { .op = 8,
						       .statement = 208,
						       .stack_info = 224 };

/* Only glibc is known to keep a thread's keys where perl_walk.h looks. It versions its symbols. */
static bool uses_glibc(const struct elf_file *file)
{
	return elf_file_section_of_type(file, SHT_GNU_verneed);
}

static bool recognize(struct elf_file *file, struct runtime_instance *instance)
{
	struct perl_layout *layout = &instance->description.perl;

	if (!runtime_symbol(file, "Perl_runops_standard"))
		return false;

	uint64_t version = runtime_variable(file, runtime_symbol(file, "PL_version"), 1);

	*layout = (struct perl_layout){ .op = runtime_symbol(file, "PL_op"),
					.statement = runtime_symbol(file, "PL_curcop"),
					.stack_info = runtime_symbol(file, "PL_curstackinfo") };
	if (!layout->statement) {
		*layout = interpreter_layout;
		layout->first_interpreter = runtime_symbol(file, "PL_curinterp");
		layout->thread_key = uses_glibc(file) ? runtime_symbol(file, "PL_thr_key") : 0;
	}
	instance->description.kind = RUNTIME_PERL;
	instance->placement = PLACE_BY_CALLS;
	instance->interpreter = "Perl_runops_standard";
	instance->nests_interpreter = true;
	if (version < OLDEST_VERSION || version > NEWEST_VERSION || version % 2)
		instance->shortfall = "Dowse knows only the stable versions from 5.36 to 5.44";
	else if (runtime_symbol(file, "Perl_pad_sv"))
		instance->shortfall = "it is a debugging build";
	else
		instance->shortfall = runtime_require_x86_64(file);
	return true;
}

static const char *read_name(const struct sent_code *sent, enum perl_object which)
{
	struct reader name = sent->objects[which];
	struct reader characters = reader_slice(&name, reader_left(&name) - 2);
	bool is_utf8 = reader_unsigned(&name, 2) >> 8 & NAME_IS_UTF8;

	return sent_text(sent, characters, is_utf8 ? "UTF-8" : "ISO-8859-1");
}

static const char *function_name(const struct sent_code *sent)
{
	const char *package = read_name(sent, PERL_PACKAGE), *name = read_name(sent, PERL_NAME);

	if (sent->message->kind != PERL_SUB)
		return sent->message->kind == PERL_EVAL ? "(eval)" : "(main)";
	return package && name ? arena_printf(sent->arena, "%s::%s", package, name) : name;
}

static const void *read_code(const struct sent_code *sent)
{
	struct reader path = sent->objects[PERL_PATH];

	return ARENA_NEW(sent->arena, struct script_place, function_name(sent),
			 arena_strdup(sent->arena, reader_string(&path)), sent->message->number);
}

static void name_frame(const void *code, UNUSED int64_t position, script_place_list *places)
{
	vec_push(places, *(const struct script_place *)code);
}

const struct runtime perl_runtime = { "perl", recognize, read_code, name_frame };
