/* The judge of tests/storm/tenants.h. It reads records as text, and ports from the simulator. */
#include "base/alloc.h"
#include "tests/storm/tenants.h"

#include <inttypes.h>

/* For a manager to find its own port and answer; and for a standby to have copied everything. */
#define TIME_TO_START (1 * SECONDS)
#define TIME_TO_SETTLE (12 * SECONDS)

#define OBJECT(tenancy, ...) \
	((tenancy)->objection.text[0] ? (void)0 : error_set(&(tenancy)->objection, __VA_ARGS__))

static const char *name_of(const struct tenancy *tenancy, unsigned host)
{
	const struct fabric *fabric = tenancy->rig->fabric;

	return port_node(fabric, fabric_port(fabric, tenancy->hosts.items[host]))->description;
}

static uint64_t guid_of(const struct tenancy *tenancy, unsigned host)
{
	return sim_end_port(tenancy->rig->sim, tenancy->hosts.items[host])->guid;
}

struct lookup {
	char guid[20], value[16];
	uint16_t pkey;
};

static void match_member(void *context, UNUSED const char *section, const char *key,
			 const char *value)
{
	struct lookup *lookup = context;

	if (strstr(key, lookup->guid) && !strcmp(value, lookup->value))
		lookup->pkey = strtoul(key, NULL, 16);
}

uint16_t tenancy_recorded(const struct tenancy *tenancy, struct records *records, unsigned tenant,
			  unsigned host)
{
	struct lookup lookup = { 0 };

	snprintf(lookup.guid, sizeof(lookup.guid), "%016" PRIx64, guid_of(tenancy, host));
	snprintf(lookup.value, sizeof(lookup.value), "full t%u", tenant);
	records_each(records, "partition-members", match_member, &lookup);
	return lookup.pkey;
}

/* By node: the lowest node that it is joined to. The caller frees it. */
static uint32_t *find_parts(const struct rig *rig, bool active)
{
	uint32_t *part = NEW_ARRAY(uint32_t, rig->fabric->nodes.count);

	for (uint32_t node = 0; node < rig->fabric->nodes.count; node++)
		part[node] = node;
	for (bool changed = true; changed;) {
		changed = false;
		VEC_FOREACH (port, &rig->fabric->ports) {
			const struct port *peer = port_peer(rig->fabric, port);

			if (!peer || part[port->node] <= part[peer->node])
				continue;

			unsigned state =
				MIN(sim_port(rig->sim, port_index(rig->fabric, port))->state,
				    sim_port(rig->sim, port->peer)->state);
			if (active ? state == SMA_ACTIVE : state != SMA_DOWN) {
				part[port->node] = part[peer->node];
				changed = true;
			}
		}
	}
	return part;
}

static bool in_one_part(const struct tenancy *tenancy, const uint32_t *part, uint32_t a, uint32_t b)
{
	return part[fabric_port(tenancy->rig->fabric, a)->node] ==
	       part[fabric_port(tenancy->rig->fabric, b)->node];
}

bool tenancy_joined(const struct tenancy *tenancy, uint32_t a, uint32_t b, bool active)
{
	SCRATCH uint32_t *part = find_parts(tenancy->rig, active);

	return in_one_part(tenancy, part, a, b);
}

static bool can_learn(const struct tenancy *tenancy, const struct rig_manager *master,
		      unsigned tenant, unsigned host)
{
	for (unsigned i = 0; i < TENANT_MANAGERS; i++) {
		const struct rig_manager *other = tenancy->disks[i].manager;

		if (other->manager &&
		    clock_now(&tenancy->rig->clock) - tenancy->started_at[i] > TIME_TO_START &&
		    tenancy->grants[tenant][host].known_to & 1U << i &&
		    tenancy_joined(tenancy, master->port, other->port, false))
			return true;
	}
	return false;
}

static void excuse_ignorance(struct tenancy *tenancy, const struct rig_manager *master)
{
	for (unsigned tenant = 0; tenant < tenancy->tenants; tenant++)
		for (unsigned host = 0; host < tenancy->hosts.count; host++) {
			struct grant *grant = &tenancy->grants[tenant][host];

			if (grant->verdict == OUT && grant->known_to && !grant->lingers &&
			    tenancy_recorded(tenancy, master->options.records, tenant, host) &&
			    tenancy_joined(tenancy, master->port, tenancy->hosts.items[host],
					   false))
				grant->lingers = !can_learn(tenancy, master, tenant, host);
		}
}

static struct pkey_table keys_of(const struct tenancy *tenancy, unsigned host,
				 uint16_t keys[MOST_KEYS])
{
	const struct port *port = fabric_port(tenancy->rig->fabric, tenancy->hosts.items[host]);
	const struct sma_node *node = sim_node(tenancy->rig->sim, port->node);
	unsigned count = 0;

	for (unsigned i = 0; i < sma_pkey_capacity(node, port->number) && count < MOST_KEYS; i++)
		if (sma_pkey(node, port->number, i) & PKEY_DEFAULT)
			keys[count++] = sma_pkey(node, port->number, i);
	return (struct pkey_table){ keys, count };
}

