/* From a probe description to the probes that it matches. */
#include "lang/bpftrace_hint.h"
#include "lang/checker.h"

enum {
	FIELDS = 4
};

static struct probe_name name_from(const char *const fields[FIELDS])
{
	return (struct probe_name){ fields[0], fields[1], fields[2], fields[3] };
}

static const char *field_of(const struct probe_name *name, size_t index)
{
	return (const char *[FIELDS]){ name->provider, name->module, name->function,
				       name->name }[index];
}

/* Fields are filled from the right. Returns false if there are too many. */
static bool split(struct checker *checker, const struct description *description,
		  const char *fields[FIELDS])
{
	char *rest = arena_strdup(checker->arena, description->text);
	size_t room = description->field == DESCRIBES_ID ? FIELDS : FIELDS - description->field;
	size_t count = 1;

	for (const char *at = rest; *at; at++)
		count += *at == ':';
	for (size_t i = 0; i < FIELDS; i++)
		fields[i] = "";
	if (count > room) {
		fail(checker, description->loc, "D_PDESC_INVAL",
		     "this probe description has %zu fields, and may have %zu here", count, room);
		return false;
	}
	for (size_t i = room - count; i < room; i++)
		fields[i] = strsep(&rest, ":");
	return true;
}

bool description_pattern(struct checker *checker, const struct description *description,
			 struct probe_name *pattern)
{
	const char *fields[FIELDS];
	bool is_valid = split(checker, description, fields);

	*pattern = name_from(fields);
	return is_valid;
}

/* Offers what stands in one field of the provider's probes that match all the other fields. */
static void offer_field(struct catalog *catalog, const struct provider *provider,
			const char *const fields[FIELDS], enum probe_field index,
			struct suggestion *near)
{
	struct probe_name pattern = name_from(fields);
	const char *relaxed[FIELDS];
	probe_list matches = { 0 };

	if (provider->name && index == PROBE_FIELD_PROVIDER)
		suggestion_offer(near, provider->name);
	if ((provider->name && !glob_matches(pattern.provider, provider->name)) ||
	    (provider->offer_names && provider->offer_names(catalog, &pattern, index, near)) ||
	    index == PROBE_FIELD_PROVIDER)
		return;
	memcpy(relaxed, fields, sizeof(relaxed));
	relaxed[index] = "";
	pattern = name_from(relaxed);
	error_free(provider->match(catalog, provider, &pattern, &matches));
	vec_for_each(probe, &matches)
		suggestion_offer(near, field_of(&(*probe)->name, index));
}

static const char *near_probe(struct checker *checker, const char *const fields[FIELDS])
{
	struct catalog *catalog = checker->session->catalog;

	for (size_t i = FIELDS; i--;) {
		struct suggestion near = { fields[i] };

		for (size_t k = 0; k < catalog->providers.count && glob_is_literal(fields[i]); k++)
			offer_field(catalog, catalog->providers.items[k], fields, i, &near);
		if (near.best)
			return arena_printf(checker->arena, "; did you mean %s for %s?", near.best,
					    fields[i]);
	}
	return "";
}

static bool lacks_target(const struct checker *checker, const struct description *description)
{
	size_t length = strcspn(description->loc.at, ": \t\n");

	return !checker->session->catalog->target &&
	       memmem(description->loc.at, length, "$target", strlen("$target"));
}

static void match_id(struct checker *checker, const struct description *description, bool required,
		     probe_list *matches)
{
	const struct probe *probe = NULL;
	struct token number;

	if (!integer_from_text(description->text, &number) || number.integer > UINT32_MAX)
		fail(checker, description->loc, "D_PDESC_INVAL", "%s is not a probe's ID",
		     description->text);
	else
		diagnose_error(&checker->session->diagnostics, description->loc, "D_PDESC_INVAL",
			       catalog_find_id(checker->session->catalog, number.integer, &probe));
	if (probe)
		vec_push_in(&checker->session->catalog->arena, matches, probe);
	else if (required)
		fail(checker, description->loc, "D_PDESC_ZERO", "no probe has the ID %s",
		     description->text);
}

static void find_matches(struct checker *checker, const struct description *description,
			 bool required, probe_list *matches)
{
	const char *text = description->text, *fields[FIELDS];
	size_t before = matches->count;

	if (description->field == DESCRIBES_ID ||
	    (*text && !text[strspn(text, "0123456789")] && description->field == DESCRIBES_NAME)) {
		match_id(checker, description, required, matches);
		return;
	}
	if (required && lacks_target(checker, description))
		fail(checker, description->loc, "D_PDESC_ZERO",
		     "$target needs a process: name one with -c or -p");
	if (!split(checker, description, fields) || failed(checker))
		return;

	struct probe_name pattern = name_from(fields);

	if (!diagnose_error(&checker->session->diagnostics, description->loc, "D_PDESC_ZERO",
			    catalog_match(checker->session->catalog, &pattern, matches)) &&
	    required && matches->count == before)
		fail(checker, description->loc, "D_PDESC_ZERO",
		     "probe description %s:%s:%s:%s does not match any probes%s", fields[0],
		     fields[1], fields[2], fields[3], near_probe(checker, fields));
}

void match_description(struct checker *checker, const struct description *description,
		       bool required, probe_list *matches)
{
	if (failed(checker))
		return;
	find_matches(checker, description, required, matches);
	hint_bpftrace_probe(&checker->session->diagnostics, checker->arena, description->loc);
}
