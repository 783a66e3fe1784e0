#include "base/suggest.h"

#include <ctype.h>
#include <string.h>

#include "base/macros.h"

enum {
	LONGEST_NAME = 63
};

/*
 * Insertions, deletions, replacements and swaps of neighbours. A change of case is free. Most names
 * are soon seen to be further than `limit`, and then the result is only some greater number.
 */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length,
			      unsigned limit)
{
	uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];

	for (size_t i = 0; i <= a_length; i++) {
		unsigned least = i;

		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}

			bool differ = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = MIN(best, cost[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
			least = MIN(least, cost[i][j]);
		}
		if (least > limit)
			return least;
	}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t wanted_length = strlen(suggestion->wanted);
	size_t length = strlen(candidate);
	size_t longer = MAX(length, wanted_length);
	size_t allowed = MIN(wanted_length / 3, 3);

	if (longer > LONGEST_NAME || longer - MIN(length, wanted_length) > allowed ||
	    !strcmp(candidate, suggestion->wanted))
		return;

	unsigned distance =
		edit_distance(suggestion->wanted, wanted_length, candidate, length, allowed);

	if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
