/* What each text command does. */
#include "sim/verbs.h"

#include "base/bytes.h"

#include <inttypes.h>

enum { MAX_MICROSECONDS = 1000000000 };

#define USUAL_FLAP_INTERVAL (500 * MILLISECONDS)
#define USUAL_TRAP_INTERVAL (1 * MILLISECONDS)

#define FIELD(name, type, member, least, most)                                        \
	{                                                                             \
		name, offsetof(type, member), sizeof((type){ 0 }.member), least, most \
	}
#define ABILITY(name, member, least, most) FIELD(name, struct sma_abilities, member, least, most)
#define TIMING(name, member, least) FIELD(name, struct sim_timing, member, least, MAX_MICROSECONDS)

static const struct field ability_fields[] = {
	ABILITY("capability-mask", capabilities, 0, UINT32_MAX),
	ABILITY("pkeys", partition_cap, 1, UINT16_MAX),
	ABILITY("enforcement-pkeys", enforcement_cap, 0, UINT16_MAX),
	ABILITY("unicast-lids", lft_cap, 1, LID_UNICAST_MAX + 1),
	ABILITY("multicast-lids", mft_cap, 0, LID_PERMISSIVE - LID_MULTICAST_FIRST),
	ABILITY("enhanced-port0", enhanced_port0, 0, 1),
	ABILITY("optimized-sl2vl", optimized_sl_to_vl, 0, 1),
	ABILITY("mtu-code", mtu_cap, MTU_256, MTU_4096),
	ABILITY("vl-code", vl_cap, VLS_1, VLS_15),
	ABILITY("vlarb-high", vlarb_high_cap, 0, 64),
	ABILITY("vlarb-low", vlarb_low_cap, 0, 64),
	ABILITY("guids", guid_cap, 1, UINT8_MAX),
	ABILITY("no-congestion-control", congestion, SMA_CC_SUPPORTED, SMA_CC_LOG_ONLY),
	ABILITY("congestion-blocks", congestion_blocks, 0, UINT8_MAX),
	ABILITY("response-time", response_time, 0, 31),
	ABILITY("extended-counters", extended_counters, 0, 1),
	ABILITY("hides-extended-speeds", hides_extended_speeds, 0, 1),
	ABILITY("repeats-traps", repeats_traps, 0, 1),
	{ NULL },
};

static const struct field timing_fields[] = {
	TIMING("link-latency-us", link_latency, 0),
	TIMING("agent-time-us", agent_time, 0),
	TIMING("training-time-us", training_time, 0),
	TIMING("vl15-queue", vl15_queue, 1),
	{ NULL },
};

static bool act(struct call *call, const union argument *arguments)
{
	const struct sim_verb *verb = call->verb;

	if (verb->on_fabric)
		verb->on_fabric(call->sim);
	else
		verb->on_last(call->sim, call->count > 1 ? arguments[1].port : arguments[0].node);
	return true;
}

static bool flap(struct call *call, const union argument *arguments)
{
	sim_flap(call->sim, arguments[1].port, arguments[2].number,
		 call->count > 3 ? arguments[3].time : USUAL_FLAP_INTERVAL);
	return true;
}

static bool degrade(struct call *call, const union argument *arguments)
{
	sim_degrade(call->sim, arguments[1].port, arguments[2].rate);
	return true;
}

static bool connect_ports(struct call *call, const union argument *arguments)
{
	if (arguments[1].port == arguments[3].port)
		return FAIL(call->error, "a cable needs two ports");
	sim_connect(call->sim, arguments[1].port, arguments[3].port);
	return true;
}

static bool power(struct call *call, const union argument *arguments)
{
	sim_power(call->sim, arguments[0].node, arguments[1].number);
	return true;
}

static bool change_guid(struct call *call, const union argument *arguments)
{
	sim_change_guid(call->sim, arguments[0].node, arguments[1].number);
	return true;
}

static bool describe(struct call *call, const union argument *arguments)
{
	sma_set_description(sim_node(call->sim, arguments[0].node), arguments[1].text);
	return true;
}

static void *fault_of(const struct call *call)
{
	return (char *)sim_faults(call->sim, call->node) + call->verb->fault;
}

/* A fault that is switched on afflicts that attribute, or else all. */
static bool afflict(struct call *call, bool on)
{
	if (on && strstr(call->verb->usage, "ATTRIBUTE"))
		sim_faults(call->sim, call->node)->attribute = call->arguments[2].number;
	return true;
}

static bool set_flag(struct call *call, const union argument *arguments)
{
	*(bool *)fault_of(call) = arguments[1].number;
	return afflict(call, arguments[1].number);
}

static bool set_share(struct call *call, const union argument *arguments)
{
	*(double *)fault_of(call) = arguments[1].share;
	return afflict(call, arguments[1].share > 0);
}

static bool set_delay(struct call *call, const union argument *arguments)
{
	sim_faults(call->sim, call->node)->delay = arguments[1].time;
	return afflict(call, arguments[1].time);
}

static bool set_m_key(struct call *call, const union argument *arguments)
{
	sim_set_m_key(call->sim, arguments[1].port, arguments[2].number, arguments[3].number,
		      arguments[4].number);
	return true;
}

