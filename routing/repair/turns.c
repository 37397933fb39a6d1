#include "routing/repair/turns.h"

void turns_init(struct turns *turns, const struct graph *graph)
{
	*turns = (struct turns){ .graph = graph, .words = howmany(graph->most_ports + 1, 64) };
	turns->used =
		ARENA_NEW(&turns->arena, uint64_t, (size_t)graph->channel_count * turns->words);
}

void turns_free(struct turns *turns)
{
	VEC_FREE(&turns->pending);
	arena_free(&turns->arena);
}

void turns_merge(struct turns *turns, const struct turns *other)
{
	for (size_t word = 0; word < (size_t)turns->graph->channel_count * turns->words; word++)
		turns->used[word] |= other->used[word];
}

static size_t word_of(const struct turns *turns, struct turn turn)
{
	return (size_t)turn.from * turns->words + turns->graph->channels[turn.to].port / 64;
}

static uint64_t bit_of(const struct turns *turns, struct turn turn)
{
	return 1ull << turns->graph->channels[turn.to].port % 64;
}

bool turns_have(const struct turns *turns, struct turn turn)
{
	return turns->used[word_of(turns, turn)] & bit_of(turns, turn);
}

/* Lists the channels that `from` turns into, and returns how many. */
static unsigned list_next(const struct turns *turns, uint32_t from, uint32_t next[MAX_PORTS])
{
	const struct graph *graph = turns->graph;
	unsigned count = 0;

	for (unsigned word = 0; word < turns->words; word++)
		for (uint64_t bits = turns->used[(size_t)from * turns->words + word]; bits;
		     bits &= bits - 1)
			next[count++] = graph->first_channel[graph->channels[from].to] + word * 64 +
					__builtin_ctzll(bits);
	return count;
}

static void make_room_for_order(struct turns *turns)
{
	uint32_t count = turns->graph->channel_count;

	turns->refused = ARENA_NEW(&turns->arena, uint64_t, (size_t)count * turns->words);
	turns->position = ARENA_NEW(&turns->arena, uint32_t, count);
	turns->at_position = ARENA_NEW(&turns->arena, uint32_t, count);
	turns->found = ARENA_NEW(&turns->arena, uint32_t, count);
	turns->reached = ARENA_NEW(&turns->arena, bool, count);
}

bool turns_sort(struct turns *turns)
{
	uint32_t count = turns->graph->channel_count, placed = 0, next[MAX_PORTS];
	SCRATCH uint32_t *waiting = NEW_ARRAY(uint32_t, count);

	make_room_for_order(turns);
	for (uint32_t channel = 0; channel < count; channel++)
		for (unsigned i = list_next(turns, channel, next); i--;)
			waiting[next[i]]++;
	for (uint32_t channel = 0; channel < count; channel++)
		if (!waiting[channel])
			turns->at_position[placed++] = channel;
	for (uint32_t position = 0; position < placed; position++) {
		uint32_t channel = turns->at_position[position];

		turns->position[channel] = position;
		for (unsigned i = list_next(turns, channel, next); i--;)
			if (!--waiting[next[i]])
				turns->at_position[placed++] = next[i];
	}
	return placed == count;
}

/* Follows the turns in use from `turn.to`, among the channels before `turn.from`, and marks what it
 * finds. Returns whether they lead to `turn.from`. */
static bool leads_back(struct turns *turns, struct turn turn)
{
	uint32_t limit = turns->position[turn.from], next[MAX_PORTS];

	turns->found[0] = turn.to;
	turns->found_count = 1;
	turns->reached[turn.to] = true;
	for (size_t done = 0; done < turns->found_count; done++) {
		for (unsigned i = list_next(turns, turns->found[done], next); i--;) {
			if (next[i] == turn.from)
				return true;
			if (turns->reached[next[i]] || turns->position[next[i]] > limit)
				continue;
			turns->reached[next[i]] = true;
			turns->found[turns->found_count++] = next[i];
		}
	}
	return false;
}

static void place(struct turns *turns, uint32_t channel, uint32_t position)
{
	turns->position[channel] = position;
	turns->at_position[position] = channel;
}

void turns_take_order(struct turns *turns, const uint32_t *order)
{
	make_room_for_order(turns);
	for (uint32_t position = 0; position < turns->graph->channel_count; position++)
		place(turns, order[position], position);
}

/* Moves the marked channels, in their order, to just after `turn.from`. */
static void move_behind(struct turns *turns, struct turn turn)
{
	uint32_t vacant = turns->position[turn.to], last = turns->position[turn.from], moved = 0;

	for (uint32_t position = vacant; position <= last; position++) {
		uint32_t channel = turns->at_position[position];

		if (turns->reached[channel])
			turns->found[moved++] = channel;
		else
			place(turns, channel, vacant++);
	}
	for (uint32_t i = 0; i < moved; i++)
		place(turns, turns->found[i], vacant++);
}

static bool make_ascending(struct turns *turns, struct turn turn)
{
	bool possible = !leads_back(turns, turn);

	if (possible)
		move_behind(turns, turn);
	while (turns->found_count)
		turns->reached[turns->found[--turns->found_count]] = false;
	return possible;
}

bool turns_admit(struct turns *turns, struct turn turn)
{
	size_t word = word_of(turns, turn);
	uint64_t bit = bit_of(turns, turn);

	if (!turns->position) {
		turns->used[word] |= bit;
		return true;
	}
	if (turns->used[word] & bit)
		return true;
	if (turns->refused[word] & bit)
		return false;
	if (turns->position[turn.from] > turns->position[turn.to] && !make_ascending(turns, turn)) {
		if (!turns->pending.count)
			turns->refused[word] |= bit;
		return false;
	}
	turns->used[word] |= bit;
	VEC_PUSH(&turns->pending, turn);
	return true;
}

void turns_commit(struct turns *turns)
{
	turns->pending.count = 0;
}

void turns_roll_back(struct turns *turns)
{
	VEC_FOREACH (turn, &turns->pending)
		turns->used[word_of(turns, *turn)] &= ~bit_of(turns, *turn);
	turns->pending.count = 0;
}

bool turns_would_admit(struct turns *turns, struct turn turn)
{
	bool admitted = turns_admit(turns, turn);

	turns_roll_back(turns);
	return admitted;
}
