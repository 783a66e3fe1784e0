/* Units of time, in nanoseconds. */
#pragma once

enum {
	MILLISECOND = 1000 * 1000,
	SECOND = 1000 * MILLISECOND,
};
