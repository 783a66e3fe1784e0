/* Faults and drops, on standard error, in dtrace's words. Every sink reports them this way. */
#pragma once

#include "record/options.h"
#include "record/sink.h"

void notice_fault(const struct firing *firing, const struct fault *fault);
void notice_drops(const struct options *options, const struct drops *drops);

/* Like error_report(), for a message that may quote the traced system. */
void notice_error(struct error *error);
