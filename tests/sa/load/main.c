/* Measures the SA within one process, on the virtual fabric: see bench/administration.sh.
 *
 * Requests are handed to the manager's port and answers taken from it, so that the times are the
 * manager's own, apart from the writes that the virtual switches take. */
#include "fabric/gid.h"
#include "fabric/topology/topology.h"
#include "mad/wire/ib.h"
#include "manager/features.h"
#include "sim/sim.h"

#include <error.h>
#include <time.h>

enum {
	PATHS = 1000000,
	WINDOW = 32,
	JOIN_MASK = 0x10083,
	CREATE_MASK = 0x173f7,
	PATH_MASK = 0x340c
};

static struct clock virtual_clock;
static struct inline_workers workers;
static struct transport *transport;
static const struct transport_ops *real_ops;
static struct manager *manager;
static VEC(struct host {
	uint64_t guid;
	uint16_t lid;
}) hosts;
static uint64_t answers;
static double longest_turn; /* in seconds */

static int take_answers(struct transport *port, const struct mad_message *message, usec_t timeout)
{
	struct mad_header header = mad_header_read(message->bytes);

	if (header.class != UMAD_CLASS_SUBN_ADM)
		return real_ops->send(port, message, timeout);
	if (header.status)
		error(1, 0, "a request got status 0x%x", header.status);
	answers++;
	return 0;
}

/* Here jobs run on the loop, too, which they do not in the daemon. */
static void step(void)
{
	bool is_job = timer_running(&workers.timer) &&
		      workers.timer.deadline == clock_next_deadline(&virtual_clock);
	double began = stopwatch_seconds();

	clock_step(&virtual_clock, clock_next_deadline(&virtual_clock));
	if (!is_job)
		longest_turn = MAX(longest_turn, stopwatch_seconds() - began);
}

static void ask(const struct host *host, uint8_t method, uint16_t attribute, uint64_t mask,
		const void *record, size_t size)
{
	static uint64_t tid;
	struct umad_sa_packet packet = { .comp_mask = htobe64(mask) };

	mad_header_write((uint8_t *)&packet,
			 &(struct mad_header){ UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, method,
					       0, ++tid, attribute });
	memcpy(packet.data, record, size);
	transport->listener.received(transport->listener.context,
				     &(struct mad_message){ { .lid = host->lid, .qpn = 1 },
							    (uint8_t *)&packet,
							    sizeof(packet) });
}

static void await(uint64_t count)
{
	for (answers = 0; answers < count;)
		step();
}

static void measure_paths(void)
{
	struct random random = { 1 };
	clock_t cpu = clock();
	double began = stopwatch_seconds();

	for (unsigned sent = 0; sent < PATHS; sent += WINDOW) {
		for (unsigned i = 0; i < WINDOW; i++) {
			const struct host *from = &hosts.items[random_below(&random, hosts.count)];
			const struct host *to = &hosts.items[random_below(&random, hosts.count)];
			ib_path_rec_t path = { .num_path = 1, .pkey = IB_DEFAULT_PKEY };

			gid_write(&path.sgid, (struct gid){ LINK_LOCAL_PREFIX, from->guid });
			gid_write(&path.dgid, (struct gid){ LINK_LOCAL_PREFIX, to->guid });
			ask(from, UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, PATH_MASK, &path,
			    sizeof(path));
		}
		await(WINDOW);
	}
	printf("paths_per_s=%.0f\n", PATHS / (stopwatch_seconds() - began));
	printf("path_cpu_us=%.2f\n", (double)(clock() - cpu) / PATHS);
}

/* Every host at once: the broadcast group, or else a solicited-node group of its own. */
static void measure_joins(struct sim *sim, const char *name, bool broadcast)
{
	double began = stopwatch_seconds();

	sim_clear_counters(sim);
	for (size_t i = 0; i < hosts.count; i++) {
		struct gid own = { mgid_prefix(SCOPE_LINK_LOCAL, SIGNATURE_IPV6, 0xffff0000),
				   0x1ff000000 + i };
		ib_member_rec_t member = {
			.mtu = 0x84, .pkey = IB_DEFAULT_PKEY, .rate = 0x83, .scope_state = 1
		};

		gid_write(&member.mgid,
			  broadcast ? mgid_broadcast(SCOPE_LINK_LOCAL, PKEY_DEFAULT) : own);
		gid_write(&member.port_gid, (struct gid){ LINK_LOCAL_PREFIX, hosts.items[i].guid });
		ask(&hosts.items[i], UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC,
		    broadcast ? JOIN_MASK : CREATE_MASK, &member, sizeof(member));
	}
	await(hosts.count);
	printf("%s_last_answer_s=%.3f\n", name, stopwatch_seconds() - began);
	for (uint64_t sets = UINT64_MAX; sets != sim_counters(sim, NO_INDEX)->sets;) {
		usec_t quiet_at = clock_now(&virtual_clock) + 100 * MILLISECONDS;

		sets = sim_counters(sim, NO_INDEX)->sets;
		while (clock_next_deadline(&virtual_clock) < quiet_at)
			step();
	}
	printf("%s_trees_written_s=%.3f\n%s_writes=%ju\n", name, stopwatch_seconds() - began, name,
	       (uintmax_t)sim_counters(sim, NO_INDEX)->mft_sets);
}

static void measure_table(void)
{
	double began = stopwatch_seconds();

	ask(&hosts.items[0], UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_PORT_INFO_REC, 0, "", 0);
	await(1);
	printf("port_table_s=%.3f\n", stopwatch_seconds() - began);
}

int main(int argc, char **argv)
{
	struct error failure = { "usage: sa-load RECIPE" };
	struct fabric *topology = argc == 2 ? topology_generate(argv[1], &failure) : NULL;
	static struct transport_ops ops;

	if (!topology)
		error(2, 0, "%s", failure.text);
	log_set_threshold(LOG_LEVEL_WARNING);
	clock_init_virtual(&virtual_clock);
	inline_workers_init(&workers, &virtual_clock, MILLISECONDS);

	struct sim *sim = sim_create(topology, &virtual_clock, 1);
	transport = sim_transport_open(sim, topology_first_host(topology));
	real_ops = transport->ops;
	ops = *real_ops;
	ops.send = take_answers;
	transport->ops = &ops;
	manager = manager_create(&(struct manager_options){ transport, &virtual_clock,
							    &workers.workers, records_create(),
							    policy_create(), .priority = -1,
							    .features = manager_features },
				 &failure);
	if (!manager)
		error(2, 0, "%s", failure.text);
	while (!manager->times_up)
		clock_step(&virtual_clock, clock_next_deadline(&virtual_clock));

	const struct fabric *fabric = manager->published->fabric;
	VEC_FOREACH (port, &fabric->ports)
		if (port_is_host(fabric, port))
			VEC_PUSH(&hosts, (struct host){ port->guid, port->lid });
	printf("hosts=%zu\n", hosts.count);
	measure_paths();
	measure_joins(sim, "broadcast", true);
	measure_joins(sim, "solicited", false);
	measure_table();
	printf("longest_turn_ms=%.1f\n", 1000 * longest_turn);
	return 0;
}
