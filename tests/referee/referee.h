/* Judges a running subnet by what its switches really hold, whichever manager programmed them.
 * It shares no code with ibfm, so that the two cannot share a mistake. docs/reference/testing.md
 * describes its options and figures. */
#pragma once

#include <infiniband/ibnetdisc.h>
#include <infiniband/mad.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LID = 0xc000, VLS = 16, UNKNOWN = -1, WALKING = -2, BROKEN = -3 };

struct sw {
	ibnd_node_t *node;
	int first_channel; /* channel = first_channel + output port */
	uint8_t *lft;
};

struct channel {
	int from, to; /* switches; to is -1 unless the cable leads to one */
	ibnd_port_t *port;
	long pairs;
	int flows;
	double rate; /* Gb/s */
	uint64_t (
		*next)[4 * VLS]; /* per VL: the (port, VL) pairs of switch `to` that it waits for */
	uint8_t (*sl2vl)[8];	 /* per input port, read on first use */
	uint8_t *sl2vl_known;
};

struct end {
	ibnd_port_t *port;
	int sw, sw_port;
};

extern struct ibmad_port *mad;
extern struct sw *sws;
extern struct channel *chans;
extern struct end *hosts;
extern int nsw, nchan, nhost, top_lid;
extern int ncompute; /* hosts before the aggregation nodes, which sort last */

/* subnet.c */
void *zeroed(size_t n, size_t size);
int switch_of(ibnd_node_t *node);
void query(void *out, struct sw *s, unsigned attr, unsigned mod);
/* Returns the number of cabled ports that are not Active. */
int index_fabric(ibnd_fabric_t *fabric);
/* Returns the number of LIDs that are zero, out of range or given twice. */
int claim_lids(int base, int lmc);
void read_tables(void);

/* routes.c */
/* Cables between switch s and the destination when following `tables`, or BROKEN. */
int follow(const struct sw *tables, int s, int lid, const struct end *to, int *hops);
struct channel *out_of(int s, int lid);
void depend(struct channel *c, int vl, const struct channel *next, int next_vl);
int has_credit_loop(void);
/* Sends every host's traffic to every host LID; returns the number of pairs that do not arrive. */
long all_to_all(double *stretch);
/* Returns the number of switches that some host's switch cannot reach by LID. */
int unreachable_switches(void);
int manager_lid(ibnd_port_t *port);
/* Returns the number of end ports that name another manager than most do, plus the switches
 * whose traps cannot reach it. */
int orphans(void);

/* paths.c */
void print_sa_rate(long count);
/* Rebuilds the dependencies on the VLs that each pair really uses.
 * Returns the number of those VLs, or 0 if a pair has no path or is mapped to VL15. */
int depend_by_sl(void);

/* quality.c */
double host_rate(int h);
void print_quality(void);

/* jobs.c */
/* Each line of the file is one job: its hosts in order of rank. */
void print_jobs(const char *path);

/* changes.c */
void save_tables(const char *path);
/* Counts (sending switch, host) routes: those that the change broke, and intact ones
 * moved anyway. */
void compare_tables(const char *path);
