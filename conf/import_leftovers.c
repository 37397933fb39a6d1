/* The options of OpenSM, upstream's and NVIDIA's, that have no setting in ibfm, and why. */
#include "conf/import.h"

#include <fnmatch.h>
#include <unistd.h>

struct reason {
	enum import_weight weight;
	const char *text;
	/* Shell patterns for names, each with the values at which the option asks for nothing: its
	 * defaults, and what switches it off. The first pattern that matches counts. */
	const char *options;
};

/* For a file that OpenSM looks for by default, and does without. */
#define ABSENT "?"

static const struct reason reasons[] = {
	{ IMPORT_IMPORTANT,
	  "ibfm lacks adaptive routing and what builds on it, so its routes are static",
	  "routing_engine ar_sl_mask=0 ar_mode=0 shield_mode=0 dump_ar=FALSE ar_* enable_ar_* "
	  "cache_ar_group_id "
	  "adv_routing_engine=none pfrn_* hbf_sl_mask=0 hbf_* fast_recovery_enabled=0|1" },
	{ IMPORT_IMPORTANT, "ibfm lacks SHARP; aggregation nodes are routed, but not set up",
	  "sharp_enabled=0|1 sharp_*" },
	{ IMPORT_IMPORTANT,
	  "SR-IOV functions stay down unless virtual-ports.enabled is set; see the manual first",
	  "virt_enabled=0|1 virt_* enable_virt_*=FALSE" },
	{ IMPORT_IMPORTANT, "ibfm does not route between subnets",
	  "prefix_routes_file=" ABSENT
	  " router_policy_enabled=FALSE router_policy_file rtr_aguid_enable=0 rtr_pr_flow_label=0 "
	  "rtr_pr_tclass=0 rtr_pr_sl=0 rtr_pr_mtu=255 rtr_pr_rate=255 lids_per_rtr=0 "
	  "rtr_selection_function=crc32 rtr_selection_seed=0 "
	  "rtr_selection_algo_parameters=sgid,dgid" },
	{ IMPORT_IMPORTANT, "ibfm isolates by partitions alone, and admits whatever is cabled",
	  "tenants_policy_enabled=FALSE tenants_policy_file=" ABSENT
	  " topo_config_enabled=FALSE topo_config_file held_back_sw_file "
	  "hm_ports_health_policy_file service_name2key_map_file" },
	{ IMPORT_IMPORTANT, "ibfm works with every manager that has its SM_Key",
	  "allowed_sm_guids ignore_other_sm=FALSE" },
	{ IMPORT_IMPORTANT, "give the port to ibfmd with -g", "guid=0" },
	{ IMPORT_IMPORTANT, "run ibfmd with --observe instead", "sm_inactive=FALSE" },
	{ IMPORT_IMPORTANT, "ibfm does not switch XDR or the vendor's own speeds on or off",
	  "force_link_speed_ext2=7|0 fdr10=1|255|0 support_mepi_speeds=TRUE mepi_enabled_speeds=1 "
	  "support_mlnx_enhanced_link=FALSE mlnx_enhanced_link_enable=TRUE" },
	{ IMPORT_IMPORTANT, "ibfm always serves multicast, and checks joins as the standard asks",
	  "disable_multicast=FALSE ipoib_mcgroup_creation_validation=TRUE "
	  "mcgroup_join_validation=TRUE default_mcg_mtu=0 default_mcg_rate=0 "
	  "override_create_mcg_sl=0xff consolidate_ipv4_mask=0xffffffff" },
	{ IMPORT_IMPORTANT, "ibfm sets no keys for vendor classes, and one CC key for all nodes",
	  "vs_key_enable=0 n2n_key_enable=0 cc_key_enable=0 key_mgr_seed=0 *_key_lease_period=60 "
	  "*_key_protect_bit=1 vs_key_ci_protect_bits=1" },
	{ IMPORT_IMPORTANT,
	  "ibfm's SA has its own rules of trust and its own limits, in the section sa",
	  "sa_enhanced_trust_model=FALSE sa_etm_allow_*=TRUE sa_rate_threshold=0 "
	  "sa_check_sgid_spoofing=TRUE sa_pr_full_world_queries_allowed=FALSE" },
	{ IMPORT_WARNING, "subnet.max-vls holds for every kind of port", "max_op_vls_*=0" },
	{ IMPORT_WARNING,
	  "a manager of ibfm's has one priority and one port, and its LID is pinned in "
	  "routing.lids",
	  "master_sm_priority=0 master_sm_lid=0 enable_sm_port_failover=FALSE" },
	{ IMPORT_WARNING,
	  "ibfm gives switches one LID, talks on SL 0, and leaves these fields of a port alone",
	  "lmc_esp0=FALSE sm_sl=0 local_phy_errors_threshold=8 overrun_errors_threshold=8 "
	  "suppress_mc_pkey_traps=1 adaptive_timeout_sl_mask=0xffff device_configuration_file" },
	{ IMPORT_WARNING, "ibfm never moves a P_Key's index", "keep_pkey_indexes=TRUE" },
	{ IMPORT_WARNING,
	  "ibfm's engines take no weights, chains or shapes; see the section routing",
	  "hop_weights_file port_prof_ignore_file port_search_ordering_file ids_guid_file "
	  "lid_matrix_dump_file lfts_file torus_config=" ABSENT
	  " pgrp_policy_file topo_policy_file rch_policy_file pqft_structure mc_roots_file "
	  "mc_*_root_guid=0 max_reverse_hops=0" },
	{ IMPORT_WARNING, "ibfm has no enhanced QoS or vendor congestion control",
	  "enhanced_qos_policy_file enhanced_qos_vport0_*=TRUE congestion_control_policy_file "
	  "ppcc_algo_dir=" ABSENT },
	{ IMPORT_WARNING, "ibfm has no plug-ins; the section health runs hooks on events",
	  "*plugin_name *plugin_options" },
	{ IMPORT_WARNING,
	  "ibfm's SA sends every report that was subscribed to, and assigns alias GUIDs its own "
	  "way",
	  "reports=1|2 sm_assigned_guid=0 sm_assign_guid_func=uniq_count aguid_inout_notice=FALSE "
	  "aguid_default_hop_limit=1" },
	{ IMPORT_NOTE, "ibfm's engines balance and connect everything by themselves",
	  "scatter_ports=0 port_shifting=FALSE connect_roots=FALSE use_ucast_cache=FALSE "
	  "port_profile_switch_nodes=FALSE quasi_ftree_indexing=FALSE avoid_throttled_links=FALSE "
	  "guid_routing_order_no_scatter=FALSE do_mesh_analysis=FALSE lash_start_vl=0 "
	  "nue_max_num_vls=1 nue_include_switches=FALSE calculate_missing_routes=TRUE "
	  "*max_cas_on_spine=2 *find_roots_color_algorithm offsweep_balancing_enabled=FALSE "
	  "offsweep_balancing_window=180 updn_lid_tracking_* multicast_optimization=FALSE "
	  "use_scatter_for_switch_lid=FALSE improved_lmc_path_distribution "
	  "dor_hyper_cube_mode=FALSE dfp_* routing_flags=0 enable_vl_packing enable_inc_mc_routing "
	  "max_topologies_per_sw=4 auto_join_hca_wo_topo=TRUE fast_recovery_conf_file=" ABSENT },
	{ IMPORT_NOTE, "ibfm fits its threads, queues and requests in flight to the load",
	  "max_wire_smps=4 max_wire_smps2=4 max_smps_timeout=600000 long_transaction_timeout=500 "
	  "max_msg_fifo_timeout=10000 max_msg_fifo_len single_thread=FALSE *_threads=0 "
	  "*_threads_num=0 max_threads_per_core=0 *_max_outstanding_mads=500 max_sa_reports_* "
	  "use_optimized_*slvl=FALSE enable_queries_during_routing=TRUE max_seq_redisc "
	  "max_alt_dr_path_retries mepi_cache_enabled get_mft_tables validate_smps=TRUE "
	  "use_mfttop=TRUE" },
	{ IMPORT_NOTE,
	  "ibfm reads what a trap or a sweep says has changed, and resets a link only when it must",
	  "force_heavy_sweep=FALSE force_heavy_sweep_window=-1 sweep_on_trap=TRUE "
	  "sweep_every_hup_signal=TRUE port_*_change_action allow_sm_port_reset=FALSE "
	  "exit_on_fatal=TRUE enable_quirks=FALSE additional_*_devices "
	  "disable_default_gi_support=FALSE" },
	{ IMPORT_NOTE, "ibfm keeps its state and the hosts' registrations by itself",
	  "honor_guid2lid_file=FALSE sa_db_file sa_db_dump=FALSE sm_db_dump "
	  "load_inform_info_from_sadb fsync_high_avail_files=TRUE no_clients_rereg=FALSE "
	  "client_rereg_mode rereg_on_guid_migr=FALSE drop_event_subscriptions=FALSE "
	  "drop_subscr_on_report_fail" },
	{ IMPORT_NOTE, "ibfm lets these groups share an MLID when MLIDs run short",
	  "consolidate_ipv6_snm_req=FALSE" },
	{ IMPORT_NOTE,
	  "ibfm watches counters and links by itself; see the sections health and damping",
	  "perfmgr=FALSE perfmgr_sweep_time_s=180 perfmgr_max_outstanding_queries=500 "
	  "perfmgr_ignore_cas=FALSE perfmgr_xmit_wait_log=FALSE perfmgr_xmit_wait_threshold=65535 "
	  "perfmgr_*=TRUE babbling_port_policy=FALSE hm_*" },
	{ IMPORT_NOTE,
	  "ibfmd runs in the foreground and logs to standard error, and ibfm shows its state",
	  "daemon=FALSE console=off console_port=10000 log_file=/var/log/opensm.log log_flags=3 "
	  "log_max_size=0 log_prefix force_log_flush=FALSE accum_log_file=TRUE "
	  "per_module_logging_file=" ABSENT
	  " dump_files_dir=/var/log/ syslog_log_flags=0 *_dump_file enable_subnet_lst=FALSE "
	  "subnet_lst_file osm_stats_* osm_perflog_* enable_performance_logging enable_crashd "
	  "verbose_bypass_policy_file activity_report_subjects=none standalone "
	  "suppress_sl2vl_mad_status_errors=FALSE" },
};

