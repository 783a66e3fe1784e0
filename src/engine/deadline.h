/* Closes the probes when options.duration is over, even if the engine is busy or blocked then. */
#pragma once

#include "engine/loaded_image.h"

struct deadline;

/* Leaves *deadline NULL if the run has no duration. The rest accept NULL. */
MUST_USE struct error *deadline_start(const struct loaded_image *loaded,
				      struct deadline **deadline);

/* In nanoseconds; UINT64_MAX if there is no deadline. */
uint64_t deadline_time_left(const struct deadline *deadline);

void deadline_destroy(struct deadline *deadline);
