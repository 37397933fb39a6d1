/* What a storm can do. Faults of the fabric go through the commands of `ibfm-sim ctl`, so that the
 * log of a storm reads as a script. */
#include "mad/wire/ib.h"
#include "tests/storm/storm.h"

#include <inttypes.h>

enum { GROUPS = 3, TEXT_BYTES = 96 };

/* Ends a fault when its time is up. */
struct remedy {
	struct storm *storm;
	struct timer timer;
	void (*apply)(struct storm *storm, const struct remedy *remedy);
	uint32_t subject;
	char text[TEXT_BYTES];
};

static void run_line(struct storm *storm, const char *line)
{
	storm_say(storm, "%s", line);
	rig_fault(storm->rig, "%s", line);
	safety_take_stock(storm->safety);
}

PRINTF_LIKE(2, 3) static void fault(struct storm *storm, const char *format, ...)
{
	char line[TEXT_BYTES];

	FORMAT_ARGUMENTS(line, format);
	run_line(storm, line);
}

static void apply_remedy(void *context)
{
	struct remedy *remedy = context;

	remedy->apply(remedy->storm, remedy);
}

static void run_text(struct storm *storm, const struct remedy *remedy)
{
	run_line(storm, remedy->text);
}

PRINTF_LIKE(3, 4)
static struct remedy *later(struct storm *storm, usec_t delay, const char *format, ...)
{
	struct remedy *remedy = NEW(struct remedy);

	*remedy = (struct remedy){ .storm = storm, .apply = run_text };
	FORMAT_ARGUMENTS(remedy->text, format);
	timer_init(&remedy->timer, &storm->rig->clock, apply_remedy, remedy);
	timer_start(&remedy->timer, delay);
	VEC_PUSH(&storm->remedies, remedy);
	return remedy;
}

void storm_abate(struct storm *storm)
{
	VEC_FOREACH (each, &storm->remedies) {
		if (timer_running(&(*each)->timer))
			apply_remedy(*each);
		timer_stop(&(*each)->timer);
		free(*each);
	}
	VEC_FREE(&storm->remedies);
}

static unsigned below(struct storm *storm, unsigned limit)
{
	return random_below(&storm->random, limit);
}

/* From a millisecond to half a minute, with every order of magnitude as likely. */
static usec_t some_time(struct storm *storm)
{
	usec_t least = MILLISECONDS << below(storm, 15);

	return least + below(storm, least);
}

struct victim {
	uint32_t node, port;
	unsigned number;
	char name[32];
	usec_t duration;
};

static struct victim victim_at(struct storm *storm, uint32_t index)
{
	const struct port *port = fabric_port(storm->rig->fabric, index);
	const char *description = port_node(storm->rig->fabric, port)->description;
	struct victim victim = { port->node, index, port->number, .duration = some_time(storm) };

	snprintf(victim.name, sizeof(victim.name), "%.*s", (int)strcspn(description, " "),
		 description);
	return victim;
}

static struct victim some_cable(struct storm *storm)
{
	struct victim victim = victim_at(
		storm, storm_pick(storm, below(storm, 5) ? &storm->trunks : &storm->hosts));

	safety_disturb_cable(storm->safety, victim.port, victim.duration);
	return victim;
}

static uint32_t some_end_port(struct storm *storm)
{
	if (below(storm, 3) == 0)
		return storm_pick(storm, &storm->hosts);
	return fabric_node(storm->rig->fabric, storm_pick(storm, &storm->switches))->first_port;
}

static struct rig_manager *manager_on(const struct storm *storm, uint32_t node)
{
	VEC_FOREACH (each, &storm->rig->managers)
		if (fabric_port(storm->rig->fabric, (*each)->port)->node == node)
			return *each;
	return NULL;
}

/* Never a manager's own: what happens to that is a restart of the manager. */
static struct victim some_node(struct storm *storm)
{
	struct victim victim;

	do
		victim = victim_at(storm, some_end_port(storm));
	while (manager_on(storm, victim.node));
	safety_disturb_node(storm->safety, victim.node, victim.duration);
	return victim;
}

static void pull_cable(struct storm *storm)
{
	struct victim cable = some_cable(storm);

	fault(storm, "unlink %s %u", cable.name, cable.number);
	later(storm, cable.duration, "relink %s %u", cable.name, cable.number);
}

