/* The engine's part in following a process's threads and children: see probe/family.h. */
#pragma once

#include "engine/loaded_image.h"

struct following {
	bool has_started, target_had_children;
	pid_t unheld;         /* has run exec() since the last report, and did not wait */
	bool has_lost_probes; /* with a first thread, since the last report */
	bool has_warned_of_exec, has_warned_of_escape;
};

/* Call before the probes are opened. */
void following_start(struct following *following, const struct loaded_image *loaded);

/* Call after each round of attaching. */
MUST_USE struct error *following_attach(struct loaded_image *loaded);

/* Reads the files of the followed processes whose tickets are being served. True if any is new. */
bool following_find_code(struct following *following, const struct loaded_image *loaded);

/* Call from time to time, and with `is_loading` while a thread is held in its dynamic linker. */
void following_check_leaders(struct following *following, struct catalog *catalog, bool is_loading);

/* Warns of calls that may have been missed. `has_new_probes` is about the latest new code. */
void following_report(struct following *following, const struct loaded_image *loaded,
		      bool has_new_probes);

/* At the end of a run, says so if the probes may have missed the target's children. */
void following_finish(struct following *following, const struct loaded_image *loaded);
