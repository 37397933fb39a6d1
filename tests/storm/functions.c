/* Storms of virtual ports. Hypervisors add, remove, hand over and migrate functions on adapters of
 * every variant, while cables flap, SMPs are lost, and managers are killed. After every Set:
 *
 * - No Set has given a running function, or set running one that has, another tenant's key.
 * - No Set has made two functions run under one GUID.
 * - No host has a tenant's key.
 *
 * An SMP names a function by its index alone, so one that is handed over between the manager's last
 * look at its GUID and the Sets that follow is excused. At the end, every GUID runs in one place
 * with just its own keys, and each switch port has just the keys of the functions behind it. */
#include "tests/virtual/functions.h"
#include "mad/wire/virtual.h"
#include "tests/storm/storm.h"

enum { HOSTS = 8, INDICES = 3, GUIDS = 12, TENANT_COUNT = 3, FIRST_KEY = 0x8010, EVENTS = 60 };

/* Long enough for every attempt at a Get and then at a Set. */
#define HANDOVER_RACE (3 * SECONDS)

#define POLICY                                                                             \
	ENABLED "partitions:\n"                                                            \
		"- {name: a, pkey: 0x10, full: [0x0200000000000100-0x0200000000000103]}\n" \
		"- {name: b, pkey: 0x11, full: [0x0200000000000104-0x0200000000000107]}\n" \
		"- {name: c, pkey: 0x12, full: [0x0200000000000108-0x020000000000010b]}\n"

struct weather {
	struct rig *rig;
	struct random random;
	struct sma_node *hosts[HOSTS];
	usec_t handed_at[HOSTS][INDICES + 1];
	bool lossy;
	unsigned activations;
	struct error objection;
};

static uint16_t key_of(uint64_t guid)
{
	return FIRST_KEY + (guid - VF(0)) / (GUIDS / TENANT_COUNT);
}

static bool holds(const struct sma_node *node, unsigned index, uint16_t key)
{
	return sma_vport_match_pkey(node, 1, index, key) >= 0;
}

static bool runs(const struct sma_node *node, unsigned index, uint64_t guid)
{
	return sma_vport_is_up(node, 1, index) && sma_vport(node, 1, index)->guid == guid;
}

/* One that was handed a GUID while running, and has been stripped of its keys, does not count. */
static unsigned count_running(const struct weather *weather, uint64_t guid)
{
	unsigned count = 0;

	for (unsigned host = 0; host < HOSTS; host++)
		for (unsigned index = 1; index <= INDICES; index++)
			count += runs(weather->hosts[host], index, guid) &&
				 holds(weather->hosts[host], index, key_of(guid));
	return count;
}

static bool is_excused(const struct weather *weather, unsigned host, unsigned index)
{
	return clock_now(&weather->rig->clock) - weather->handed_at[host][index] <
	       (weather->lossy ? HANDOVER_RACE : 200);
}

static void judge_function(struct weather *weather, unsigned host, unsigned index, bool activated)
{
	const struct sma_node *node = weather->hosts[host];
	uint64_t guid = sma_vport(node, 1, index)->guid;

	for (unsigned key = FIRST_KEY; key < FIRST_KEY + TENANT_COUNT; key++)
		if (key != key_of(guid) && holds(node, index, key))
			error_set(&weather->objection, "vport %u of h%u runs with the key 0x%x",
				  index, host, key);
	for (unsigned other = 0; activated && other < HOSTS * INDICES; other++) {
		const struct sma_node *rival = weather->hosts[other / INDICES];

		if ((rival != node || other % INDICES + 1 != index) &&
		    runs(rival, other % INDICES + 1, guid) && !rival->variants.stays_active &&
		    !is_excused(weather, other / INDICES, other % INDICES + 1) &&
		    holds(rival, other % INDICES + 1, key_of(guid)) && !weather->lossy)
			error_set(&weather->objection, "vport %u of h%u runs beside one of h%u",
				  index, host, other / INDICES);
	}
}

static void judge_set(void *context, const struct sim_set *set)
{
	struct weather *weather = context;
	unsigned index = set->header.modifier >> VPORT_INDEX_SHIFT;
	bool of_info = set->header.attribute == VENDOR_VPORT_INFO;
	bool of_keys =
		set->header.attribute == VENDOR_VPORT_PKEY_TABLE && !(uint16_t)set->header.modifier;

	for (unsigned host = 0; host < HOSTS && !*weather->objection.text; host++) {
		const struct sma_node *node = weather->hosts[host];

		for (unsigned key = FIRST_KEY; key < FIRST_KEY + TENANT_COUNT; key++)
			if (holds(node, 0, key) || sma_match_pkey(node, 1, key) >= 0)
				error_set(&weather->objection, "h%u has the key 0x%x", host, key);
		if (node != sim_node(weather->rig->sim, set->node) || set->status || !index ||
		    !(of_info || of_keys) || !sma_vport_is_up(node, 1, index))
			continue;
		weather->activations += of_info;
		if (!is_excused(weather, host, index))
			judge_function(weather, host, index, of_info);
	}
}

