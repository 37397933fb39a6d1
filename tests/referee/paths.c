/* What the SA answers, and the VLs that its paths use. */
#include "referee.h"

#include <infiniband/umad.h>
#include <time.h>

static int vl_of(struct channel *c, int in_port, int sl)
{
	if (!c->sl2vl) {
		c->sl2vl = zeroed(256, sizeof *c->sl2vl);
		c->sl2vl_known = zeroed(256, 1);
	}
	if (!c->sl2vl_known[in_port]) {
		uint8_t data[IB_SMP_DATA_SIZE] = { 0 };
		query(data, &sws[c->from], IB_ATTR_SLVL_TABLE, in_port << 8 | c->port->portnum);
		memcpy(c->sl2vl[in_port], data, 8);
		c->sl2vl_known[in_port] = 1;
	}
	return c->sl2vl[in_port][sl / 2] >> (sl % 2 ? 0 : 4) & 15;
}

static double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

/* Asks the SA for the paths from host i / nhost to host i % nhost, for i = 0, stride, 2 * stride...
 * (modulo all pairs), 32 at a time. Fills `sl` and returns how many were refused or
 * not answered. */
static long ask_paths(long count, long stride, uint8_t *sl)
{
	enum { WINDOW = 32, SL_BYTE = IB_SA_DATA_OFFS + 53, DLID_AND_SLID = 1 << 4 | 1 << 5 };
	int fd = mad_rpc_portid(mad), agent = mad_rpc_class_agent(mad, IB_SA_CLASS);
	ib_portid_t sm = { .lid = manager_lid(hosts[0].port),
			   .qp = 1,
			   .qkey = IB_DEFAULT_QP1_QKEY };
	uint64_t umad[128];
	long sent = 0, done = 0, good = 0;

	for (; done < count; done++) {
		for (; sent < count && sent - done < WINDOW; sent++) {
			long pair = sent * stride % ((long)nhost * nhost);
			uint8_t record[64] = { 0 };
			ib_rpc_t rpc = { .mgtclass = IB_SA_CLASS,
					 .method = IB_MAD_METHOD_GET,
					 .attr.id = IB_SA_ATTR_PATHRECORD,
					 .mask = DLID_AND_SLID,
					 .trid = sent + 1,
					 .dataoffs = IB_SA_DATA_OFFS,
					 .datasz = sizeof record };

			mad_set_field(record, 0, IB_SA_PR_SLID_F,
				      hosts[pair / nhost].port->base_lid);
			mad_set_field(record, 0, IB_SA_PR_DLID_F,
				      hosts[pair % nhost].port->base_lid);
			memset(umad, 0, sizeof umad);
			mad_build_pkt(umad, &rpc, &sm, NULL, record);
			umad_send(fd, agent, umad, IB_MAD_SIZE, 5000, 0);
		}
		int length = IB_MAD_SIZE;
		if (umad_recv(fd, umad, &length, 5000) < 0)
			break;
		uint8_t *reply = umad_get_mad(umad);
		long index = (uint32_t)mad_get_field64(reply, 0, IB_MAD_TRID_F) - 1L;
		if (umad_status(umad) || mad_get_field(reply, 0, IB_MAD_STATUS_F) || index < 0 ||
		    index >= count)
			continue;
		sl[index] = reply[SL_BYTE] & 15;
		good++;
	}
	return count - good;
}

void print_sa_rate(long count)
{
	double began = now();
	uint8_t *sl = zeroed(count, 1);
	long failed = ask_paths(count, 1000003, sl);

	free(sl);
	printf("sa_failed=%ld\nsa_paths_per_s=%.0f\n", failed, (count - failed) / (now() - began));
}

static int depend_on_lanes(const uint8_t *sl, long pairs)
{
	unsigned used = 0;

	for (int c = 0; c < nchan; c++)
		if (chans[c].next)
			memset(chans[c].next, 0, VLS * sizeof *chans[c].next);
	for (long pair = 0; pair < pairs; pair++) {
		struct end *from = &hosts[pair / nhost];
		int lid = hosts[pair % nhost].port->base_lid;
		struct channel *c = out_of(from->sw, lid);

		for (int vl = c->to < 0 ? 0 : vl_of(c, from->sw_port, sl[pair]); c->to >= 0;) {
			struct channel *next = out_of(c->to, lid);
			int next_vl = vl_of(next, c->port->remoteport->portnum, sl[pair]);

			if (vl == 15 || next_vl == 15)
				return 0;
			used |= 1u << vl;
			if (next->to >= 0)
				depend(c, vl, next, next_vl);
			c = next;
			vl = next_vl;
		}
	}
	return __builtin_popcount(used);
}

int depend_by_sl(void)
{
	long pairs = (long)nhost * nhost;
	uint8_t *sl = zeroed(pairs, 1);
	int vls = ask_paths(1, 1, sl) || ask_paths(pairs, 1, sl) ? 0 : depend_on_lanes(sl, pairs);

	free(sl);
	return vls;
}