static const struct reason unknown = { IMPORT_WARNING, "ibfm does not know this option" };

static bool same_value(const char *value, const char *usual)
{
	char *value_end, *usual_end;

	if (!strcmp(usual, ABSENT))
		return access(value, F_OK) != 0;
	return !strcasecmp(value, usual) ||
	       (strtoull(value, &value_end, 0) == strtoull(usual, &usual_end, 0) && !*value_end &&
		!*usual_end);
}

static bool covers(const struct reason *reason, const struct opensm_option *option,
		   bool *asks_nothing)
{
	SCRATCH char *copy = xstrdup(reason->options);
	char *rest = copy, *values = NULL;
	bool found = false;

	while (!found && (values = strsep(&rest, " ")))
		found = !fnmatch(strsep(&values, "="), option->name, 0);
	while (values)
		*asks_nothing |= same_value(option->value, strsep(&values, "|"));
	return found;
}

/* NULL for an option that asks for nothing. */
static const struct reason *reason_for(const struct opensm_option *option)
{
	bool asks_nothing = false;

	for (size_t i = 0; i < ARRAY_LENGTH(reasons); i++)
		if (covers(&reasons[i], option, &asks_nothing))
			return asks_nothing ? NULL : &reasons[i];
	return &unknown;
}

struct leftover {
	const struct opensm_option *option;
	const struct reason *reason; /* NULL once it is listed */
};

