/* `dowse -h`: from the definition of a provider to the C header that fires its probes. */
#pragma once

#include "base/text.h"
#include "lang/source.h"

MUST_USE struct error *usdt_header_write(const struct source *source, struct text *header);
