/* The subnet as its nodes describe it. */
#include "referee.h"

struct ibmad_port *mad;
struct sw *sws;
struct channel *chans;
struct end *hosts;
int nsw, nchan, nhost, ncompute, top_lid;

void *zeroed(size_t n, size_t size)
{
	void *p = calloc(n ? n : 1, size);
	if (!p)
		IBPANIC("out of memory");
	return p;
}

static int by_guid(const void *a, const void *b)
{
	uint64_t x = ((const struct sw *)a)->node->guid, y = ((const struct sw *)b)->node->guid;
	return (x > y) - (x < y);
}

static int is_aggregation_node(const struct end *e)
{
	return strstr(e->port->node->nodedesc, "Aggregation Node") != NULL;
}

static int by_name(const void *a, const void *b)
{
	const struct end *x = a, *y = b;
	int order = is_aggregation_node(x) - is_aggregation_node(y);

	return order ? order : strverscmp(x->port->node->nodedesc, y->port->node->nodedesc);
}

int switch_of(ibnd_node_t *node)
{
	struct sw key = { .node = node }, *s = bsearch(&key, sws, nsw, sizeof key, by_guid);
	return s ? (int)(s - sws) : -1;
}

void query(void *out, struct sw *s, unsigned attr, unsigned mod)
{
	if (!smp_query_via(out, &s->node->path_portid, attr, mod, 0, mad))
		IBPANIC("no answer from \"%s\" for attribute %#x", s->node->nodedesc, attr);
}

static double rate_of(ibnd_port_t *port)
{
	static const double lanes[32] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };
	static const double legacy[16] = { [1] = 2, [2] = 4, [4] = 8 };
	static const double extended[16] = { [1] = 13.64, [2] = 25, [4] = 50, [8] = 100 };
	double lane = extended[mad_get_field(port->info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F)];

	if (!lane)
		lane = legacy[mad_get_field(port->info, 0, IB_PORT_LINK_SPEED_ACTIVE_F)];
	double rate = lane * lanes[mad_get_field(port->info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F) % 32];
	if (!rate)
		IBPANIC("no rate on port %d of \"%s\"", port->portnum, port->node->nodedesc);
	return rate;
}

int index_fabric(ibnd_fabric_t *fabric)
{
	int inactive = 0, ports = 0;

	for (ibnd_node_t *n = fabric->nodes; n; n = n->next)
		ports += n->numports + 1;
	sws = zeroed(ports, sizeof *sws);
	chans = zeroed(ports, sizeof *chans);
	hosts = zeroed(ports, sizeof *hosts);
	for (ibnd_node_t *n = fabric->nodes; n; n = n->next)
		if (n->type == IB_NODE_SWITCH)
			sws[nsw++].node = n;
	qsort(sws, nsw, sizeof *sws, by_guid);
	for (int s = 0; s < nsw; s++) {
		sws[s].first_channel = nchan;
		for (int p = 0; p <= sws[s].node->numports; p++) {
			ibnd_port_t *port = sws[s].node->ports[p],
				    *far = port ? port->remoteport : NULL;
			struct channel *c = &chans[nchan++];

			*c = (struct channel){ .from = s,
					       .to = far ? switch_of(far->node) : -1,
					       .port = port };
			if (!far)
				continue;
			c->rate = rate_of(port);
			inactive += mad_get_field(port->info, 0, IB_PORT_STATE_F) != 4;
			if (c->to >= 0)
				continue;
			inactive += mad_get_field(far->info, 0, IB_PORT_STATE_F) != 4;
			hosts[nhost++] = (struct end){ far, s, p };
		}
	}
	qsort(hosts, nhost, sizeof *hosts, by_name);
	while (ncompute < nhost && !is_aggregation_node(&hosts[ncompute]))
		ncompute++;
	return inactive;
}

int claim_lids(int base, int lmc)
{
	static char taken[MAX_LID];
	int bad = 0;

	for (int lid = base; lid < base + (1 << lmc); lid++)
		if (!base || lid >= MAX_LID || taken[lid]++)
			bad++;
		else if (lid > top_lid)
			top_lid = lid;
	return bad;
}

void read_tables(void)
{
	for (struct sw *s = sws; s < sws + nsw; s++) {
		int top = mad_get_field(s->node->switchinfo, 0, IB_SW_LINEAR_FDB_TOP_F);

		s->lft = zeroed(top_lid + 64, 1);
		for (int block = 0; block * 64 <= top_lid && block * 64 <= top; block++)
			query(s->lft + block * 64, s, IB_ATTR_LINEARFORWTBL, block);
		for (int lid = top + 1; lid <= top_lid; lid++)
			s->lft[lid] = 0xff;
	}
}
