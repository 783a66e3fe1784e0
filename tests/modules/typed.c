/* Has DWARF and no BTF. Writing N to its parameter `poke` measures a parcel of N grams. */
#include <linux/module.h>

struct parcel {
	char label[8];
	unsigned fragile : 1;
	int grams;
	struct task_struct *sender;
};

struct parcel typed_last = { "none", .grams = -1 };
short typed_depths[2] = { -7, 9 };

noinline int typed_measure(struct parcel *parcel, int scale);

noinline int typed_measure(struct parcel *parcel, int scale)
{
	return parcel->grams * scale + parcel->fragile;
}

static int poke(const char *text, __always_unused const struct kernel_param *parameter)
{
	struct parcel parcel = { "books", 1, 0, current };

	return kstrtoint(text, 10, &parcel.grams) ?: min(typed_measure(&parcel, 2), 0);
}

module_param_call(poke, poke, NULL, NULL, 0200);
MODULE_DESCRIPTION("Types for Dowse's tests");
MODULE_LICENSE("Dual MIT/GPL");
