#include "report/metrics.h"

#include "base/text.h"
#include "report/describe.h"

#include <inttypes.h>
#include <stdio.h>

enum { NODES_IN_CHUNK = 64 };
enum { RATE_FAMILY = COUNTERS, UPLINK_FAMILY, INFO_FAMILY, HARDWARE_FAMILY, FAMILIES };

static const struct {
	const char *name, *help;
} families[FAMILIES] = {
	[SYMBOL_ERRORS] = { "port_symbol_error_total" },
	[LINK_RECOVERIES] = { "port_link_error_recovery_total" },
	[LINK_DOWNS] = { "port_link_downed_total" },
	[RECEIVE_ERRORS] = { "port_receive_errors_total" },
	[REMOTE_ERRORS] = { "port_receive_remote_physical_errors_total" },
	[RELAY_ERRORS] = { "port_receive_switch_relay_errors_total" },
	[TRANSMIT_DISCARDS] = { "port_transmit_discards_total" },
	[TRANSMIT_CONSTRAINT_ERRORS] = { "port_transmit_constraint_errors_total" },
	[RECEIVE_CONSTRAINT_ERRORS] = { "port_receive_constraint_errors_total" },
	[INTEGRITY_ERRORS] = { "port_local_link_integrity_errors_total" },
	[BUFFER_OVERRUNS] = { "port_excessive_buffer_overrun_errors_total" },
	[VL15_DROPS] = { "port_vl15_dropped_total" },
	[TRANSMIT_WORDS] = { "port_transmit_data_bytes_total", "PortXmitData, in bytes" },
	[RECEIVE_WORDS] = { "port_receive_data_bytes_total", "PortRcvData, in bytes" },
	[TRANSMIT_PACKETS] = { "port_transmit_packets_total" },
	[RECEIVE_PACKETS] = { "port_receive_packets_total" },
	[TRANSMIT_WAIT] = { "port_transmit_wait_total" },
	[FEC_UNCORRECTABLE] = { "port_fec_uncorrectable_blocks_total" },
	[FEC_CORRECTED] = { "port_fec_corrected_total",
			    "Symbols or blocks that FEC has corrected" },
	[RATE_FAMILY] = { "port_rate_bytes_per_second", "The data rate that the link trained to" },
	[UPLINK_FAMILY] = { "uplink_info", "What the port is cabled to" },
	[INFO_FAMILY] = { "info", "The node's name and LID" },
	[HARDWARE_FAMILY] = { "hardware_info", "The node's model, firmware version and PSID" },
};

struct metrics {
	json_t *status;
	unsigned troubles[TROUBLES];
	struct survey *survey;
	unsigned section; /* each family for switches, then each for adapters */
	uint32_t next_node;
	char *chunk;
	size_t length, taken;
};