static bool flood(struct call *call, const union argument *arguments)
{
	uint64_t trap = arguments[2].number;

	if ((trap < SMA_TRAP_LINK_CHANGE || trap > SMA_TRAP_FLOW_WATCHDOG) &&
	    trap != SMA_TRAP_LOCAL_CHANGE && trap != SMA_TRAP_SYSTEM_GUID &&
	    trap != SMA_TRAP_VPORT_LOCAL_CHANGE && trap != SMA_TRAP_VPORT_STATE)
		return FAIL(call->error,
			    "trap %" PRIu64
			    " cannot be sent; 128 to 131, 144, 145, 1144 and 1146 can",
			    trap);
	sim_flood_traps(call->sim, arguments[1].port, trap, arguments[3].number,
			call->count > 4 ? arguments[4].time : USUAL_TRAP_INTERVAL);
	return true;
}

static bool raise_counter(struct call *call, const union argument *arguments)
{
	sma_count(sim_port(call->sim, arguments[1].port), arguments[2].number, arguments[3].number);
	return true;
}

static bool plant_route(struct call *call, const union argument *arguments)
{
	sma_plant_route(sim_node(call->sim, call->node), arguments[1].number, arguments[2].number);
	return true;
}

static bool log_congestion(struct call *call, const union argument *arguments)
{
	sma_log_congestion(sim_node(call->sim, call->node),
			   number_of_port(call->sim, arguments[1].port), arguments[2].number,
			   arguments[3].number, arguments[4].number);
	return true;
}

static bool store(struct call *call, void *object, const struct field *field, uint64_t value)
{
	if (value < field->least || value > field->most)
		return FAIL(call->error, "%s must be from %" PRIu64 " to %" PRIu64, field->name,
			    field->least, field->most);
	put_sized((char *)object + field->offset, field->size, value);
	return true;
}

static bool set_timing(struct call *call, const union argument *arguments)
{
	return store(call, sim_timing(call->sim), &timing_fields[arguments[0].number],
		     arguments[1].number);
}

static bool set_ability(struct call *call, const union argument *arguments)
{
	if (!store(call, &sim_node(call->sim, call->node)->abilities,
		   &ability_fields[arguments[1].number], arguments[2].number))
		return false;
	sim_restart(call->sim, call->node);
	return true;
}

static bool set_variant(struct call *call, const union argument *arguments)
{
	return store(call, &sim_node(call->sim, call->node)->variants,
		     &sim_variant_fields[arguments[1].number], arguments[2].number);
}

static bool change_profile(struct call *call, const union argument *arguments)
{
	struct error names = { "" };

	for (size_t i = 0; i < call->sim->profiles.count; i++) {
		const struct sma_profile *profile = call->sim->profiles.items[i];

		if (profile->type != sim_node(call->sim, call->node)->type)
			continue;
		if (!strcasecmp(profile->name, arguments[1].text)) {
			sim_change_profile(call->sim, call->node, profile);
			return true;
		}
		error_set(&names, "%s %s", names.text, profile->name);
	}
	return FAIL(call->error, "such a node can be one of:%s", names.text);
}

static bool burn_firmware(struct call *call, const union argument *arguments)
{
	struct firmware *own = &sim_node(call->sim, call->node)->vendor.firmware, firmware = *own;
	const char *at = arguments[1].text;

	for (size_t i = 0; i < ARRAY_LENGTH(firmware.version); i++) {
		size_t digits = strspn(at, "0123456789");

		if (!digits || digits > 9 ||
		    at[digits] != (i + 1 < ARRAY_LENGTH(firmware.version) ? '.' : '\0'))
			return FAIL(call->error, "\"%s\" is no version, such as 28.40.1000",
				    arguments[1].text);
		firmware.version[i] = strtoul(at, NULL, 10);
		at += digits + 1;
	}
	if (call->count > 2) {
		if (strlen(arguments[2].text) > PSID_BYTES)
			return FAIL(call->error, "a PSID holds at most %d bytes", PSID_BYTES);
		memset(firmware.psid, 0, sizeof(firmware.psid));
		memcpy(firmware.psid, arguments[2].text, strlen(arguments[2].text));
	}
	*own = firmware;
	sim_restart(call->sim, call->node);
	return true;
}

static bool route_adaptively(struct call *call, const union argument *arguments)
{
	struct sma_node *node = sim_node(call->sim, call->node);

	if (!sma_can_route_adaptively(node))
		node->vendor.capabilities[0] |= 1 << VENDOR_CAP_AR_REVISION_1;
	node->forwarding.adaptive = arguments[1].number;
	return true;
}

