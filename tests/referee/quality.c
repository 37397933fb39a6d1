/* How well the routes spread traffic. */
#include "referee.h"

double host_rate(int h)
{
	return chans[sws[hosts[h].sw].first_channel + hosts[h].sw_port].rate;
}

/* Host h sends to partner[h]. A cable is shared equally among its flows; a flow's smallest share
 * counts, as a fraction of what the slower of its two hosts could do. */
static double throughput(const int *partner)
{
	double sum = 0;

	for (int c = 0; c < nchan; c++)
		chans[c].flows = 0;
	for (int pass = 0; pass < 2; pass++)
		for (int h = 0; h < ncompute; h++) {
			int lid = hosts[partner[h]].port->base_lid;
			double line = host_rate(h) < host_rate(partner[h]) ? host_rate(h)
									   : host_rate(partner[h]);
			double share = line;

			for (struct channel *c = out_of(hosts[h].sw, lid); c->to >= 0;
			     c = out_of(c->to, lid))
				if (!pass)
					c->flows++;
				else if (c->rate / c->flows < share)
					share = c->rate / c->flows;
			sum += pass ? share / line : 0;
		}
	return sum / ncompute;
}

void print_quality(void)
{
	enum { ROUNDS = 200 };
	int *partner = zeroed(ncompute, sizeof(int));
	double random_sum = 0, shift_sum = 0;
	long busiest = 0;

	srand48(1);
	for (int round = 0; round < ROUNDS; round++) {
		int shift = 1 + lrand48() % (ncompute - 1);

		for (int h = 0; h < ncompute; h++)
			partner[h] = (h + shift) % ncompute;
		shift_sum += throughput(partner);
		for (int h = ncompute - 1; h > 0; h--) {
			int other = lrand48() % (h + 1), kept = partner[h];
			partner[h] = partner[other];
			partner[other] = kept;
		}
		random_sum += throughput(partner);
	}
	free(partner);
	for (int c = 0; c < nchan; c++)
		if (chans[c].pairs > busiest)
			busiest = chans[c].pairs;
	printf("busiest_link=%ld\nrandom_throughput=%.4f\nshift_throughput=%.4f\n", busiest,
	       random_sum / ROUNDS, shift_sum / ROUNDS);
}
