/* Whether packets arrive, and whether their routes can deadlock. */
#include "referee.h"

int follow(const struct sw *tables, int s, int lid, const struct end *to, int *hops)
{
	if (hops[s] != UNKNOWN)
		return hops[s] < 0 ? BROKEN : hops[s];
	int p = tables[s].lft ? tables[s].lft[lid] : 0xff;
	if (s == to->sw && p == to->sw_port)
		return hops[s] = 0;
	if (p > sws[s].node->numports || chans[sws[s].first_channel + p].to < 0)
		return hops[s] = BROKEN;
	hops[s] = WALKING;
	int rest = follow(tables, chans[sws[s].first_channel + p].to, lid, to, hops);
	return hops[s] = rest < 0 ? BROKEN : rest + 1;
}

struct channel *out_of(int s, int lid)
{
	return &chans[sws[s].first_channel + sws[s].lft[lid]];
}

void depend(struct channel *c, int vl, const struct channel *next, int next_vl)
{
	int bit = next->port->portnum * VLS + next_vl;

	if (!c->next)
		c->next = zeroed(VLS, sizeof *c->next);
	c->next[vl][bit / 64] |= 1ull << bit % 64;
}

/* Adds `change` to the waiters of every lane, a channel's VL, that `lane` waits for. Those that are
 * left with none join the queue. */
static void count_waiters(int lane, int change, int *waiters, int *queue, int *queued)
{
	const struct channel *c = &chans[lane / VLS];

	for (int word = 0; c->next && word < 4 * VLS; word++)
		for (uint64_t bits = c->next[lane % VLS][word]; bits; bits &= bits - 1) {
			int next =
				sws[c->to].first_channel * VLS + word * 64 + __builtin_ctzll(bits);

			waiters[next] += change;
			if (!waiters[next])
				queue[(*queued)++] = next;
		}
}

int has_credit_loop(void)
{
	int *waiters = zeroed((size_t)nchan * VLS, sizeof(int));
	int *queue = zeroed((size_t)nchan * VLS, sizeof(int)), n = 0;

	for (int lane = 0; lane < nchan * VLS; lane++)
		count_waiters(lane, 1, waiters, queue, &n);
	for (int lane = 0; lane < nchan * VLS; lane++)
		if (!waiters[lane])
			queue[n++] = lane;
	for (int i = 0; i < n; i++)
		count_waiters(queue[i], -1, waiters, queue, &n);
	free(waiters);
	free(queue);
	return n < nchan * VLS;
}

static void distances_to(int target, int *dist, int *queue)
{
	int n = 0;

	memset(dist, 0xff, nsw * sizeof *dist);
	dist[queue[n++] = target] = 0;
	for (int i = 0; i < n; i++)
		for (int p = 1; p <= sws[queue[i]].node->numports; p++) {
			int to = chans[sws[queue[i]].first_channel + p].to;
			if (to >= 0 && dist[to] < 0)
				dist[queue[n++] = to] = dist[queue[i]] + 1;
		}
}

long all_to_all(double *stretch)
{
	int *hops = zeroed(nsw, sizeof(int)), *dist = zeroed(nsw, sizeof(int));
	int *queue = zeroed(nsw, sizeof(int)), *senders = zeroed(nsw, sizeof(int)), measured = -1;
	int *computing = zeroed(nsw, sizeof(int));
	long lost = 0, taken = 0, shortest = 0;

	for (int h = 0; h < nhost; h++) {
		senders[hosts[h].sw]++;
		computing[hosts[h].sw] += h < ncompute;
	}
	for (struct end *to = hosts; to < hosts + nhost; to++) {
		if (to->sw != measured)
			distances_to(measured = to->sw, dist, queue);
		for (int offset = 0; offset < 1 << to->port->lmc; offset++) {
			int lid = to->port->base_lid + offset;

			memset(hops, 0xff, nsw * sizeof *hops);
			for (int s = 0; s < nsw; s++) {
				int count = senders[s] - (s == to->sw);
				if (!count)
					continue;
				if (follow(sws, s, lid, to, hops) < 0) {
					lost += count;
					continue;
				}
				taken += (long)count * (hops[s] + 2);
				shortest += (long)count * (dist[s] + 2);
				for (struct channel *c = out_of(s, lid), *next; c->to >= 0;
				     c = next) {
					next = out_of(c->to, lid);
					c->pairs +=
						offset || to >= hosts + ncompute ? 0 : computing[s];
					if (next->to >= 0)
						depend(c, 0, next, 0);
				}
			}
		}
	}
	free(hops);
	free(dist);
	free(queue);
	free(senders);
	free(computing);
	*stretch = shortest ? (double)taken / shortest : 1;
	return lost;
}

int unreachable_switches(void)
{
	int *hops = zeroed(nsw, sizeof(int)), count = 0;

	for (int s = 0; s < nsw; s++) {
		struct end to = { .sw = s };
		int h = 0;

		memset(hops, 0xff, nsw * sizeof *hops);
		while (h < nhost && follow(sws, hosts[h].sw, sws[s].node->smalid, &to, hops) >= 0)
			h++;
		count += h < nhost;
	}
	free(hops);
	return count;
}

int manager_lid(ibnd_port_t *port)
{
	return mad_get_field(port->info, 0, IB_PORT_SMLID_F);
}

int orphans(void)
{
	static int votes[1 << 16];
	int lid = 0;
	struct end manager = { .sw = -1 };

	for (int i = 0; i < nhost + nsw; i++) {
		int named = manager_lid(i < nhost ? hosts[i].port : sws[i - nhost].node->ports[0]);
		if (++votes[named] > votes[lid])
			lid = named;
	}
	for (int h = 0; h < nhost; h++)
		if (hosts[h].port->base_lid == lid)
			manager = hosts[h];
	for (int s = 0; s < nsw; s++)
		if (sws[s].node->smalid == lid)
			manager = (struct end){ .sw = s };
	if (manager.sw < 0)
		return nhost + nsw;
	int *hops = memset(zeroed(nsw, sizeof(int)), 0xff, nsw * sizeof(int));
	int count = nhost + nsw - votes[lid];
	for (int s = 0; s < nsw; s++)
		count += follow(sws, s, lid, &manager, hops) < 0;
	free(hops);
	return count;
}