static bool show_counters(struct call *call, UNUSED const union argument *arguments)
{
	const struct sim_counters *counters = sim_counters(call->sim, call->node);
	const struct {
		const char *name;
		uint64_t value;
	} lines[] = {
		{ "gets", counters->gets },
		{ "sets", counters->sets },
		{ "performance_gets", counters->performance_gets },
		{ "refused_gets", counters->refused_gets },
		{ "refused_sets", counters->refused_sets },
		{ "lft_sets", counters->lft_sets },
		{ "mft_sets", counters->mft_sets },
		{ "traps", counters->traps },
		{ "represses", counters->represses },
		{ "overruns", counters->overruns },
		{ "looped", counters->looped },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(lines); i++)
		fprintf(call->out, "%s=%" PRIu64 "\n", lines[i].name, lines[i].value);
	return true;
}

static bool help(struct call *call, UNUSED const union argument *arguments)
{
	sim_command_help(call->out);
	return true;
}

#define FAULT(member) .fault = offsetof(struct sim_faults, member)

const struct sim_verb sim_verbs[] = {
	{ "unlink", "NODE PORT", "pull a cable", act, CABLED_PORT, .on_last = sim_unlink },
	{ "relink", "NODE PORT", "put it back", act, CABLED_PORT, .on_last = sim_relink },
	{ "flap", "NODE PORT COUNT [MS]", "pull and return it, again and again", flap,
	  CABLED_PORT },
	{ "degrade", "NODE PORT RATE", "train it at a lower rate, such as 1xQDR, or none", degrade,
	  CABLED_PORT },
	{ "connect", "NODE PORT NODE PORT", "lay a new cable", connect_ports, EXTERNAL_PORT },
	{ "restart", "NODE", "restart a node, which comes back blank", act,
	  .on_last = sim_restart },
	{ "power", "NODE on|off", "switch it off or on", power },
	{ "guid", "NODE GUID", "restart it under another GUID", change_guid },
	{ "describe", "NODE TEXT", "change its description", describe },
	{ "ability", "NODE NAME VALUE", "restart it as another kind of device", set_ability,
	  .names = ability_fields },
	{ "profile", "NODE TEXT", "restart it as a real device, such as quantum-2",
	  change_profile },
	{ "firmware", "NODE VERSION [PSID]", "restart it with other firmware", burn_firmware },
	{ "adaptive-routing", "NODE on|off", "say that it routes adaptively, until it restarts",
	  route_adaptively, .needs_switch = true },
	{ "vport", "NODE INDEX GUID|none [PORT]", "give an adapter a function, or remove it",
	  sim_set_function },
	{ "vport-describe", "NODE INDEX TEXT [PORT]", "change a function's description",
	  sim_describe_function },
	{ "vport-variant", "NODE NAME VALUE", "play another reading of virtual ports", set_variant,
	  .names = sim_variant_fields },
	{ "vports-everywhere", "COUNT", "give every adapter so many functions",
	  sim_give_functions_to_all },
	{ "vports", "NODE [PORT]", "show what an adapter's virtual ports hold",
	  sim_list_functions },
	{ "silent", "NODE on|off [ATTRIBUTE]", "answer nothing, but forward", set_flag,
	  FAULT(silent) },
	{ "drop-sets", "NODE on|off [ATTRIBUTE]", "ignore Sets", set_flag, FAULT(drops_sets) },
	{ "drop-set-answers", "NODE on|off [ATTRIBUTE]", "apply Sets, but do not answer", set_flag,
	  FAULT(drops_set_answers) },
	{ "refuse-sets", "NODE on|off [ATTRIBUTE]", "refuse Sets as invalid", set_flag,
	  FAULT(refuses_sets) },
	{ "drop-traps", "NODE on|off", "send no traps", set_flag, FAULT(drops_traps) },
	{ "refuse-vlarb", "NODE on|off", "refuse the arbitration tables", set_flag,
	  FAULT(refuses_vlarb) },
	{ "busy", "NODE PERCENT [ATTRIBUTE]", "answer \"busy\"", set_share, FAULT(busy) },
	{ "loss", "NODE PERCENT", "lose packets that enter the node", set_share, FAULT(loss) },
	{ "duplicate", "NODE PERCENT", "send answers twice", set_share, FAULT(duplicates) },
	{ "delay", "NODE MS [ATTRIBUTE]", "answer late", set_delay },
	{ "m-key", "NODE PORT KEY [PROTECTION [LEASE]]", "hold a foreign M_Key", set_m_key },
	{ "trap-flood", "NODE PORT TRAP COUNT [MS]", "send many traps", flood },
	{ "raise", "NODE PORT NAME VALUE", "add to a port counter, named as by perfquery",
	  raise_counter },
	{ "route", "NODE LID EXIT", "change one entry of a forwarding table", plant_route,
	  .needs_switch = true },
	{ "congested", "NODE PORT LID LID SL", "log a congested flow, from LID to LID",
	  log_congestion, EXTERNAL_PORT, .needs_switch = true },
	{ "timing", "NAME VALUE", "set a latency, or the depth of the VL15 queues", set_timing,
	  .names = timing_fields },
	{ "heal", "", "end every fault", act, .on_fabric = sim_heal },
	{ "counters", "[NODE]", "show the Gets, Sets and refusals of a node, or of all",
	  show_counters },
	{ "clear-counters", "", "start those from 0", act, .on_fabric = sim_clear_counters },
	{ "help", "", "list these commands", help },
	{ NULL },
};
