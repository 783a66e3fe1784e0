/* -h and -G, for builds that run dtrace to put static probes into a program. */
#pragma once

#include "options/options.h"

struct provider_request {
	int flag;                   /* 'h', 'G', or 0 if neither was given */
	const char *script;         /* -s */
	const char *output;         /* -o, or NULL */
	const char *const *objects; /* ends with NULL */
};

MUST_USE struct error *provider_build(const struct provider_request *request,
				      const struct options *options);
