#include "elf/kallsyms.h"

#include <ctype.h>
#include <errno.h>
#include <time.h>

#include "base/file.h"
#include "base/map.h"

enum {
	/* The file has no sizes. A symbol reaches to the next, but no further than this. */
	MAX_SYMBOL_SIZE = 1 << 20,
	MAX_LAST_SYMBOL_SIZE = 16 << 10, /* of the last one in its module */
};

/* One reading of the file. */
struct snapshot {
	struct arena names;
	uint64_t hash; /* of its lines */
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
	arena_free(&snapshot->names);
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
	return (a->order > b->order) - (a->order < b->order);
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

static void add_symbol(struct snapshot *snapshot, struct kernel_symbol symbol)
{
	const char *module = snapshot->symbols.count ? vec_last(&snapshot->symbols).module : "";

	symbol.name = arena_strdup(&snapshot->names, symbol.name);
	symbol.module = strcmp(symbol.module, module)
				? arena_strdup(&snapshot->names, symbol.module)
				: module;
	symbol.order = snapshot->symbols.count;
	vec_push(&snapshot->symbols, symbol);
}

/* The kernel's own come first and in order. qsort() would take as much memory again for them. */
static void sort_symbols(struct kernel_symbol *symbols, size_t count)
{
	size_t sorted = MIN(count, 1);

	while (sorted < count && symbols[sorted - 1].address <= symbols[sorted].address)
		sorted++;
	for (size_t i = sorted; i < count; i++) {
		while (sorted && symbols[sorted - 1].address > symbols[i].address)
			sorted--;
	}
	if (sorted < count)
		qsort(symbols + sorted, count - sorted, sizeof(*symbols), compare_symbols);
}

static struct error *take_snapshot(const char *path, struct snapshot *snapshot)
{
	CLEANUP(fclose_at) FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	struct kernel_symbol symbol;
	size_t room = 0;

	for (ssize_t length; file && (length = getline(&line, &room, file)) > 0;) {
		snapshot->hash += hash_bytes(line, length);
		line[length - (line[length - 1] == '\n')] = '\0';
		if (parse_line(line, &symbol))
			add_symbol(snapshot, symbol);
	}
	if (!file || ferror(file))
		return error_system(errno, "cannot read %s", path);
	sort_symbols(snapshot->symbols.items, snapshot->symbols.count);
	mark_variables(snapshot);
	if (!snapshot->symbols.count || !vec_last(&snapshot->symbols).address)
		return error_new("%s hides the kernel's addresses: run as root, with the sysctl "
				 "kernel.kptr_restrict below 2",
				 path);
	return NULL;
}

static bool is_unchanged(const struct kallsyms *kallsyms, const struct snapshot *snapshot)
{
	return kallsyms->snapshots.count && vec_last(&kallsyms->snapshots).hash == snapshot->hash;
}

struct error *kallsyms_all(struct kallsyms *kallsyms, struct kernel_symbols *symbols)
{
	if (!kallsyms->is_current) {
		struct snapshot snapshot = { 0 };
		struct error *error = take_snapshot(kallsyms->path, &snapshot);

		if (error || is_unchanged(kallsyms, &snapshot))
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
