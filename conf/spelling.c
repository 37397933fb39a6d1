/* Guessing which word was meant. */
#include "conf/schema.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>

enum { LONGEST_WORD = 64 };

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++)
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			bool differ = tolower((unsigned char)a[i - 1]) !=
				      tolower((unsigned char)b[j - 1]);

			cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					 cost[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	return cost[a_length][b_length];
}

/* UINT_MAX if the two are too far apart for a slip. */
static unsigned slip_size(const char *word, const char *known)
{
	size_t length = strnlen(known, LONGEST_WORD);
	unsigned distance = edit_distance(word, strnlen(word, LONGEST_WORD), known, length);

	return distance <= MIN(1 + length / 5, 3u) ? distance : UINT_MAX;
}

bool conf_near_miss(const char *word, const char *known)
{
	return slip_size(word, known) != UINT_MAX;
}

struct place_text conf_suggest(const char *word, const char *const *choices)
{
	struct place_text advice = { "use one of:" };
	const char *nearest = NULL;
	unsigned least = UINT_MAX;

	for (const char *const *choice = choices; *choice; choice++) {
		unsigned size = slip_size(word, *choice);
		size_t used = strlen(advice.text);

		if (size < least) {
			least = size;
			nearest = *choice;
		}
		snprintf(advice.text + used, sizeof(advice.text) - used, "%s %s",
			 choice == choices ? "" : ",", *choice);
	}
	if (nearest)
		snprintf(advice.text, sizeof(advice.text), "did you mean \"%s\"?", nearest);
	return advice;
}
