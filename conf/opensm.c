#include "conf/opensm.h"

#include "base/text.h"
#include "conf/conf.h"

#include <stdio.h>

enum {
	OPENSM_SWEEP_SECONDS = 10,
	OPENSM_POLL_MSEC = 10000,
	OPENSM_POLLS = 4,
	LAST_RATE_OF_OLD_KERNELS = 18,
	HOUR = 3600
};

static bool import_subnet(struct import *import)
{
	struct policy *policy = import->policy;
	struct subnet_settings *subnet = &policy->subnet;

	/* OpenSM imposes these two, where ibfm left alone would keep what it finds. */
	if (import->request.conf) {
		policy->given_prefix =
			import_take_within(import, "subnet_prefix", subnet->prefix, 1, UINT64_MAX);
		policy->given_lmc = policy->lmc = import_take_within(import, "lmc", 0, 0, LMC_MAX);
	}
	subnet->subnet_timeout = import_take_within(import, "subnet_timeout",
						    subnet->subnet_timeout, 0, LONGEST_LIFETIME);
	subnet->switch_lifetime = import_take_within(import, "packet_life_time",
						     subnet->switch_lifetime, 0, LONGEST_LIFETIME);
	subnet->hoq_lifetime = import_take_within(import, "head_of_queue_lifetime",
						  subnet->hoq_lifetime, 0, LONGEST_LIFETIME);
	subnet->host_hoq_lifetime =
		import_take_within(import, "leaf_head_of_queue_lifetime", subnet->host_hoq_lifetime,
				   0, LONGEST_LIFETIME);
	subnet->vl_stall_count =
		import_take_within(import, "vl_stall_count", subnet->vl_stall_count, 1, 7);
	if (import_take_number(import, "leaf_vl_stall_count", subnet->vl_stall_count) !=
	    subnet->vl_stall_count)
		import_note(import, IMPORT_WARNING, import_place_of(import, "leaf_vl_stall_count"),
			    "leaf_vl_stall_count: not translated, since subnet.stall-count holds "
			    "for every port");
	policy->max_vls = import_take_within(import, "max_op_vls", policy->max_vls, VLS_1, VLS_15);
	policy->max_mtu = import_take_within(import, "max_neighbor_mtu", 0, 0, MTU_4096);
	if (!policy->max_mtu)
		policy->max_mtu = MTU_4096;
	return true;
}

/* A mask that enables 4x but not 1x becomes a limit of 4x, so a link may still fall back. */
static bool import_link_limits(struct import *import)
{
	enum { ALL_WIDTHS = 255, ALL_SPEEDS = 15, ALL_EXTENDED_SPEEDS = 31 };
	unsigned widths = import_take_within(import, "force_link_width", 0, 0, ALL_WIDTHS);
	unsigned speeds = import_take_within(import, "force_link_speed", 0, 0, ALL_SPEEDS);
	unsigned extended =
		import_take_within(import, "force_link_speed_ext", 0, 0, ALL_EXTENDED_SPEEDS);
	struct link_limit all = { .rate = link_limit_of_masks(
					  widths == ALL_WIDTHS ? 0 : widths, speeds,
					  extended == ALL_EXTENDED_SPEEDS ? 0 : extended) };
	struct link_limit older = { .rate = link_limit_of_masks(0, speeds, NO_EXTENDED_SPEEDS),
				    .only_below_fdr = true };

	if (all.rate.lanes || all.rate.speed)
		POLICY_LIST_PUSH(&import->policy->link_limits, import->arena, all);
	if (older.rate.speed < SPEED_QDR && extended != NO_EXTENDED_SPEEDS)
		POLICY_LIST_PUSH(&import->policy->link_limits, import->arena, older);
	return true;
}

static bool import_timing(struct import *import)
{
	struct sweep_policy *sweep = &import->policy->sweep;
	struct mastership_policy *mastership = &import->policy->mastership;
	uint64_t period =
		import_take_within(import, "sweep_interval", OPENSM_SWEEP_SECONDS, 1, HOUR);
	uint64_t poll =
		import_take_within(import, "sminfo_polling_timeout", OPENSM_POLL_MSEC, 1000, 60000);

	if (import_take(import, "sweep_interval"))
		sweep->period = (usec_t)period * SECONDS;
	sweep->timeout =
		MILLISECONDS * (usec_t)import_take_within(import, "transaction_timeout",
							  sweep->timeout / MILLISECONDS, 1, 60000);
	sweep->attempts =
		1 + import_take_within(import, "transaction_retries", sweep->attempts - 1, 0, 31);
	sweep->window_per_node = import_take_within(import, "max_wire_smps_per_device",
						    sweep->window_per_node, 1, 16);
	mastership->priority = import_take_within(import, "sm_priority", 0, 0, 15);
	mastership->grace =
		MILLISECONDS * (usec_t)(poll * import_take_within(import, "polling_retry_number",
								  OPENSM_POLLS, 3, 60));
	return true;
}

