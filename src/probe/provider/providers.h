/* The built-in providers. A new one is a file, a line here and a row in catalog.c. */
#pragma once

#include "probe/probe.h"

extern const struct provider dtrace_provider;
extern const struct provider syscall_provider;
extern const struct provider profile_provider;
extern const struct provider cpc_provider;
extern const struct provider rawtp_provider;
extern const struct provider sdt_provider;
extern const struct provider fbt_provider;
extern const struct provider rawfbt_provider;
extern const struct provider pid_provider;
extern const struct provider usdt_provider;
extern const struct provider kinst_provider;
extern const struct provider watchpoint_provider;

/* Where each provider's own range of probe IDs starts. */
enum {
	FIRST_SYSCALL_ID = 4,
	FIRST_PROFILE_ID = 1900,
	FIRST_CPC_ID = 1950,
	FIRST_RAWTP_ID = 2000,
	FIRST_SDT_ID = 16000,
	FIRST_FBT_ID = 30000,
};
