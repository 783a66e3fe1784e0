#include "elf/kallsyms.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "unit.h"

static const char listing[] = "0000000000001000 A cpu_debug_store\n"
			      "ffffffff81000000 T startup\n"
			      "ffffffff81000000 T _stext\n"
			      "ffffffff81000100 t twin\n"
			      "ffffffff810001f0 T __pfx_twin\n"
			      "ffffffff81000200 T twin\n"
			      "ffffffff81000300 T _etext\n"
			      "ffffffff82000000 T jiffies\n"
			      "ffffffff82000000 T _sdata\n"
			      "ffffffff82100000 T _edata\n"
			      "ffffffffc0002000 t twin\t[xfs]\n"
			      "ffffffffc0001000 T xfs_first\t[xfs]\n";

static struct kallsyms *over(const char *contents, int *fd)
{
	char path[32];

	*fd = memfd_create("kallsyms", 0);
	assert_int_equal(file_write_all(*fd, contents, strlen(contents)), 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", *fd);
	return kallsyms_create(path);
}

static const char *name_at(struct kallsyms *kallsyms, uint64_t address)
{
	const struct kernel_symbol *symbol = kallsyms_at(kallsyms, address);

	return symbol ? symbol->name : "none";
}

static uint64_t address_of(struct kallsyms *kallsyms, const char *module, const char *name)
{
	const struct kernel_symbol *symbol;

	assert_ok(kallsyms_find(kallsyms, module, name, &symbol));
	return symbol ? symbol->address : 0;
}

TEST(a_variable_in_an_executable_section_is_no_function)
{
	AUTO_CLOSE int fd = -1;
	struct kallsyms *kallsyms = over(listing, &fd);
	const struct kernel_symbol *symbol;

	assert_ok(kallsyms_find(kallsyms, NULL, "jiffies", &symbol));
	assert_false(symbol->is_function);
	assert_ok(kallsyms_find(kallsyms, NULL, "startup", &symbol));
	assert_true(symbol->is_function);
	kallsyms_destroy(kallsyms);
}

TEST(names_addresses)
{
	AUTO_CLOSE int fd = -1;
	CLEANUP(kallsyms_destroy_at) struct kallsyms *kallsyms = over(listing, &fd);

	assert_string_equal(name_at(kallsyms, 0xffffffff810000ff), "startup");
	assert_string_equal(name_at(kallsyms, 0xffffffff810001f8), "twin");
	assert_string_equal(name_at(kallsyms, 0xffffffffc0001010), "xfs_first");
	assert_string_equal(kallsyms_at(kallsyms, 0xffffffffc0002010)->module, "xfs");
	assert_string_equal(name_at(kallsyms, 0x1008), "none");
	assert_string_equal(name_at(kallsyms, 0xffff888000000000), "none");
	assert_string_equal(name_at(kallsyms, 0xffffffff81000310), "none");
	assert_string_equal(name_at(kallsyms, 0xffffffffc0100000), "none");
}

TEST(finds_names)
{
	AUTO_CLOSE int fd = -1;
	CLEANUP(kallsyms_destroy_at) struct kallsyms *kallsyms = over(listing, &fd);

	assert_int_equal(address_of(kallsyms, NULL, "twin"), 0xffffffff81000200);
	assert_int_equal(address_of(kallsyms, "xfs", "twin"), 0xffffffffc0002000);
	assert_int_equal(address_of(kallsyms, "vmlinux", "jiffies"), 0xffffffff82000000);
	assert_int_equal(address_of(kallsyms, "xfs", "jiffies"), 0);
}

TEST(sees_a_new_module_and_keeps_old_symbols)
{
	static const char added[] = "ffffffffc0200000 T late\t[nfs]\n";
	AUTO_CLOSE int fd = -1;
	CLEANUP(kallsyms_destroy_at) struct kallsyms *kallsyms = over(listing, &fd);
	const struct kernel_symbol *old = kallsyms_at(kallsyms, 0xffffffff82000000);

	assert_int_equal(file_write_all(fd, added, strlen(added)), 0);
	kallsyms_refresh(kallsyms);
	assert_string_equal(name_at(kallsyms, 0xffffffffc0200004), "late");
	assert_string_equal(old->name, "jiffies");
}

TEST(says_when_addresses_are_hidden)
{
	AUTO_CLOSE int fd = -1;
	CLEANUP(kallsyms_destroy_at) struct kallsyms *kallsyms = over("0000 T startup\n", &fd);
	struct kernel_symbols symbols;
	struct error *error = kallsyms_all(kallsyms, &symbols);

	assert_true(error && strstr(error->message, "kptr_restrict"));
	error_free(error);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_variable_in_an_executable_section_is_no_function),
		cmocka_unit_test(names_addresses),
		cmocka_unit_test(finds_names),
		cmocka_unit_test(sees_a_new_module_and_keeps_old_symbols),
		cmocka_unit_test(says_when_addresses_are_hidden),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
