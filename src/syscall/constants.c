#include "syscall/constants.h"

#include "base/text.h"

static const struct named_constant *find_set(const char *name, size_t length)
{
	const struct constant_set *const lists[] = { kernel_constants, libc_constants };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct constant_set *set = lists[i]; set->name; set++) {
			if (*set->name == *name && !strncmp(set->name, name, length) &&
			    !set->name[length])
				return set->constants;
		}
	}
	abort();
}

static const char *name_in(const struct named_constant *set, unsigned value)
{
	while (set->name && set->value != value)
		set++;
	return set->name;
}

const char *constant_name(const char *set, unsigned value)
{
	return name_in(find_set(set, strlen(set)), value);
}

static void put_part(struct text *out, size_t start, const char *name)
{
	text_puts(out, out->length > start ? "|" : "");
	text_puts(out, name);
}

/* The largest is chosen first, since O_SYNC has the bit of O_DSYNC too. Returns the unnamed bits.
 */
static unsigned put_flags(struct text *out, size_t start, const struct named_constant *set,
			  unsigned value)
{
	const struct named_constant *largest = NULL;

	for (const struct named_constant *flag = set; flag->name; flag++) {
		if (flag->value && !(flag->value & ~value) &&
		    (!largest || flag->value > largest->value))
			largest = flag;
	}
	if (!largest)
		return value;
	value = put_flags(out, start, set, value & ~largest->value);
	put_part(out, start, largest->name);
	return value;
}

static unsigned bits_of_choices(const struct named_constant *set)
{
	unsigned mask = 0;

	for (; set->name; set++) {
		while (set->value & ~mask)
			mask = mask << 1 | 1;
	}
	return mask;
}

void constant_print(struct text *out, const char *sets, unsigned value)
{
	size_t start = out->length, length = strcspn(sets, "|");
	const struct named_constant *flags =
		sets[length] ? find_set(sets + length + 1, strlen(sets + length + 1)) : NULL;

	if (length) {
		const struct named_constant *choices = find_set(sets, length);
		unsigned choice = flags ? value & bits_of_choices(choices) : value;

		if (name_in(choices, choice)) {
			text_puts(out, name_in(choices, choice));
			value -= choice;
		}
	}
	if (flags)
		value = put_flags(out, start, flags, value);
	if (!value && out->length == start)
		text_puts(out, (flags ? name_in(flags, 0) : NULL) ?: "0");
	else if (value && !flags && value < 1000)
		text_printf(out, "%u", value);
	else if (value)
		text_printf(out, "%s0x%x", out->length > start ? "|" : "", value);
}
