/* Hardware branch records, constructed as the kernel's snapshot gives them. */
#include "output/branch_history.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>

#include "abi/branch.h"
#include "base/file.h"
#include "unit.h"

#define AT(offset) (UINT64_C(0xffffffff81000000) + (offset))

enum {
	CALLER = 0x100,
	VICTIM = 0x200,
	HELPER = 0x300,
	ENTRY = 0x400,
	ERROR_ENTRY = 0x500,
	HANDLER = 0x600,
	TRACER = 0x700,
};

static const char listing[] = "ffffffff81000000 T _stext\n"
			      "ffffffff81000100 T caller\n"
			      "ffffffff81000200 T victim\n"
			      "ffffffff81000300 T helper\n"
			      "ffffffff81000400 T asm_exc_page_fault\n"
			      "ffffffff81000500 t error_entry\n"
			      "ffffffff81000600 T exc_page_fault\n"
			      "ffffffff81000700 T bpf_trace_run3\n"
			      "ffffffff81000800 T _etext\n";

#define RECORD(source, target, kind)                                                      \
	{                                                                                 \
		.from = (source), .to = (target), .type = PERF_BR_##kind, .predicted = 1, \
		.cycles = 77                                                              \
	}

/* What a page fault adds, newest first. */
#define HANDLING                                                                                \
	RECORD(AT(HANDLER + 9), AT(TRACER), CALL), RECORD(AT(ENTRY + 0x20), AT(HANDLER), CALL), \
		RECORD(AT(ERROR_ENTRY + 0x30), AT(ENTRY + 0x10), RET),                          \
		RECORD(AT(ENTRY + 0xb), AT(ERROR_ENTRY), CALL)

#define AT_FAULT(pc)                                                  \
	(struct branch_history)                                       \
	{                                                             \
		.in_kernel = true, .at_fault = true, .fault_pc = (pc) \
	}

#define assert_reads(head, expected, ...)                                               \
	do {                                                                            \
		const struct perf_branch_entry records[] = { __VA_ARGS__ };             \
		AUTO_FREE char *text = describe(&(head), records, ARRAY_SIZE(records)); \
		assert_string_equal(text, expected);                                    \
	} while (0)

/* The kernel's buffer, and what it knows of that. */
struct cpu_buffer {
	struct perf_branch_entry slots[8];
	uint64_t count;
	uint32_t users, pebs_users;
};

static char *describe(const struct branch_history *head, const struct perf_branch_entry *records,
		      size_t count)
{
	AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	AUTO_FREE struct branch_history *history = xcalloc(1, HISTORY_SIZE(count));
	CLEANUP(kallsyms_destroy_at) struct kallsyms *symbols = kallsyms_create(path);
	struct text text = { 0 };

	assert_int_equal(file_write_all(fd, listing, strlen(listing)), 0);
	*history = *head;
	history->source = BRANCHES_FROM_HARDWARE;
	history->count = history->depth = count;
	for (size_t i = 0; i < count; i++) {
		memcpy(&history->entries[i].branch, &records[i], sizeof(*records));
		history->entries[i].reaches_code = true;
	}
	history_describe(history, &(struct symbolizer){ symbols }, &text);
	return text_take(&text);
}

TEST(trims_the_handler_and_flags_the_return)
{
	assert_reads(AT_FAULT(0),
		     "   1  return  from vmlinux`victim+0x3c to 0x0\n"
		     "      ^ did not go back to its caller, vmlinux`caller+0x10\n"
		     "   2  return  from vmlinux`helper+0x4 to vmlinux`victim+0xd\n"
		     "   3  call    from vmlinux`victim+0x8 to vmlinux`helper\n"
		     "   4  call    from vmlinux`caller+0x10 to vmlinux`victim\n",
		     HANDLING, RECORD(AT(VICTIM + 0x3c), 0, RET),
		     RECORD(AT(HELPER + 4), AT(VICTIM + 0xd), RET),
		     RECORD(AT(VICTIM + 8), AT(HELPER), IND_CALL),
		     RECORD(AT(CALLER + 0x10), AT(VICTIM), CALL), { 0 }, { 0 });
}

TEST(an_exception_from_address_zero_is_not_the_end)
{
	assert_reads(AT_FAULT(0),
		     "   1  branch  from vmlinux`victim+0x3c to 0x0\n"
		     "      ^ there is no code there\n",
		     HANDLING, RECORD(0, AT(ENTRY), UNKNOWN), RECORD(AT(VICTIM + 0x3c), 0, UNKNOWN),
		     { 0 });
}

TEST(trims_the_exception_whether_it_is_recorded_or_not)
{
	const char *expected = "   1  jump    from vmlinux`victim+0x2 to vmlinux`victim+0x10\n";

	assert_reads(AT_FAULT(AT(VICTIM + 0x14)), expected, HANDLING,
		     RECORD(AT(VICTIM + 0x14), AT(ENTRY), IRQ),
		     RECORD(AT(VICTIM + 2), AT(VICTIM + 0x10), COND));
	assert_reads(AT_FAULT(AT(VICTIM + 0x14)), expected, HANDLING,
		     RECORD(AT(VICTIM + 2), AT(VICTIM + 0x10), COND));
}