/* 0 stands for no limit there. Here there always is one, and a generous default. */
static void take_limit(struct import *import, const char *name, uint32_t most, uint32_t *limit)
{
	uint64_t given = import_take_within(import, name, 0, 0, most);

	*limit = given ? given : *limit;
}

static bool import_sa(struct import *import)
{
	uint64_t highest = import_take_number(import, "max_rate_enum", RATE_CODE_HIGHEST);
	struct sa_policy *sa = &import->policy->sa;
	uint32_t cap = 0;

	if (import_take_flag(import, "use_original_extended_sa_rates_only", false))
		highest = MIN(highest, LAST_RATE_OF_OLD_KERNELS);
	for (unsigned code = 0; highest < RATE_CODE_HIGHEST && code <= highest; code++)
		cap = MAX(cap, rate_code_mbps(code));
	sa->max_rate_mbps = cap;
	take_limit(import, "sa_etm_max_num_mcgs", SA_MOST_GROUPS, &sa->max_groups);
	take_limit(import, "sa_etm_max_num_srvcs", SA_MOST_SERVICES, &sa->max_services);
	take_limit(import, "sa_etm_max_num_event_subs", SA_MOST_SUBSCRIPTIONS,
		   &sa->max_subscriptions);
	return true;
}

static bool import_name_map(struct import *import)
{
	struct policy_source source;

	if (import_take_file(import, "node_name_map_name", NULL, IMPORT_WARNING, &source) &&
	    !source_is_blank(&source))
		import->policy->name_map.path = source.path;
	return true;
}

static void write_notes(const struct import *import, FILE *yaml, json_t *notes)
{
	static const char *const severities[] = { "note", "warning", "important" };
	static const char *const headings[] = {
		"Left out, and of no consequence for the hosts:",
		"Left out or changed; the fabric will behave differently:",
		("IMPORTANT: these bear on isolation or connectivity, or are features that ibfm "
		 "lacks:"),
	};
	char text[sizeof(struct error)];

	for (int weight = IMPORT_IMPORTANT; weight >= IMPORT_NOTE; weight--) {
		size_t before = json_array_size(notes);

		VEC_FOREACH (note, &import->notes) {
			if ((int)note->weight != weight)
				continue;
			if (json_array_size(notes) == before)
				fprintf(yaml, "\n# %s\n", headings[weight]);
			fprintf(yaml, "#   %s\n", text_printable(text, sizeof(text), note->text));
			json_array_append_new(notes, json_pack("{ss ss}", "severity",
							       severities[weight], "text", text));
		}
	}
}

static json_t *write_result(struct import *import)
{
	SCRATCH char *settings = conf_print(import->policy, false), *text = NULL;
	struct policy *again = conf_load_text(settings, import->error);
	json_t *result = NULL;
	size_t length;

	if (again) {
		FILE *yaml = allocated(open_memstream(&text, &length));
		json_t *notes = json_array();

		fprintf(yaml, "# Imported from OpenSM. See ibfm.yaml(5).\n%s", settings);
		write_notes(import, yaml, notes);
		fclose(yaml);
		result = json_pack("{ss so}", "yaml", text, "notes", notes);
	} else {
		error_set(import->error, "the translation would be refused: %s",
			  import->error->text);
	}
	policy_release(again);
	return result;
}

json_t *import_from_opensm(const struct import_request *request, struct error *error)
{
	static bool (*const parts[])(struct import *) = {
		import_read_options, import_subnet,	import_link_limits, import_timing,
		import_sa,	     import_name_map,	import_routing,	    import_partitions,
		import_qos,	     import_congestion, import_keys,	    import_leftovers,
	};
	struct policy *policy = policy_create();
	struct import import = { *request, policy, &policy->arena, error, { &policy->arena } };
	bool done = true;

	for (size_t i = 0; done && i < ARRAY_LENGTH(parts); i++)
		done = parts[i](&import) && !import.unreadable;

	json_t *result = done ? write_result(&import) : NULL;
	policy_release(policy);
	return result;
}