static void flap_cable(struct storm *storm)
{
	struct victim cable = some_cable(storm);

	fault(storm, "flap %s %u 1000 %.3f", cable.name, cable.number,
	      (double)cable.duration / MILLISECONDS / (2 + below(storm, 20)));
	later(storm, cable.duration, "flap %s %u 0", cable.name, cable.number);
}

static void degrade_cable(struct storm *storm)
{
	struct victim cable = some_cable(storm);

	fault(storm, "degrade %s %u %s", cable.name, cable.number,
	      below(storm, 2) ? "1xSDR" : "4xDDR");
	later(storm, cable.duration, "degrade %s %u none", cable.name, cable.number);
}

static void restart_node(struct storm *storm)
{
	fault(storm, "restart %s", some_node(storm).name);
}

static void cut_power(struct storm *storm)
{
	struct victim node = some_node(storm);

	fault(storm, "power %s off", node.name);
	later(storm, node.duration, "power %s on", node.name);
}

static void misbehave(struct storm *storm)
{
	static const struct {
		const char *verb, *on, *off;
	} ways[] = {
		{ "silent", "on", "off" },
		{ "drop-sets", "on", "off" },
		{ "drop-sets", "on 0x19", "off" },
		{ "drop-set-answers", "on", "off" },
		{ "drop-traps", "on", "off" },
		{ "loss", "10", "0" },
		{ "loss", "40", "0" },
		{ "delay", "30", "0" },
		{ "delay", "700", "0" },
		{ "duplicate", "50", "0" },
		{ "busy", "50", "0" },
	};
	unsigned way = below(storm, ARRAY_LENGTH(ways));
	struct victim node = some_node(storm);

	fault(storm, "%s %s %s", ways[way].verb, node.name, ways[way].on);
	later(storm, node.duration, "%s %s %s", ways[way].verb, node.name, ways[way].off);
}

static void plant_foreign_key(struct storm *storm)
{
	struct victim node = some_node(storm);

	fault(storm, "m-key %s %u 0xbad %u", node.name, node.number, below(storm, 3));
	later(storm, node.duration, "m-key %s %u 0", node.name, node.number);
}

static void duplicate_guid(struct storm *storm)
{
	const struct fabric *fabric = storm->rig->fabric;
	struct victim node = some_node(storm), twin = some_node(storm);

	safety_disturb_node(storm->safety, twin.node, node.duration);
	fault(storm, "guid %s 0x%" PRIx64, node.name, fabric_node(fabric, twin.node)->guid);
	later(storm, node.duration, "guid %s 0x%" PRIx64, node.name,
	      fabric_node(fabric, node.node)->guid);
}

static void flood_traps(struct storm *storm)
{
	static const int traps[] = { 128, 129, 131, 144 };
	struct victim port = victim_at(storm, storm_pick(storm, &storm->trunks));

	fault(storm, "trap-flood %s %u %d 300 %u", port.name, port.number,
	      traps[below(storm, ARRAY_LENGTH(traps))], 1 + below(storm, 10));
}

static void raise_counter(struct storm *storm)
{
	struct victim port = victim_at(storm, storm_pick(storm, &storm->trunks));

	fault(storm, "raise %s %u SymbolErrorCounter %u", port.name, port.number,
	      below(storm, 99999));
}

static void corrupt_table(struct storm *storm)
{
	struct victim port = victim_at(storm, storm_pick(storm, &storm->trunks));
	uint16_t lid = sim_end_port(storm->rig->sim, storm_pick(storm, &storm->hosts))->lid;

	safety_corrupt(storm->safety);
	fault(storm, "route %s %u %u", port.name, MAX(lid, 1), port.number);
}

static void revive(struct storm *storm, const struct remedy *remedy)
{
	storm_start_manager(storm, storm->rig->managers.items[remedy->subject]);
}

static void kill_manager(struct storm *storm)
{
	unsigned index = below(storm, storm->rig->managers.count);

	if (storm->options->spares_managers || !storm->rig->managers.items[index]->manager)
		return;
	storm_say(storm, "kill manager %u", index);
	rig_kill(storm->rig->managers.items[index]);

	struct remedy *remedy = later(storm, some_time(storm), "start");
	remedy->apply = revive;
	remedy->subject = index;
}