static void hand_over(struct weather *weather, unsigned host, unsigned index, uint64_t guid)
{
	weather->handed_at[host][index] = clock_now(&weather->rig->clock);
	give(weather->rig, host_name(host), index, guid);
}

static void disturb(struct weather *weather)
{
	struct rig *rig = weather->rig;
	unsigned host = random_below(&weather->random, HOSTS),
		 index = 1 + random_below(&weather->random, INDICES),
		 choice = random_below(&weather->random, 20);
	const struct sma_vport *vport = sma_vport(weather->hosts[host], 1, index);
	uint64_t guid = vport ? vport->guid : 0;

	if (choice < 3 && vport) {
		unsigned target = (host + 1 + random_below(&weather->random, HOSTS - 1)) % HOSTS;

		hand_over(weather, target, index, guid);
		rig_run(rig, (usec_t)16 << random_below(&weather->random, 16));
		sma_take_function(weather->hosts[host], 1, index);
	} else if (choice < 6 && vport) {
		sma_take_function(weather->hosts[host], 1, index);
	} else if (choice == 6) {
		rig_fault(rig, "flap h%u 1 1 %u", host, 1 + index * 100);
	} else if (choice == 7) {
		rig_restart(rig->managers.items[index % rig->managers.count]);
	} else if (choice == 8) {
		/* One spine stays whole: no manager can know what runs where it has never been. */
		rig_fault(rig, "flap spine0 %u 1 300", 1 + host / 2);
	} else if (choice == 9) {
		rig_fault(rig, "drop-traps h%u %s", host, index == 1 ? "off" : "on");
	} else if (choice == 10 && weather->lossy) {
		rig_fault(rig, "loss h%u %u", host, 3 * index);
	} else {
		hand_over(weather, host, index, VF(random_below(&weather->random, GUIDS)));
	}
}

static void judge_end(struct weather *weather)
{
	for (unsigned host = 0; host < HOSTS; host++) {
		const struct sma_node *node = weather->hosts[host];

		REQUIRE(sma_vport_is_up(node, 1, 0), "h%u is out of service", host);
		for (unsigned key = FIRST_KEY; key < FIRST_KEY + TENANT_COUNT; key++) {
			char text[8];
			bool needed = false;

			for (unsigned index = 1; index <= INDICES; index++) {
				const struct sma_vport *vport = sma_vport(node, 1, index);
				bool has =
					sma_vport_is_up(node, 1, index) && holds(node, index, key);

				REQUIRE(!has || key == key_of(vport->guid),
					"vport %u of h%u ends with 0x%x", index, host, key);
				REQUIRE(!vport || count_running(weather, vport->guid) == 1,
					"the GUID of vport %u of h%u runs %u times", index, host,
					count_running(weather, vport->guid));
				needed |= has;
			}
			snprintf(text, sizeof(text), "%x", key);
			REQUIRE(needed == !!strstr(guard_of(weather->rig, host_name(host)), text),
				"the switch port before h%u is wrong about 0x%x", host, key);
		}
	}
}

static void choose_variants(struct weather *weather, struct sma_variants *variants)
{
	bool *const choices[] = { &variants->needs_armed,  &variants->own_lids,
				  &variants->fixed_lids,   &variants->stays_on,
				  &variants->stays_active, &variants->resets_pkeys,
				  &variants->own_table_0,  &variants->hidden_while_off };

	for (size_t i = 0; i < ARRAY_LENGTH(choices); i++)
		*choices[i] = !random_below(&weather->random, 3);
}

TEST_SEEDS(tenants_stay_apart_while_functions_come_go_and_migrate, storm_seed_count(40))
{
	uint64_t number = storm_seed(seed);
	struct weather weather = { virtual_rig("fattree2 4", POLICY, number),
				   { number },
				   .lossy = number % 4 == 3 };
	struct rig *rig = weather.rig;

	for (unsigned host = 0; host < HOSTS; host++) {
		weather.hosts[host] = sim_node(rig->sim, rig_node(rig, host_name(host)));
		choose_variants(&weather, &weather.hosts[host]->variants);
	}
	sim_on_set(rig->sim, judge_set, &weather);
	if (number % 3 == 0)
		rig_write_config(rig_add_manager(rig, "h7"), POLICY);
	VEC_FOREACH (manager, &rig->managers)
		rig_start(*manager);
	for (unsigned event = 0; event < EVENTS; event++) {
		rig_run(rig, (usec_t)16 << random_below(&weather.random, 19));
		disturb(&weather);
	}
	sim_heal(rig->sim);
	/* Only the audit finds a table that was reset under the same GUID and state. */
	rig_run(rig, 130 * SECONDS);
	rig_settle(rig);
	REQUIRE(!*weather.objection.text, "seed %ju: %s", (uintmax_t)number,
		weather.objection.text);
	REQUIRE(weather.activations, "no function was made Active");
	judge_end(&weather);
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}
