#include "probe/provider/syscall_types.h"

#include "probe/tracefs.h"

/* C's own types, which BTF spells in its compiler's way or not at all. */
static const struct {
	const char *name;
	uint8_t size;
	bool is_signed;
} integers[] = {
	{ "char", 1, true },   { "unsigned char", 1 }, { "int", 4, true },     { "unsigned", 4 },
	{ "unsigned int", 4 }, { "long", 8, true },    { "unsigned long", 8 },
};

/* NULL for void, and for a type that the kernel's BTF lacks. */
static const struct type *base_type(struct catalog *catalog, const char *name)
{
	const struct type *type = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(integers); i++) {
		if (!strcmp(integers[i].name, name))
			return type_integer(integers[i].size, integers[i].is_signed);
	}
	if (strcmp(name, "void"))
		error_free(type_find_kernel(catalog->types, "vmlinux", name, &type));
	return type;
}

static const struct type *user_pointer(struct catalog *catalog, const struct type *target)
{
	return type_pointer(catalog->types, target ?: type_void(), SPACE_USER, sizeof(void *));
}

/* Takes a declaration without its name, such as "const char *const *", and overwrites it. */
static const struct type *parse_type(struct catalog *catalog, char *spelling)
{
	CLEANUP(text_free) struct text base = { 0 };
	size_t stars = 0;

	for (const char *at = spelling; *at; at++)
		stars += *at == '*';
	for (const char *word; (word = strtok_r(spelling, " *", &spelling));) {
		if (strcmp(word, "const"))
			text_printf(&base, "%s%s", base.length ? " " : "", word);
	}

	const struct type *type = base_type(catalog, text_string(&base));

	if (type && type->kind == TYPE_POINTER)
		type = user_pointer(catalog, type->target);
	while (stars--)
		type = user_pointer(catalog, type);
	return type ?: type_integer(sizeof(long), true);
}

/* Each parameter has a line such as "field:const char * filename;	offset:24; ...". */
bool syscall_parameter_types(struct catalog *catalog, const char *name, type_list *types,
			     const char *names[SYSCALL_ARGUMENTS])
{
	static const char field[] = "\tfield:";
	AUTO_FREE char *path = xasprintf("events/syscalls/sys_enter_%s/format", name);
	CLEANUP(text_free) struct text format = { 0 };

	error_free(tracefs_read(catalog, path, &format));

	char *rest = strstr(text_string(&format), "__syscall_nr;");

	if (!rest)
		return false;
	while (types->count < SYSCALL_ARGUMENTS && (rest = strstr(rest, field))) {
		rest += strlen(field);

		char *declaration = strsep(&rest, ";"), *last_space = strrchr(declaration, ' ');

		/* Newer kernels add copies of what the parameters point at. */
		if (!rest || !last_space || strstr(declaration, "__data_loc"))
			break;
		*last_space = '\0';
		names[types->count] = arena_strdup(&catalog->arena, last_space + 1);
		vec_push_in(&catalog->arena, types, parse_type(catalog, declaration));
	}
	return true;
}