/* One note, at the first of the options that have the same reason. It names the others. */
static void list_together(struct import *import, struct leftover *first, struct leftover *end)
{
	const struct opensm_option *option = first->option;
	const struct reason *reason = first->reason;
	bool secret = strstr(option->name, "key") || strstr(option->name, "seed");
	const char *others = "";

	for (struct leftover *each = first + 1; each < end && reason != &unknown; each++) {
		if (each->reason != reason)
			continue;
		others = arena_printf(import->arena, "%s%s%.80s", others,
				      *others ? ", " : "; also ", each->option->name);
		each->reason = NULL;
	}
	import_note(import, reason->weight, option->place, "%s%s%.200s: %s%s", option->name,
		    secret ? "" : " ", secret ? "" : option->value, reason->text, others);
}

bool import_leftovers(struct import *import)
{
	SCRATCH VEC(struct leftover) leftovers = { 0 };

	VEC_FOREACH (each, &import->options) {
		const struct opensm_option *last =
			each->taken ? NULL : import_take(import, each->name);

		if (last)
			VEC_PUSH(&leftovers, ((struct leftover){ last, reason_for(last) }));
	}
	VEC_FOREACH (each, &leftovers)
		if (each->reason)
			list_together(import, each, leftovers.items + leftovers.count);
	return true;
}