void storm_blind_manager(struct storm *storm)
{
	static const char *const ways[] = { "on", "on", "on 0x19" };
	struct victim node = some_node(storm);
	usec_t duration = (15 + below(storm, 45)) * SECONDS;

	safety_disturb_node(storm->safety, node.node, duration);
	fault(storm, "silent %s %s", node.name, ways[below(storm, ARRAY_LENGTH(ways))]);
	later(storm, duration, "silent %s off", node.name);
	if (below(storm, 4))
		kill_manager(storm);
}

static void reload(struct storm *storm)
{
	storm_configure(storm, below(storm, UINT16_MAX));
	storm_command(storm, "reload", NULL);
}

static void rebalance(struct storm *storm)
{
	storm_command(storm, "rebalance", NULL);
}

static void undrain(struct storm *storm, const struct remedy *remedy)
{
	storm_command(storm, remedy->subject ? "port enable" : "undrain", remedy->text);
}

static void maintain(struct storm *storm)
{
	static const char *const commands[] = { "drain", "drain", "port disable", "port reset" };
	struct victim port = victim_at(storm, storm_pick(storm, &storm->trunks));
	unsigned choice = below(storm, ARRAY_LENGTH(commands));
	struct remedy *remedy =
		choice ? later(storm, port.duration, "%s:%u", port.name, port.number)
		       : later(storm, port.duration, "%s", port.name);

	remedy->apply = undrain;
	remedy->subject = choice >= 2;
	storm_command(storm, commands[choice], remedy->text);
}

void storm_write_membership(const struct storm *storm, uint8_t *mad, uint32_t host, unsigned nth,
			    bool join)
{
	const struct sma_end_port *end = sim_end_port(storm->rig->sim, host);
	ib_member_rec_t record = { .mgid.raw = { 0xff, 0x12, 0x60, 0x1b, 0xff,
						 0xff, [15] = nth + 1 },
				   .port_gid.unicast = { htobe64(end->prefix), htobe64(end->guid) },
				   .qkey = htobe32(0x0b1b),
				   .pkey = 0xffff,
				   .scope_state = 0x21 };

	memset(mad, 0, MAD_BYTES);
	mad_header_write(mad, &(struct mad_header){ UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
						    join ? UMAD_METHOD_SET : UMAD_SA_METHOD_DELETE,
						    .tid = clock_now(&storm->rig->clock),
						    .attribute = UMAD_SA_ATTR_MCMEMBER_REC });
	put_be64(mad + offsetof(ib_sa_mad_t, comp_mask), join ? 0x130c7 : 0x10003);
	memcpy(mad + offsetof(ib_sa_mad_t, data), &record, sizeof(record));
}

static void join_or_leave(struct storm *storm)
{
	unsigned group = below(storm, GROUPS);
	bool join = below(storm, 4);

	for (unsigned i = 0; i < 4; i++) {
		struct victim host = victim_at(storm, storm_pick(storm, &storm->hosts));
		struct transport *port = sim_transport_open(storm->rig->sim, host.port);
		uint8_t mad[MAD_BYTES];

		storm_say(storm, "%s %s group %u", host.name, join ? "joins" : "leaves", group);
		storm_write_membership(storm, mad, host.port, group, join);
		port->ops->send(
			port,
			&(struct mad_message){
				{ sim_end_port(storm->rig->sim, host.port)->sm_lid, .qpn = 1 },
				mad,
				sizeof(mad) },
			0);
		port->ops->close(port);
	}
}

void storm_strike(struct storm *storm)
{
	static const struct {
		void (*strike)(struct storm *storm);
		unsigned weight;
	} faults[] = {
		{ pull_cable, 50 },	  { flap_cable, 10 },	 { degrade_cable, 8 },
		{ restart_node, 10 },	  { cut_power, 12 },	 { misbehave, 24 },
		{ plant_foreign_key, 4 }, { duplicate_guid, 2 }, { flood_traps, 3 },
		{ raise_counter, 2 },	  { corrupt_table, 1 },	 { kill_manager, 10 },
		{ reload, 10 },		  { rebalance, 6 },	 { maintain, 12 },
		{ join_or_leave, 16 },
	};
	unsigned total = 0, index = 0;

	if (storm->options->extra_fault && below(storm, 8) == 0) {
		storm->options->extra_fault(storm);
		return;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(faults); i++)
		total += faults[i].weight;
	for (unsigned lot = below(storm, total); lot >= faults[index].weight; index++)
		lot -= faults[index].weight;
	faults[index].strike(storm);
}
