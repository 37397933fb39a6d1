/* The probe, its findings, and the way from its recording to profiles. */
#include "probe/probe.h"

#include "hardware/inventory.h"
#include "mad/wire/port_info.h"
#include "probe/findings.h"
#include "probe/questions.h"
#include "tests/sm/devices.h"

static void set_flag(void *flag)
{
	*(bool *)flag = true;
}

/* From the rig's manager, at rest. */
static recording probe_rig(struct rig *rig)
{
	struct manager *manager = rig->manager;
	bool read = false, done = false;
	size_t left_out;
	struct inventory *inventory = inventory_create(
		manager->sm, manager->engine, &rig->clock,
		&(struct inventory_options){ .passed = set_flag, .context = &read });

	inventory_start(inventory, 0);
	RIG_UNTIL(rig, read);

	struct fabric *fabric = sm_snapshot(manager->sm);
	SCRATCH struct hardware *hardware = inventory_for(inventory, fabric);
	inventory_destroy(inventory);

	struct probe *probe = probe_start(&(struct probe_input){
		manager->sm, manager->engine, &rig->clock, fabric, hardware, 0, set_flag, &done });
	RIG_WITHIN(rig, 60 * SECONDS, done);

	recording kinds = probe_finish(probe, &left_out);
	ck_assert_uint_eq(left_out, 0);
	fabric_destroy(fabric);
	return kinds;
}

static struct recorded_kind *kind_of(struct rig *rig, const recording *kinds, const char *name)
{
	VEC_FOREACH (kind, kinds)
		VEC_FOREACH (guid, &kind->nodes)
			if (*guid == sim_node(rig->sim, rig_node(rig, name))->guid)
				return kind;
	test_fail(__FILE__, __LINE__, "%s is of no kind", name);
}

/* "yes: TEXT" or "no: TEXT", of the first finding with that name; valid until the next call. */
static const char *finding(const struct recorded_kind *kind, const char *name)
{
	static struct error found;
	json_auto_t *all = probe_assumptions(kind), *questions = probe_open_questions(kind);

	json_array_extend(all, questions);
	FOR_EACH_JSON (each, all)
		if (!strcmp(json_get_text(each, "name"), name)) {
			bool yes = json_get_flag(each, "holds") || json_get_flag(each, "settled");

			error_set(&found, "%s: %s", yes ? "yes" : "no",
				  json_get_text(each, "text"));
			return found.text;
		}
	return "";
}

static struct recorded_answer *answer_of(struct recorded_kind *kind, uint16_t attribute,
					 uint32_t modifier)
{
	const struct recorded_answer *answer = recorded(kind, CLASS_SMP, attribute, modifier);

	REQUIRE(answer, "%#x with %#x was not asked", attribute, modifier);
	return (struct recorded_answer *)answer;
}

static void bring_up(struct rig *rig)
{
	rig_run(rig, SECONDS);
	rig_start(rig->first ? rig->first : rig_add_manager(rig, NULL));
	rig_settle(rig);
	REQUIRE_SOUND(rig);
}

static struct rig *mixed_rig(void)
{
	struct rig *rig = rig_of_devices("fattree2 8", "quantum-2", "connectx-7", NULL);

	rig_fault(rig, "profile leaf1 switch-ib-2");
	rig_fault(rig, "profile spine1 quantum-2-managed");
	rig_fault(rig, "profile h3 connectx-3");
	rig_fault(rig, "firmware h4 28.39.1002");
	rig_fault(rig, "adaptive-routing leaf2 on");
	return rig;
}

