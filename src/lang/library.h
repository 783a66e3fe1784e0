/*
 * The D that ships inside the program, and that of the folders given with -L. A file is parsed
 * only once a name that occurs in it is wanted, and the checker looks at a declaration only when
 * it is used. So a library costs nothing, and may speak of types that this kernel lacks.
 */
#pragma once

#include "lang/parser.h"

struct library;

/* `is_type` is the parser's last resort; see struct vocabulary. */
struct library *library_create(struct parse_session *session, bool (*is_type)(void *, const char *),
			       void *context);
void library_destroy(struct library *library);

/*
 * The item that declares "x", "self->x", "this->x", "`x" or "struct x", or NULL. Folders come
 * before the built-in files. A fault in a file is left in the session's diagnostics.
 */
const struct item *library_find(struct library *library, const char *key);

/* Appends the items of one kind from the files that declare the word or a translator to it. */
void library_items_near(struct library *library, const char *word, enum item_kind kind,
			item_list *items);

/* The names in the lines that start with "provider NAME". This parses nothing. */
string_list library_provider_names(struct library *library);

/* The declaration of one of those, or NULL after a fault. */
const struct item *library_provider(struct library *library, const char *name);

/* Whether a text occurs in that provider's file. */
bool library_provider_mentions(struct library *library, const char *name, const char *text);

/* Offers every plain name. This parses the whole library. */
void library_offer(struct library *library, struct suggestion *suggestion);
