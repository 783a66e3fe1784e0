/*
 * sdt:GROUP::NAME has the fields of a tracepoint's event, as its format file in tracefs lays them
 * out. An array comes as a pointer to its first element.
 */
#include "probe/attach/perf.h"
#include "probe/provider/providers.h"
#include "probe/provider/tracepoint.h"
#include "probe/tracefs.h"

struct sdt_event {
	uint64_t id;
	type_list types;
	VEC(struct location) locations;
	const char *names[MAX_PROBE_ARGUMENTS];
};

/* "field:const char * name;	offset:8;	size:8;	signed:0;" */
struct event_field {
	char *declaration;
	unsigned offset, size, is_signed;
};

static struct error *attach(struct attachment *attachment)
{
	for (size_t i = 0; i < attachment->count; i++) {
		const struct site *site = attachment->sites[i];

		TRY(error_wrap(perf_attach_trace_event(attachment, i, site->number), "sdt:%s::%s",
			       site->probe->name.module, site->probe->name.name));
	}
	return NULL;
}

static const struct mechanism trace_event = {
	.name = "trace event",
	.program_type = BPF_PROG_TYPE_TRACEPOINT,
	.context = CONTEXT_EVENT,
	.selector = SELECT_COOKIE,
	.attach = attach,
};

static bool skip_word(char **text, const char *word)
{
	bool found = !strncmp(*text, word, strlen(word));

	*text += found ? strlen(word) : 0;
	return found;
}

static void trim_end(char *text)
{
	for (size_t length = strlen(text); length && text[length - 1] == ' ';)
		text[--length] = '\0';
}

/* A type that the kernel's BTF does not know is taken to be void. */
static const struct type *pointer_to(struct catalog *catalog, char *target)
{
	const struct type *type = NULL;

	trim_end(target);
	skip_word(&target, "const ");
	if (!strcmp(target, "char"))
		type = type_integer(1, true);
	else if (strcmp(target, "void"))
		error_free(type_find_kernel(catalog->types, NULL, target, &type));
	return type_pointer(catalog->types, type ?: type_void(), SPACE_KERNEL, sizeof(void *));
}

/* An enum keeps its enumerators if BTF has it, so that enumstr() can name them. */
static const struct type *scalar_type(struct catalog *catalog, const char *spelling,
				      const struct event_field *field)
{
	const struct type *known = NULL;

	if (!strncmp(spelling, "enum ", strlen("enum ")))
		error_free(type_find_kernel(catalog->types, NULL, spelling, &known));
	if (known && known->size == field->size && known->is_signed == field->is_signed)
		return known;
	return type_alias(catalog->types, type_integer(field->size, field->is_signed),
			  arena_strdup(&catalog->arena, spelling));
}

/* Splits a declaration such as "char comm[16]" or "__data_loc char[] name", and types it. */
static void add_field(struct catalog *catalog, struct sdt_event *event,
		      const struct event_field *field)
{
	char *spelling = field->declaration;
	struct location location = { LOCATION_EVENT_FIELD, .offset = field->offset };
	const struct type *type;

	if (skip_word(&spelling, "__data_loc "))
		location.kind = LOCATION_EVENT_DATA;
	else if (skip_word(&spelling, "__rel_loc "))
		location.kind = LOCATION_UNKNOWN;
	else if (strchr(spelling, '[') || field->size > 8 || __builtin_popcount(field->size) != 1)
		location.kind = LOCATION_EVENT_ARRAY;

	/* What is left is the type of the field, or of its elements. */
	*strchrnul(spelling, '[') = '\0';
	if (location.kind == LOCATION_EVENT_FIELD || location.kind == LOCATION_EVENT_ARRAY)
		*(strrchr(spelling, ' ') ?: spelling) = '\0';
	trim_end(spelling);

	char *star = strrchr(spelling, '*');

	if (location.kind != LOCATION_EVENT_FIELD) {
		type = pointer_to(catalog, spelling);
	} else if (star && !star[1]) {
		*star = '\0';
		type = pointer_to(catalog, spelling);
	} else {
		location.size = field->size % sizeof(uint64_t);
		location.is_signed = field->is_signed;
		type = scalar_type(catalog, spelling, field);
	}
	if (location.kind == LOCATION_EVENT_FIELD && field->offset % field->size)
		location.kind = LOCATION_UNKNOWN;
	vec_push_in(&catalog->arena, &event->types, type);
	vec_push_in(&catalog->arena, &event->locations, location);
}