TEST(findings_follow_what_devices_do)
{
	struct rig *rig = mixed_rig();

	bring_up(rig);
	rig_fault(rig, "delay h4 400 0x16"); /* P_KeyTable */
	rig_fault(rig, "refuse-vlarb h3 on");
	rig_fault(rig, "busy h3 30");
	rig_fault(rig, "silent spine1 on 0xff20");

	recording kinds = probe_rig(rig);
	const struct recorded_kind *plain = kind_of(rig, &kinds, "leaf0"),
				   *adaptive = kind_of(rig, &kinds, "leaf2");

	ck_assert_uint_eq(kinds.count, 7);
	ck_assert_uint_eq(plain->nodes.count, 9);
	REQUIRE_CONTAINS(finding(plain, "attributes"), "yes");
	REQUIRE_CONTAINS(finding(plain, "in-time"), "yes");
	REQUIRE_CONTAINS(finding(plain, "static-routes"), "yes");
	REQUIRE_CONTAINS(finding(plain, "counters"), "yes: it gives the 64-bit");
	REQUIRE_CONTAINS(finding(plain, "port-0"), "MTUCap 0, NeighborMTU 0");
	REQUIRE_CONTAINS(finding(plain, "extended-speeds"), "only with");
	REQUIRE_CONTAINS(finding(adaptive, "static-routes"), "no");
	REQUIRE_CONTAINS(finding(adaptive, "ar-table"), "yes");
	REQUIRE_CONTAINS(finding(adaptive, "ar-groups"),
			 "yes: ARInfo's subgroups, 1, are a count:");
	REQUIRE_CONTAINS(finding(kind_of(rig, &kinds, "leaf1"), "congestion"), "no CongestionInfo");
	REQUIRE_CONTAINS(finding(kind_of(rig, &kinds, "spine1"), "ar-info"),
			 "no: ARInfo with modifier 0 gets no answer");
	REQUIRE_CONTAINS(finding(kind_of(rig, &kinds, "h4"), "in-time"),
			 "no: its slowest answer, P_KeyTable, took 400");
	REQUIRE_CONTAINS(finding(kind_of(rig, &kinds, "h3"), "attributes"),
			 "no: VLArbitrationTable with modifier 0x10000 is refused");
	VEC_FOREACH (answer, &kind_of(rig, &kinds, "h3")->answers)
		ck_assert_uint_lt(answer->attribute, VENDOR_ATTRIBUTES);
	recording_free(&kinds);
	rig_destroy(rig);
}

/* The virtual switches share the guesses, so here they are made wrong. */
TEST(a_wrong_guess_is_not_settled)
{
	struct rig *rig = mixed_rig();

	bring_up(rig);

	recording kinds = probe_rig(rig);
	struct recorded_kind *kind = kind_of(rig, &kinds, "leaf2");

	answer_of(kind, VENDOR_AR_INFO, 0)->data[AR_INFO_SUBGROUPS] = 0;
	REQUIRE_CONTAINS(finding(kind, "ar-groups"),
			 "yes: ARInfo's subgroups, 0, are a count less one");
	answer_of(kind, VENDOR_AR_INFO, 0)->data[AR_INFO_SUBGROUPS] = 2;
	REQUIRE_CONTAINS(finding(kind, "ar-groups"), "no");
	memcpy(answer_of(kind, VENDOR_AR_LINEAR_TABLE, 1)->data,
	       answer_of(kind, VENDOR_AR_LINEAR_TABLE, 0)->data, SMP_DATA_BYTES);
	REQUIRE_CONTAINS(finding(kind, "ar-table"), "no: with the block as the modifier");

	REQUIRE_CONTAINS(finding(kind, "hierarchy"), "no");
	for (unsigned port = 1; port <= PROBED_HIERARCHY_PORTS; port++) {
		struct recorded_answer *answer = answer_of(kind, ATTRIBUTE_HIERARCHY_INFO, port);

		answer->status = 0;
		put_be32(answer->data + 12, 3 << 24 | 1);
		put_be32(answer->data + 16, 2 << 24 | (port + 1) / 2);
		put_be32(answer->data + 20, 1 << 24 | ((port - 1) % 2 + 1));
	}
	REQUIRE_CONTAINS(finding(kind, "hierarchy"),
			 "yes: a level has its selector from bit 24, and its value from bit 0");
	recording_free(&kinds);
	rig_destroy(rig);
}

static recording through_text(const recording *kinds)
{
	SCRATCH char *text = recording_write(kinds);
	recording copy = { 0 };
	struct error error;

	REQUIRE(recording_read(&copy, text, &error), "%s", error.text);
	return copy;
}

/* Blank nodes with the same IDs, as a dump gives them. */
static struct rig *rig_from(const struct rig *original, const recording *kinds)
{
	struct fabric *fabric = fabric_clone(original->fabric);

	for (uint32_t i = 0; i < fabric->nodes.count; i++)
		fabric_node(fabric, i)->device_id = sim_node(original->sim, i)->device_id;

	struct rig *rig = rig_create_from(fabric, 0);
	sim_take_recording(rig->sim, kinds);
	return rig;
}

static void require_alike(const struct recorded_kind *first, const struct recorded_kind *second)
{
	ck_assert_uint_eq(first->nodes.count, second->nodes.count);
	ck_assert_uint_eq(first->answers.count, second->answers.count);
	VEC_FOREACH (a, &first->answers) {
		const struct recorded_answer *b =
			recorded(second, a->class, a->attribute, a->modifier);

		REQUIRE(b && a->status == b->status && !a->time_count == !b->time_count &&
				(a->class == UMAD_CLASS_PERF_MGMT ||
				 !memcmp(a->data, b->data, sizeof(a->data))),
			"%s with %#x of device %#x differs", a->name, a->modifier,
			first->device_id);
		REQUIRE(llabs(recorded_time(a) - recorded_time(b)) < MILLISECONDS,
			"%s takes another time", a->name);
	}
}

