#include "elf/kallsyms.h"

#include <ctype.h>
#include <time.h>

#include "base/file.h"
#include "base/map.h"

enum {
	MAX_FILE_SIZE = 1 << 30,

	/* The file has no sizes. A symbol reaches to the next, but no further than this. */
	MAX_SYMBOL_SIZE = 1 << 20,
	MAX_LAST_SYMBOL_SIZE = 16 << 10, /* of the last one in its module */
};

/* One reading of the file. Its symbols' names point into its text. */
struct snapshot {
	struct text text;
	VEC(struct kernel_symbol) symbols;
};

struct kallsyms {
	char *path;
	VEC(struct snapshot) snapshots;
	time_t last_read;
	bool is_current;
	bool has_complained;

	struct map learned; /* symbols, by the last byte of a call in them */
	struct arena arena;
};

struct kallsyms *kallsyms_create(const char *path)
{
	struct kallsyms *kallsyms = xcalloc(1, sizeof(*kallsyms));

	kallsyms->path = xstrdup(path ?: "/proc/kallsyms");
	return kallsyms;
}

static void snapshot_free(struct snapshot *snapshot)
{
	text_free(&snapshot->text);
	vec_free(&snapshot->symbols);
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	vec_for_each(snapshot, &kallsyms->snapshots)
		snapshot_free(snapshot);
	vec_free(&kallsyms->snapshots);
	map_free(&kallsyms->learned);
	arena_free(&kallsyms->arena);
	free(kallsyms->path);
	free(kallsyms);
}

/* ADDRESS TYPE NAME [\t[MODULE]]. False for what is not a place in memory, or only padding. */
static bool parse_line(char *line, struct kernel_symbol *symbol)
{
	char *rest;

	symbol->address = strtoull(line, &rest, 16);
	if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return false;

	int type = (unsigned char)rest[1];
	char *module = strchr(rest, '\t');

	symbol->name = rest + 3;
	symbol->module = "vmlinux";
	symbol->is_function = tolower(type) == 't' || tolower(type) == 'w';
	symbol->is_global = isupper(type);
	if (module && module[1] == '[') {
		*module = *strchrnul(module + 1, ']') = '\0';
		symbol->module = module + 2;
	}
	return strncmp(symbol->name, "__pfx_", strlen("__pfx_"));
}

/* Aliases keep the file's order, whose first is the name that the kernel itself would print. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->name > b->name) - (a->name < b->name);
}

static time_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec;
}

/* Debian's Linux 7.3 marks .data executable, so kallsyms lists its variables as text. */
static void mark_variables(struct snapshot *snapshot)
{
	uint64_t start = 0, end = 0;

	vec_for_each(symbol, &snapshot->symbols) {
		if (!strcmp(symbol->name, "_sdata"))
			start = symbol->address;
		else if (!strcmp(symbol->name, "_edata"))
			end = symbol->address;
	}
	vec_for_each(symbol, &snapshot->symbols)
		symbol->is_function &= !start || symbol->address < start || symbol->address >= end;
}

static struct error *take_snapshot(const char *path, struct snapshot *snapshot)
{
	struct kernel_symbol symbol;

	TRY(file_read(path, MAX_FILE_SIZE, &snapshot->text));
	for (char *rest = text_string(&snapshot->text); rest;) {
		if (parse_line(strsep(&rest, "\n"), &symbol))
			vec_push(&snapshot->symbols, symbol);
	}
	vec_sort(&snapshot->symbols, compare_symbols);
	mark_variables(snapshot);
	if (!snapshot->symbols.count || !vec_last(&snapshot->symbols).address)
		return error_new("%s hides the kernel's addresses: run as root, with the sysctl "
				 "kernel.kptr_restrict below 2",
				 path);
	return NULL;
}

static bool is_unchanged(const struct kallsyms *kallsyms, const struct text *text)
{
	if (!kallsyms->snapshots.count)
		return false;

	const struct text *last = &vec_last(&kallsyms->snapshots).text;

	return last->length == text->length && !memcmp(last->bytes, text->bytes, text->length);
}

struct error *kallsyms_all(struct kallsyms *kallsyms, struct kernel_symbols *symbols)
{
	if (!kallsyms->is_current) {
		struct snapshot snapshot = { 0 };
		struct error *error = take_snapshot(kallsyms->path, &snapshot);

		if (error || is_unchanged(kallsyms, &snapshot.text))
			snapshot_free(&snapshot);
		else
			vec_push(&kallsyms->snapshots, snapshot);
		TRY(error);
		kallsyms->last_read = now();
		kallsyms->is_current = true;
	}
	symbols->items = vec_last(&kallsyms->snapshots).symbols.items;
	symbols->count = vec_last(&kallsyms->snapshots).symbols.count;
	return NULL;
}