TEST(says_what_is_missing)
{
	assert_reads(AT_FAULT(AT(VICTIM)),
		     "[no records are left: the kernel's own branches have overwritten them all]\n",
		     HANDLING);
	assert_reads(AT_FAULT(AT(VICTIM)),
		     "[no records are left: the kernel's own branches have overwritten them all]\n",
		     RECORD(AT(HANDLER + 9), AT(HELPER), CALL));
	assert_reads(AT_FAULT(AT(VICTIM)),
		     "[the processor gave no records: another user of perf may have taken them]\n",
		     { 0 });
	assert_reads(
		AT_FAULT(0),
		"[no records are left: the kernel reads none beyond a fault at 0x0, or its own "
		"branches have overwritten them all]\n",
		HANDLING);
	assert_reads(AT_FAULT(0),
		     "[the branch to 0x0 is missing: the kernel discards it on this processor, but "
		     "the software recorder keeps it]\n"
		     "   1  call    from vmlinux`caller+0x10 to vmlinux`victim\n",
		     HANDLING, RECORD(AT(CALLER + 0x10), AT(VICTIM), CALL));
}

TEST(trims_the_tracer_at_other_probes)
{
	assert_reads((struct branch_history){ .in_kernel = true },
		     "   1  call    from vmlinux`caller+0x10 to vmlinux`victim\n",
		     RECORD(AT(TRACER + 9), AT(HELPER), CALL),
		     RECORD(AT(VICTIM + 4), AT(TRACER), CALL),
		     RECORD(AT(CALLER + 0x10), AT(VICTIM), CALL));
}

/* A retpoline calls into itself and returns elsewhere; after longjmp() a return skips a call. */
TEST(honest_returns_are_not_flagged)
{
	assert_reads((struct branch_history){ .in_kernel = true },
		     "   1  return  from vmlinux`victim+0x30 to vmlinux`caller+0x15\n"
		     "   2  return  from vmlinux`helper+0xc to vmlinux`victim+0x20\n"
		     "   3  call    from vmlinux`helper to vmlinux`helper+0x8\n"
		     "   4  call    from vmlinux`victim+0x4 to vmlinux`helper\n"
		     "   5  call    from vmlinux`caller+0x10 to vmlinux`victim\n",
		     RECORD(AT(VICTIM + 0x30), AT(CALLER + 0x15), RET),
		     RECORD(AT(HELPER + 0xc), AT(VICTIM + 0x20), RET),
		     RECORD(AT(HELPER), AT(HELPER + 8), CALL),
		     RECORD(AT(VICTIM + 4), AT(HELPER), CALL),
		     RECORD(AT(CALLER + 0x10), AT(VICTIM), CALL));
}

TEST(a_process_sees_neither_the_kernel_nor_wrong_guesses)
{
	assert_reads((struct branch_history){ .in_kernel = false },
		     "   1  jump    from 0x1010 to 0x1000\n"
		     "   2  jump    from 0x1010 to 0x1000\n",
		     RECORD(0x1010, 0x1000, COND), RECORD(AT(ENTRY), 0x1004, ERET),
		     { .from = 0x1020, .to = 0x3000, .spec = PERF_BR_SPEC_WRONG_PATH },
		     RECORD(0x1010, 0x1000, COND));
}

static void assert_snapshot_reads(const struct cpu_buffer *buffer, const char *expected)
{
	size_t valid = valid_hardware_records(sizeof(buffer->slots), buffer->count, buffer->users,
					      buffer->pebs_users);
	AUTO_FREE char *text = describe(&(struct branch_history){ 0 }, buffer->slots, valid);

	assert_string_equal(text, expected);
}

TEST(slots_left_by_another_process_are_not_shown)
{
	const struct cpu_buffer buffer = {
		{ RECORD(0x2000, 0x1000, CALL), RECORD(0x7010, 0x7105, RET),
		  RECORD(0x7100, 0x7000, CALL) },
		.count = 1,
		.users = 1,
	};

	assert_snapshot_reads(&buffer, "   1  call    from 0x2000 to 0x1000\n");
}

/* It moves records up over those that it discards, so the oldest stays behind, or loses `from`. */
TEST(what_the_filter_leaves_behind_is_not_shown)
{
	const struct cpu_buffer buffer = {
		{ RECORD(0x1010, 0x1000, COND), RECORD(0x1010, 0x1000, COND),
		  RECORD(0, 0x1004, ERET), RECORD(0, 0x1004, ERET) },
		.count = 2,
		.users = 1,
	};

	assert_snapshot_reads(&buffer, "   1  jump    from 0x1010 to 0x1000\n"
				       "   2  jump    from 0x1010 to 0x1000\n");
}

TEST(a_buffer_that_was_not_read_is_not_shown)
{
	const char *none =
		"[the processor gave no records: another user of perf may have taken them]\n";
	struct cpu_buffer buffer = { { RECORD(0x7100, 0x7000, CALL) }, .count = 1 };

	assert_snapshot_reads(&buffer, none);
	buffer.users = buffer.pebs_users = 1;
	assert_snapshot_reads(&buffer, none);
	assert_int_equal(valid_hardware_records(-ENOENT, 1, 1, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(trims_the_handler_and_flags_the_return),
		cmocka_unit_test(an_exception_from_address_zero_is_not_the_end),
		cmocka_unit_test(trims_the_exception_whether_it_is_recorded_or_not),
		cmocka_unit_test(says_what_is_missing),
		cmocka_unit_test(trims_the_tracer_at_other_probes),
		cmocka_unit_test(honest_returns_are_not_flagged),
		cmocka_unit_test(a_process_sees_neither_the_kernel_nor_wrong_guesses),
		cmocka_unit_test(slots_left_by_another_process_are_not_shown),
		cmocka_unit_test(what_the_filter_leaves_behind_is_not_shown),
		cmocka_unit_test(a_buffer_that_was_not_read_is_not_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