TEST_SEEDS(a_recording_plays_the_devices_that_it_was_taken_from, 4)
{
	static const char *const oddities[][2] = {
		{ "ability h4 vl-code 2", "ability leaf1 unicast-lids 4096" },
		{ "ability h4 pkeys 16", "ability leaf2 optimized-sl2vl 0" },
		{ "ability h3 no-congestion-control 2", "ability leaf1 enforcement-pkeys 0" },
		{ "delay leaf1 15 0x19", "ability h4 extended-counters 0" },
	};
	struct rig *rig = mixed_rig();

	rig_fault(rig, "%s", oddities[seed][0]);
	rig_fault(rig, "%s", oddities[seed][1]);
	rig_fault(rig, "adaptive-routing leaf2 on");
	bring_up(rig);

	recording first = probe_rig(rig), stored = through_text(&first);
	struct rig *replay = rig_from(rig, &stored);

	recording_free(&stored);
	bring_up(replay);

	recording second = probe_rig(replay);
	ck_assert_uint_eq(second.count, first.count);
	VEC_FOREACH (node, &rig->fabric->nodes)
		require_alike(kind_of(rig, &first, node->description),
			      kind_of(replay, &second, node->description));
	rig_fault(replay, "profile leaf0 probed-2");
	recording_free(&first);
	recording_free(&second);
	rig_destroy(replay);
	rig_destroy(rig);
}

TEST_SEEDS(any_recorded_bytes_can_be_judged_and_played, 12)
{
	struct rig *rig = rig_of_devices("ring 3 1", "quantum-2", "connectx-7", NULL);
	struct random random = { seed };

	rig_fault(rig, "adaptive-routing sw1 on");
	rig_start(rig->first);
	rig_wait_up(rig->first);

	recording kinds = probe_rig(rig);
	VEC_FOREACH (kind, &kinds) {
		VEC_FOREACH (answer, &kind->answers)
			for (size_t i = 0; i < SMP_DATA_BYTES; i++)
				if (random_fraction(&random) < 0.1 * seed)
					answer->data[i] =
						seed % 2 ? (uint8_t)(256 * random_fraction(&random))
						: seed % 4 ? 0xff
							   : 0;
		REQUIRE_CONTAINS(finding(kind, "attributes"), "yes");
	}

	struct rig *replay = rig_from(rig, &kinds);
	for (uint32_t node = 0; node < rig->fabric->nodes.count; node++) {
		const struct sma_node *played = sim_node(replay->sim, node);

		ck_assert(played->vendor.answer_count && played->abilities.mtu_cap <= MTU_4096 &&
			  played->abilities.vl_cap >= VLS_1);
	}
	rig_start(rig_add_manager(replay, NULL));
	rig_run(replay, 5 * SECONDS);
	rig_command(replay->first, "status", NULL);
	recording_free(&kinds);
	rig_destroy(replay);
	rig_destroy(rig);
}

#define WITH_KIND(members)                                                                    \
	"{\"format\": 1, \"sha256\": null, \"kinds\": [{\"node_type\": 1, \"vendor_id\": 1, " \
	"\"device_id\": 1, \"port_count\": 1, " members "}]}"
#define WITH_ANSWER(members)                                                         \
	WITH_KIND("\"link_port\": 1, \"nodes\": [], \"answers\": [{\"class\": 129, " \
		  "\"attribute\": 1, \"modifier\": 0, \"status\": 0, " members "}]")

static const char *const faulty[][2] = {
	{ "{\n\"format\": 1,", "line 2" },
	{ "[]", "not of format 1" },
	{ "{\"format\": 1, \"kinds\": []}", "it is damaged" },
	{ WITH_KIND("\"link_port\": 2"), "kind 1: \"link_port\" must be a number from 0 to 1" },
	{ WITH_KIND("\"link_port\": 1, \"nodes\": [7], \"answers\": []"), "node 1 is no GUID" },
	{ WITH_ANSWER("\"microseconds\": [1, 2, 3, 4]"),
	  "answer 1: \"microseconds\" must be a list" },
	{ WITH_ANSWER("\"microseconds\": [-1]"), "must be numbers from 0" },
	{ WITH_ANSWER("\"microseconds\": [], \"data\": \"00\""), "128 hexadecimal digits" },
};

TEST_SEEDS(a_faulty_recording_is_refused_with_its_place, ARRAY_LENGTH(faulty))
{
	recording kinds = { 0 };
	struct error error;

	ck_assert(!recording_read(&kinds, faulty[seed][0], &error));
	REQUIRE_CONTAINS(error.text, faulty[seed][1]);
	recording_free(&kinds);
}
