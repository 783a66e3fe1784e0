/* Go's runtime switches stacks in functions whose FDEs do not say so, and would misunwind. */
#include "unwind/builder.h"

/* Go keeps its frame pointer across a stack switch, so it leads back to the goroutine. */
static const struct unwind_rule back_to_goroutine = {
	.kind = RULE_CALL,
	.cfa = { 16, SLOT_FP },
	.caller = { { -8, SLOT_CFA, true },
		    { 0, SLOT_CFA },
		    { -16, SLOT_CFA, true },
		    { 0, SLOT_UNKNOWN } },
};

/* These leave the goroutine for good: it may be running elsewhere by now. */
static const struct unwind_rule outermost = { RULE_OUTERMOST };

/* The offsets of rip, rsp, rbp and rbx in a ucontext_t. */
static const struct unwind_rule interrupted = {
	.kind = RULE_SIGNAL,
	.cfa.slot = SLOT_SP,
	.caller = { { 168, SLOT_CFA, true },
		    { 160, SLOT_CFA, true },
		    { 120, SLOT_CFA, true },
		    { 128, SLOT_CFA, true } },
};

static const struct {
	const char *function;
	const struct unwind_rule *rule;
} corrections[] = {
	{ "runtime.systemstack", &back_to_goroutine },
	{ "runtime.asmcgocall", &back_to_goroutine },
	{ "runtime.nanotime1", &back_to_goroutine },
	{ "time.now", &back_to_goroutine },
	{ "runtime.mcall", &outermost },
	{ "runtime.morestack", &outermost },
	{ "runtime.mstart", &outermost },
	{ "runtime.rt0_go", &outermost },
	{ "runtime.sigreturn", &interrupted },
	{ "runtime.sigreturn__sigaction", &interrupted },
};

void unwind_builder_correct_go(struct unwind_builder *builder)
{
	if (builder->file->machine != EM_X86_64 ||
	    !elf_file_section(builder->file, ".go.buildinfo"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(corrections); i++) {
		/* Only .symtab gives assembly code this suffix. */
		AUTO_FREE char *suffixed = xasprintf("%s.abi0", corrections[i].function);

		if (!unwind_builder_replace(builder, suffixed, corrections[i].rule))
			unwind_builder_replace(builder, corrections[i].function,
					       corrections[i].rule);
	}
}