/* An array's length may be an expression with spaces, but a __data_loc has its brackets first. */
static const char *field_name(struct catalog *catalog, const char *declaration)
{
	const char *end = strstr(declaration, "[] ") ? strchr(declaration, '\0')
						     : strchrnul(declaration, '[');
	const char *start = end;

	while (start > declaration && start[-1] != ' ' && start[-1] != '*')
		start--;
	return arena_strndup(&catalog->arena, start, end - start);
}

static unsigned number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoul(found + strlen(label), NULL, 10) : 0;
}

static void parse_format(struct catalog *catalog, char *text, struct sdt_event *event)
{
	event->id = number_after(text, "\nID: ");
	while (text && event->types.count < MAX_PROBE_ARGUMENTS) {
		char *line = strsep(&text, "\n");

		if (!skip_word(&line, "\tfield:") || strstr(line, " common_") || !strchr(line, ';'))
			continue;

		struct event_field field = { .declaration = strsep(&line, ";") };

		field.offset = number_after(line, "offset:");
		field.size = number_after(line, "size:");
		field.is_signed = number_after(line, "signed:");
		event->names[event->types.count] = field_name(catalog, field.declaration);
		add_field(catalog, event, &field);
	}
}

static struct error *event_of(struct catalog *catalog, const struct probe *probe,
			      const struct sdt_event **result)
{
	struct sdt_event *event = (struct sdt_event *)probe->detail;

	*result = event;
	if (event->id)
		return NULL;

	AUTO_FREE char *path =
		xasprintf("events/%s/%s/format", probe->name.module, probe->name.name);
	CLEANUP(text_free) struct text format = { 0 };

	TRY(tracefs_read(catalog, path, &format));
	parse_format(catalog, text_string(&format), event);
	return NULL;
}

static struct error *match(struct catalog *catalog, const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	tracepoint_list found = { 0 };

	if (!tracepoint_is_possible(pattern))
		return NULL;
	TRY(tracepoints_matching(catalog, pattern, &found));
	vec_for_each(each, &found) {
		struct probe_name name = { provider->name, each->group, "", each->name };
		struct probe *probe =
			catalog_probe(catalog, provider, &name, provider->first_id + each->index);

		if (!probe->detail)
			probe->detail = arena_alloc(&catalog->arena, sizeof(struct sdt_event));
		vec_push_in(&catalog->arena, matches, probe);
	}
	return NULL;
}

static struct error *argument_types(struct catalog *catalog, const struct probe *probe,
				    type_list *types)
{
	const struct sdt_event *event;

	TRY(event_of(catalog, probe, &event));
	vec_for_each(type, &event->types)
		vec_push_in(&catalog->arena, types, *type);
	return NULL;
}

static struct error *argument_names(struct catalog *catalog, const struct probe *probe,
				    const char *names[MAX_PROBE_ARGUMENTS])
{
	const struct sdt_event *event;

	TRY(event_of(catalog, probe, &event));
	memcpy(names, event->names, sizeof(event->names));
	return NULL;
}

static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	const struct sdt_event *event;

	vec_for_each(probe, enabled) {
		TRY(event_of(catalog, *probe, &event));
		vec_push_in(&catalog->arena, list,
			    { .probe = *probe,
			      .mechanism = &trace_event,
			      .number = event->id,
			      .arguments = event->locations.items,
			      .argument_count = event->locations.count });
	}
	return NULL;
}

const struct provider sdt_provider = {
	.name = "sdt",
	.first_id = FIRST_SDT_ID,
	.match = match,
	.argument_types = argument_types,
	.argument_names = argument_names,
	.sites = sites,
};