static bool in_one_tenant(const struct tenancy *tenancy, unsigned a, unsigned b)
{
	for (unsigned tenant = 0; tenant < tenancy->tenants; tenant++) {
		const struct grant *grants = tenancy->grants[tenant];

		if ((grants[a].verdict != OUT || grants[a].lingers) &&
		    (grants[b].verdict != OUT || grants[b].lingers))
			return true;
	}
	return false;
}

/* The first hosts are the managers', which are full members of the default partition. */
void tenancy_watch(struct tenancy *tenancy)
{
	SCRATCH uint32_t *part = find_parts(tenancy->rig, true);
	uint16_t keys[MOST_HOSTS][MOST_KEYS];
	struct pkey_table tables[MOST_HOSTS];

	VEC_FOREACH (each, &tenancy->rig->managers)
		if ((*each)->manager && (*each)->manager->role == ROLE_MASTER)
			excuse_ignorance(tenancy, *each);
	for (unsigned a = TENANT_MANAGERS; a < tenancy->hosts.count; a++) {
		tables[a] = keys_of(tenancy, a, keys[a]);
		for (unsigned b = TENANT_MANAGERS; b < a; b++)
			if (in_one_part(tenancy, part, tenancy->hosts.items[a],
					tenancy->hosts.items[b]) &&
			    pkeys_shared_partition(tables[a], tables[b]) &&
			    !in_one_tenant(tenancy, a, b))
				OBJECT(tenancy,
				       "two tenants can talk at %.6f s: %s and %s, with P_Key "
				       "0x%04x",
				       (double)clock_now(&tenancy->rig->clock) / SECONDS,
				       name_of(tenancy, a), name_of(tenancy, b),
				       pkeys_shared_partition(tables[a], tables[b]));
	}
}

static void match_conflict(void *context, UNUSED const char *section, UNUSED const char *key,
			   const char *value)
{
	struct lookup *lookup = context;

	lookup->pkey |= !!strstr(value, lookup->guid);
}

static bool is_in_conflict(const struct tenancy *tenancy, struct records *records, unsigned host)
{
	struct lookup lookup = { 0 };

	snprintf(lookup.guid, sizeof(lookup.guid), "%016" PRIx64, guid_of(tenancy, host));
	records_each(records, "conflicts", match_conflict, &lookup);
	return lookup.pkey;
}

void tenancy_acknowledged(struct tenancy *tenancy, const struct disk *master, unsigned tenant,
			  unsigned host)
{
	struct grant *grant = &tenancy->grants[tenant][host];
	bool settled = clock_now(&tenancy->rig->clock) - tenancy->disturbed_at > TIME_TO_SETTLE;

	grant->known_to = 0;
	/* A merge may have come between its commit and its answer. */
	if (grant->verdict == IN && is_in_conflict(tenancy, master->manager->options.records, host))
		return;
	for (unsigned i = 0; i < TENANT_MANAGERS; i++) {
		const struct disk *disk = &tenancy->disks[i];
		bool holds = !!tenancy_recorded(tenancy, disk->durable, tenant, host) ==
			     (grant->verdict == IN);
		bool must = disk == master || (settled && disk->manager->manager && !disk->full &&
					       tenancy_joined(tenancy, master->manager->port,
							      disk->manager->port, true));

		grant->known_to |= must << i;
		if (must && !holds)
			OBJECT(tenancy,
			       "an acknowledged change of %s in t%u is not on the disk of %s",
			       name_of(tenancy, host), tenant,
			       disk == master ? "the master" : "a standby");
	}
}

void tenancy_judge_end(struct tenancy *tenancy)
{
	struct rig_manager *master = rig_master(tenancy->rig);

	for (unsigned host = TENANT_MANAGERS; host < tenancy->hosts.count; host++) {
		uint16_t keys[MOST_KEYS];
		struct pkey_table table = keys_of(tenancy, host, keys);
		unsigned expected = 1;

		for (unsigned tenant = 0; tenant < tenancy->tenants; tenant++) {
			enum verdict verdict = tenancy->grants[tenant][host].verdict;
			uint16_t pkey =
				tenancy_recorded(tenancy, master->options.records, tenant, host);

			expected += !!pkey;
			if (pkey ? verdict == OUT
				 : verdict == IN &&
					    !is_in_conflict(tenancy, master->options.records, host))
				OBJECT(tenancy, "an acknowledged change is undone: %s is %s t%u",
				       name_of(tenancy, host), pkey ? "in" : "not in", tenant);
			if (pkey && !pkey_entry(table, pkey))
				OBJECT(tenancy, "%s lacks the key of t%u", name_of(tenancy, host),
				       tenant);
			for (unsigned i = 0; i < TENANT_MANAGERS; i++)
				if (tenancy_recorded(tenancy, tenancy->disks[i].durable, tenant,
						     host) != pkey)
					OBJECT(tenancy, "the disks differ on %s in t%u",
					       name_of(tenancy, host), tenant);
		}
		if (table.count != expected)
			OBJECT(tenancy, "%s has %u keys in place of %u", name_of(tenancy, host),
			       table.count, expected);
	}
}
