/* The names and lines of the code that walks have introduced: see abi/jstack.h. */
#pragma once

#include "process/process_memory.h"
#include "symbolize/user_module.h"

/* A zeroed one is ready. */
struct script_codes {
	struct map by_key; /* and by the file of its runtime */
};

void script_codes_free(struct script_codes *codes);

/* As the runtime's read_code() made it, or NULL. */
const void *script_codes_find(const struct script_codes *codes, const struct user_module *runtime,
			      uint64_t key);

/* What `chunks` lacks of the message's objects is read from `memory`, or else from the file. */
void script_codes_add(struct script_codes *codes, struct user_module *runtime,
		      const struct code_message *message, struct reader chunks,
		      struct process_memory *memory);

/* Frees those that have been idle, by the rule of sent_cache_expire(). */
void script_codes_forget(struct script_codes *codes, struct unwind_memory *memory);
