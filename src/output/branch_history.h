/* The value of branches() as text. Nothing here is escaped. */
#pragma once

#include "abi/branch_history.h"
#include "base/json.h"
#include "symbolize/symbolizer.h"

/* Appends a line for each branch, newest first, and one for each remark. */
void history_describe(const struct branch_history *history, struct symbolizer *symbolizer,
		      struct text *out);

/* The same as two members of an object, "remark" and "branches". */
void history_put_json(const struct branch_history *history, struct symbolizer *symbolizer,
		      struct json *json);
