/* Faults and drops, on standard error, in dtrace's words.  */
#pragma once

#include "base/text.h"
#include "options/options.h"
#include "record/sink.h"

void notice_fault(const struct firing *firing, const struct fault *fault);
void notice_drops(const struct options *options, const struct drops *drops);

/* For other formats: the cause alone, and one word for a kind of drop. */
void describe_fault(struct text *out, const struct fault *fault);
const char *drop_name(enum drop_kind kind);