void kallsyms_refresh(struct kallsyms *kallsyms)
{
	kallsyms->is_current = false;
}

void kallsyms_forget(struct kallsyms *kallsyms)
{
	while (kallsyms->snapshots.count > 1) {
		struct snapshot latest = vec_pop(&kallsyms->snapshots);

		snapshot_free(&vec_last(&kallsyms->snapshots));
		vec_last(&kallsyms->snapshots) = latest;
	}
}

static bool marks_an_end(const struct kernel_symbol *symbol)
{
	return !strcmp(symbol->name, "_etext") || !strcmp(symbol->name, "_einittext") ||
	       !strcmp(symbol->name, "_end");
}

static const struct kernel_symbol *search(struct kernel_symbols symbols, uint64_t address)
{
	size_t low = 0, high = symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;

	const struct kernel_symbol *symbol = &symbols.items[low - 1];
	bool is_last = low == symbols.count || strcmp(symbol[1].module, symbol->module);

	while (symbol > symbols.items && symbol[-1].address == symbol->address)
		symbol--;
	if (address - symbol->address >= (is_last ? MAX_LAST_SYMBOL_SIZE : MAX_SYMBOL_SIZE))
		return NULL;

	/* Low addresses are the offsets of per-CPU variables. */
	return marks_an_end(symbol) || symbol->address < MAX_SYMBOL_SIZE ? NULL : symbol;
}

static const struct kernel_symbol *load_and_search(struct kallsyms *kallsyms, uint64_t address)
{
	struct kernel_symbols symbols = { 0 };
	struct error *error = kallsyms_all(kallsyms, &symbols);

	kallsyms->has_complained = error;
	error_report(error);
	return search(symbols, address);
}

/* [<0>] NAME+OFFSET/SIZE [MODULE] */
static void learn_line(struct kallsyms *kallsyms, uint64_t address, const char *line)
{
	const char *name = strchr(line, ' '), *offset = strchr(line, '+');
	const char *module = offset ? strchr(offset, '[') : NULL;
	uint64_t call = address - 1;
	struct arena *arena = &kallsyms->arena;

	if (!name || !offset || offset < name || map_get(&kallsyms->learned, &call, sizeof(call)))
		return;
	*map_slot(&kallsyms->learned, &call, sizeof(call)) = ARENA_NEW(
		arena, struct kernel_symbol, address - strtoull(offset + 1, NULL, 16),
		arena_strndup(arena, name + 1, offset - name - 1),
		module ? arena_strndup(arena, module + 1, strcspn(module + 1, " ]")) : "vmlinux",
		true);
}

void kallsyms_learn(struct kallsyms *kallsyms, const uint64_t *returns, size_t limit, char *printed)
{
	size_t count = 0, lines = 0;

	while (count < limit && returns[count])
		count++;
	for (const char *at = printed; *at; at++)
		lines += *at == '\n';
	for (size_t i = 0; lines == count && i < count; i++)
		learn_line(kallsyms, returns[i], strsep(&printed, "\n"));
}

const struct kernel_symbol *kallsyms_at(struct kallsyms *kallsyms, uint64_t address)
{
	const struct kernel_symbol *symbol = map_get(&kallsyms->learned, &address, sizeof(address));

	if (symbol || !address || kallsyms->has_complained)
		return symbol;
	symbol = load_and_search(kallsyms, address);
	if (symbol || kallsyms->has_complained || now() - kallsyms->last_read < 2)
		return symbol;

	/* Modules lie within a direct call's reach of the kernel. */
	uint64_t highest = vec_last(&vec_last(&kallsyms->snapshots).symbols).address;

	if (MAX(address, highest) - MIN(address, highest) > UINT32_MAX)
		return NULL;
	kallsyms_refresh(kallsyms);
	return load_and_search(kallsyms, address);
}

struct error *kallsyms_find(struct kallsyms *kallsyms, const char *module, const char *name,
			    const struct kernel_symbol **symbol)
{
	struct kernel_symbols all;

	*symbol = NULL;
	TRY(kallsyms_all(kallsyms, &all));
	for (const struct kernel_symbol *each = all.items; each < all.items + all.count; each++) {
		if (strcmp(each->name, name) || (module && strcmp(each->module, module)))
			continue;
		if (!*symbol || (each->is_global && !(*symbol)->is_global))
			*symbol = each;
	}
	return NULL;
}

bool kallsyms_has(struct kallsyms *kallsyms, const char *name)
{
	const struct kernel_symbol *symbol;

	error_free(kallsyms_find(kallsyms, NULL, name, &symbol));
	return symbol;
}
