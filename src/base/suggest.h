/* Finds the name that a misspelt one most likely meant. */
#pragma once

struct suggestion {
	const char *wanted;
	const char *best; /* NULL until a near enough name is offered */
	unsigned distance;
};

/* The candidate must outlive the suggestion. */
void suggestion_offer(struct suggestion *suggestion, const char *candidate);