static void write_header(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static void write_problems(const struct metrics *metrics, FILE *out)
{
	write_header(out, "ibfm_problems",
		     "Lines that `ibfm status` shows, and are not acknowledged");
	for (enum log_level level = LOG_LEVEL_WARNING; level <= LOG_LEVEL_ERROR; level++) {
		size_t count = 0;

		FOR_EACH_JSON (problem, json_object_get(metrics->status, "problems"))
			count += !strcmp(json_get_text(problem, "severity"),
					 log_level_name(level)) &&
				 !json_object_get(problem, "acknowledged");
		fprintf(out, "ibfm_problems{severity=\"%s\"} %zu\n", log_level_name(level), count);
	}
	write_header(out, "ibfm_troubles", "Links and nodes that have each kind of trouble");
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		fprintf(out, "ibfm_troubles{kind=\"%s\"} %u\n", trouble_kind(trouble),
			metrics->troubles[trouble]);
}

static void write_manager(const struct metrics *metrics, FILE *out)
{
	static const char *const roles[] = { "master", "standby", "discovering", "observer" };
	static const char *const verdicts[] = { "healthy", "degraded", "failing", "unknown" };
	static const struct {
		const char *name, *object, *member, *help;
	} figures[] = {
		{ "ibfm_hosts", NULL, "hosts", "Cabled ports of adapters and routers" },
		{ "ibfm_switches", NULL, "switches", "Switches in the fabric" },
		{ "ibfm_subnet_up_total", NULL, "times_up", "Times that a plan was brought up" },
		{ "ibfm_mads_sent_total", "mads", "sent", "Requests sent" },
		{ "ibfm_mads_retried_total", "mads", "retried", "Requests that were sent again" },
		{ "ibfm_mads_timed_out_total", "mads", "timed_out", "Requests that got no answer" },
		{ "ibfm_poll_passes_total", "counters", "passes", "Passes over all port counters" },
		{ "ibfm_poll_pass_seconds", "counters", "last_pass_seconds",
		  "The last pass's length" },
		{ "ibfm_poll_nodes_unanswered", "counters", "nodes_unanswered",
		  "Nodes that did not tell their counters" },
		{ "ibfm_adaptive_switches", "adaptive_routing", "on",
		  "Switches that have adaptive routing on" },
		{ "ibfm_mixed_firmware", "firmware", "mixed",
		  "Kinds of board that run several firmware versions" },
		{ "ibfm_problems_acknowledged", "problem_counts", "acknowledged",
		  "Problems that the verdict leaves out" },
		{ "ibfm_uptime_seconds", "daemon", "uptime_seconds",
		  "Time since the daemon started" },
	};
	const json_t *status = metrics->status;

	write_header(out, "ibfm_role", "1 for the role that this manager has");
	for (size_t i = 0; i < ARRAY_LENGTH(roles); i++)
		fprintf(out, "ibfm_role{role=\"%s\"} %d\n", roles[i],
			!strcmp(roles[i], json_get_text(status, "role")));
	for (size_t i = 0; i < ARRAY_LENGTH(figures); i++) {
		const char *object = figures[i].object;

		write_header(out, figures[i].name, figures[i].help);
		fprintf(out, "%s %.15g\n", figures[i].name,
			json_get_number(object ? json_object_get(status, object) : status,
					figures[i].member));
	}
	write_header(out, "ibfm_verdict", "1 for the verdict of `ibfm status`");
	for (size_t i = 0; i < ARRAY_LENGTH(verdicts); i++)
		fprintf(out, "ibfm_verdict{verdict=\"%s\"} %d\n", verdicts[i],
			!strcmp(verdicts[i], json_get_text(status, "verdict")));
	write_problems(metrics, out);
}

static void write_label(FILE *out, const char *label, const char *value)
{
	char text[PRINTABLE_SIZE(sizeof(struct name))];

	fprintf(out, ",%s=\"", label);
	for (const char *at = text_printable(text, sizeof(text), value); *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
	}
	fputc('"', out);
}

static void write_name_label(FILE *out, const char *label, const struct fabric *fabric,
			     const struct node *node)
{
	write_label(out, label, node_title(fabric, node).text);
}

static void write_hardware(FILE *out, const struct survey *survey, const struct node *node)
{
	const struct firmware *firmware = &survey_hardware(survey, node)->firmware;
	const char *model = device_model(node->vendor_id, node->device_id);

	write_label(out, "model", model ? model : "");
	write_label(out, "firmware", firmware_version(firmware).text);
	write_label(out, "psid", firmware->psid);
	fputs("} 1\n", out);
}

static const char *kind_of(const struct node *node)
{
	return node->type == NODE_SWITCH ? "switch" : "hca";
}

static void write_uplink(FILE *out, const struct fabric *fabric, const struct port *port)
{
	static const char *const types[] = { NULL, "CA", "SW", "RT" };
	const struct port *peer = port_peer(fabric, port);
	const struct node *far = port_node(fabric, peer);

	write_name_label(out, kind_of(port_node(fabric, port)), fabric, port_node(fabric, port));
	write_name_label(out, "uplink", fabric, far);
	if (*port_panel(fabric, port).text)
		write_label(out, "port_label", port_panel(fabric, port).text);
	if (*port_panel(fabric, peer).text)
		write_label(out, "uplink_port_label", port_panel(fabric, peer).text);
	fprintf(out,
		",uplink_guid=\"0x%016" PRIx64 "\",uplink_lid=\"%u\",uplink_port=\"%u\","
		"uplink_type=\"%s\"} 1\n",
		peer->guid, port_end(fabric, peer)->lid, peer->number, types[far->type]);
}

static void write_port(FILE *out, const struct survey *survey, const struct port *port,
		       unsigned family, const char *name)
{
	const struct fabric *fabric = survey->fabric;
	const struct port_counters *counters = survey_port(survey, port);
	bool in_words = family == TRANSMIT_WORDS || family == RECEIVE_WORDS;

	if (family < COUNTERS &&
	    !(FEC_COUNTERS >> family & 1 ? counters->fec_read_at : counters->read_at))
		return;
	fprintf(out, "%s{guid=\"0x%016" PRIx64 "\"", name, port->guid);
	if (family == INFO_FAMILY) {
		write_name_label(out, kind_of(port_node(fabric, port)), fabric,
				 port_node(fabric, port));
		fprintf(out, ",lid=\"%u\"} 1\n", port->lid);
	} else if (family == HARDWARE_FAMILY) {
		write_hardware(out, survey, port_node(fabric, port));
	} else if (family == UPLINK_FAMILY) {
		fprintf(out, ",port=\"%u\"", port->number);
		write_uplink(out, fabric, port);
	} else {
		fprintf(out, ",port=\"%u\"} %" PRIu64 "\n", port->number,
			family == RATE_FAMILY
				? link_data_mbps(port->rate) * UINT64_C(1000000) / 8
				: counters->totals[family] * (in_words ? WORD_BYTES : 1));
	}
}

static void write_nodes(struct metrics *metrics, FILE *out)
{
	const struct fabric *fabric = metrics->survey->fabric;
	unsigned family = metrics->section % FAMILIES;
	bool switches = metrics->section < FAMILIES;
	char name[96];

	snprintf(name, sizeof(name), "infiniband_%s_%s", switches ? "switch" : "hca",
		 families[family].name);
	if (!metrics->next_node)
		write_header(out, name,
			     families[family].help ? families[family].help : counter_name(family));
	for (int written = 0;
	     written < NODES_IN_CHUNK && metrics->next_node < fabric->nodes.count;) {
		const struct node *node = fabric_node(fabric, metrics->next_node++);

		if ((node->type == NODE_SWITCH) != switches)
			continue;
		written++;
		for (unsigned number = 0; number <= node->port_count; number++) {
			const struct port *port = node_port(fabric, node, number);

			if (family >= INFO_FAMILY ? port_is_end(fabric, port)
						  : port->peer != NO_INDEX)
				write_port(out, metrics->survey, port, family, name);
		}
	}
	if (metrics->next_node == fabric->nodes.count) {
		metrics->next_node = 0;
		metrics->section++;
	}
}

static bool make_chunk(struct metrics *metrics)
{
	bool is_first = !metrics->chunk;

	if (!is_first && (!metrics->survey || metrics->section == 2 * FAMILIES))
		return false;
	free(metrics->chunk);

	FILE *out = allocated(open_memstream(&metrics->chunk, &metrics->length));
	if (is_first)
		write_manager(metrics, out);
	else
		write_nodes(metrics, out);
	fclose(out);
	metrics->taken = 0;
	return true;
}

struct metrics *metrics_create(json_t *status, const unsigned *troubles, struct survey *survey)
{
	struct metrics *metrics = NEW(struct metrics);

	metrics->status = status;
	metrics->survey = survey;
	memcpy(metrics->troubles, troubles, sizeof(metrics->troubles));
	return metrics;
}

size_t metrics_read(struct metrics *metrics, char *buffer, size_t size)
{
	size_t filled = 0;

	while (filled < size && (metrics->taken < metrics->length || make_chunk(metrics))) {
		size_t length = MIN(size - filled, metrics->length - metrics->taken);

		memcpy(buffer + filled, metrics->chunk + metrics->taken, length);
		metrics->taken += length;
		filled += length;
	}
	return filled;
}

void metrics_destroy(struct metrics *metrics)
{
	json_decref(metrics->status);
	survey_destroy(metrics->survey);
	free(metrics->chunk);
	free(metrics);
}
