/* Ranks the evidence, and puts it into words. */
#include "past/evidence.h"
#include "policy/host_names.h"
#include "policy/hostlist.h"
#include "report/describe.h"

#include <inttypes.h>

/* A job gets its own routes as it starts. */
#define JOB_SETTLING (60 * SECONDS)

enum { CLUE_REROUTED = 255, NODES_NAMED = 5, HOSTLIST_SHOWN = 400, GAPS_LISTED = 50 };
/* Within a severity, what loses packets comes before what only delays them. */
enum rank { RANK_REROUTE, RANK_JAM, RANK_SLOW, RANK_DISCARDS, RANK_ERRORS, RANK_DOWN };

struct inquiry {
	struct evidence evidence;
	text_list unknown;
	VEC(struct clue) ranked;
	struct arena arena;
};

/* The manager and both ends may each have counted the same failures. One clue speaks for all. */
static bool speaks_for_downs(const struct evidence *evidence, const struct clue *clue)
{
	static const unsigned kinds[] = { INCIDENT_DOWN, LINK_DOWNS };
	uint32_t ends[] = { clue->port, clue->peer };

	for (size_t i = 0; i < 4; i++) {
		const struct clue *other = evidence_find(evidence, kinds[i / 2], ends[i % 2]);

		if (other && (clue->what == CLUE_MISSING || other->amount > clue->amount ||
			      (other->amount == clue->amount && other < clue)))
			return false;
	}
	return true;
}

static struct clue ranked(struct clue clue, enum log_level severity, enum rank rank, double size)
{
	clue.severity = severity;
	clue.weight = rank + size / (size + 1);
	return clue;
}

/* A single lost packet can end a job. Bit errors that lose none count from the link's limit on. */
static struct clue rank_errors(const struct evidence *evidence, struct clue clue)
{
	enum counter counter = clue.what & ~INCIDENT_INHERITED;
	double hours = MAX((double)(clue.last - clue.first) / HOUR, 1);
	uint64_t limit = counter_limit(&evidence->query->limits, counter,
				       (struct link_kind){ clue.spell->rate });
	double factor = (double)clue.amount / hours / (double)MAX(limit, 1);
	bool is_old = clue.what & INCIDENT_INHERITED;
	bool is_slight =
		factor < 1 && (is_old || counter == SYMBOL_ERRORS || counter == FEC_UNCORRECTABLE);

	return ranked(clue,
		      is_slight ? LOG_LEVEL_INFO
		      : factor >= ERROR_FACTOR && !is_old && ERRING_COUNTERS >> counter & 1
			      ? LOG_LEVEL_ERROR
			      : LOG_LEVEL_WARNING,
		      DISCARD_COUNTERS >> counter & 1 ? RANK_DISCARDS : RANK_ERRORS, factor);
}

static void rank_clue(struct inquiry *inquiry, const struct clue *clue)
{
	const struct evidence *evidence = &inquiry->evidence;
	bool is_down = clue->what == INCIDENT_DOWN || clue->what == LINK_DOWNS ||
		       clue->what == CLUE_MISSING;

	if (clue->what == CLUE_UNREAD || (is_down && !speaks_for_downs(evidence, clue)))
		return;
	VEC_PUSH(&inquiry->ranked,
		 is_down		   ? ranked(*clue, LOG_LEVEL_ERROR, RANK_DOWN, clue->amount)
		 : clue->what == CLUE_SLOW ? ranked(*clue, LOG_LEVEL_WARNING, RANK_SLOW, 0)
		 : clue->what == CLUE_CONGESTED
			 ? ranked(*clue, LOG_LEVEL_WARNING, RANK_JAM, clue->amount)
			 : rank_errors(evidence, *clue));
}

static void rank_reroutes(struct inquiry *inquiry)
{
	const struct why_query *query = inquiry->evidence.query;
	struct clue clue = { CLUE_REROUTED, .first = NEVER };

	VEC_FOREACH (reroute, &inquiry->evidence.replay.reroutes) {
		if (!reroute->cables_changed && reroute->at - query->job_started < JOB_SETTLING)
			continue;
		clue.first = MIN(clue.first, reroute->at);
		clue.last = reroute->at;
		clue.amount++;
		clue.port = MAX(clue.port, reroute->destinations);
	}
	if (clue.amount)
		VEC_PUSH(&inquiry->ranked, ranked(clue, LOG_LEVEL_WARNING, RANK_REROUTE, 0));
}

static int worst_first(const void *a_, const void *b_)
{
	const struct clue *a = a_, *b = b_;

	if (a->severity != b->severity)
		return COMPARE(b->severity, a->severity);
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->port, b->port);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Returns its kind. */
static const char *describe(const struct clue *clue, struct error *text)
{
	enum counter counter = clue->what & ~INCIDENT_INHERITED;

	if (clue->what == CLUE_MISSING) {
		error_set(text, "had no link");
		return "link-missing";
	}
	if (clue->what == INCIDENT_DOWN || clue->what == LINK_DOWNS) {
		error_set(text, "went down %" PRIu64 " time%s", clue->amount, plural(clue->amount));
		return "link-down";
	}
	if (clue->what == CLUE_SLOW) {
		error_set(text, "ran at %s, though both ends support %s",
			  link_rate_text(clue->spell->rate).text,
			  link_rate_text(clue->spell->possible_rate).text);
		return "link-degraded";
	}
	if (clue->what == CLUE_CONGESTED) {
		error_set(text, "waited to send up to %" PRIu64 "%% of the time", clue->amount);
		return "link-congested";
	}

	bool discards = DISCARD_COUNTERS >> counter & 1;
	error_set(text, "%s %" PRIu64 " %s%s%s (%s)", discards ? "discarded" : "had", clue->amount,
		  discards ? "packet" : "error", plural(clue->amount),
		  clue->what & INCIDENT_INHERITED ? " of unknown age when it was first read" : "",
		  counter_name(counter));
	return discards ? "link-discards" : "link-errors";
}

static json_t *finding_json(const struct evidence *evidence, const struct clue *clue)
{
	const struct fabric *fabric = evidence->replay.fabric;
	json_t *finding = json_pack("{ss so so sI}", "severity", log_level_name(clue->severity),
				    "first", time_json(clue->first), "last", time_json(clue->last),
				    "amount", (json_int_t)clue->amount);
	const char *kind = "reroute";
	struct error text;

	if (clue->what == CLUE_REROUTED) {
		error_set(&text,
			  "routes between the hosts changed %" PRIu64
			  " time%s, to up to %u of their LIDs",
			  clue->amount, plural(clue->amount), clue->port);
	} else {
		const struct port *port = fabric_port(fabric, clue->port),
				  *peer = fabric_port(fabric, clue->peer);

		kind = describe(clue, &text);
		error_set(&text, "%s %s; its cable leads to %s%s", port_label(fabric, port).text,
			  text.text, port_label(fabric, peer).text,
			  clue->what == CLUE_CONGESTED ? jam_explain(evidence, clue, finding).text
						       : "");
		json_object_set_new(finding, "a", port_reference_json(fabric, port));
		json_object_set_new(finding, "b", port_reference_json(fabric, peer));
	}
	json_object_update_new(finding,
			       json_pack("{ss so}", "kind", kind, "text", json_text(text.text)));
	return finding;
}

static void add_gap(json_t *gaps, usec_t since, usec_t until, const char *kind, const char *text)
{
	json_array_append_new(gaps,
			      json_pack("{so so ss so}", "since", time_json(since), "until",
					time_json(until), "kind", kind, "text", json_text(text)));
}

static void add_unread(const struct evidence *evidence, json_t *gaps)
{
	const struct fabric *fabric = evidence->replay.fabric;
	struct gap time = { NEVER, 0 };
	struct error text = { "counters were unread or stuck at " };
	SCRATCH_MAP(nodes);

	VEC_FOREACH (clue, &evidence->clues) {
		const struct node *node = port_node(fabric, fabric_port(fabric, clue->port));

		if (clue->what != CLUE_UNREAD)
			continue;
		time = (struct gap){ MIN(time.since, clue->first), MAX(time.until, clue->last) };
		if (!map_count(&nodes, node->guid) && nodes.count <= NODES_NAMED)
			error_set(&text, "%s%s%s", text.text, nodes.count > 1 ? ", " : "",
				  node_label(fabric, node).text);
	}
	if (nodes.count > NODES_NAMED)
		error_set(&text, "%s and %u more", text.text, nodes.count - NODES_NAMED);
	if (nodes.count)
		add_gap(gaps, time.since, time.until, "ports", text.text);
}

static json_t *gaps_json(struct inquiry *inquiry)
{
	const struct evidence *evidence = &inquiry->evidence;
	const struct replay *replay = &evidence->replay;
	const char *unknown = hostlist_text(&inquiry->unknown, &inquiry->arena);
	json_t *gaps = json_array();

	VEC_FOREACH (gap, &evidence->gaps) {
		bool is_rest = json_array_size(gaps) == GAPS_LISTED;

		add_gap(gaps, gap->since,
			is_rest ? evidence->gaps.items[evidence->gaps.count - 1].until : gap->until,
			"counters",
			is_rest ? "counters were read only now and then"
				: "this manager read no counters, or keeps none from then; if "
				  "another was master, ask that one");
		if (is_rest)
			break;
	}
	if (replay->broken_since)
		add_gap(gaps, replay->broken_since, replay->broken_until, "routes",
			"some of the routes between the hosts are not known");
	if (*unknown && replay->known_since != NEVER)
		add_gap(gaps, replay->since, replay->until, "hosts",
			arena_printf(&inquiry->arena, "no adapter was called %.*s", HOSTLIST_SHOWN,
				     unknown));
	add_unread(evidence, gaps);
	return gaps;
}

static json_t *checked_json(const struct inquiry *inquiry, json_t *paths)
{
	const struct replay *replay = &inquiry->evidence.replay;
	const struct fabric *fabric = replay->fabric;
	usec_t read_until = MIN(inquiry->evidence.read_until, replay->until);
	int hosts = (int)(replay->hosts.count - inquiry->unknown.count), cables = 0;

	for (uint32_t port = 0; port < replay->last_spell.count; port++) {
		const struct spell *spell = replay_spell(replay, port, 0, NEVER);

		if (!spell || (spell->peer < port && replay_spell(replay, spell->peer, 0, NEVER)))
			continue;
		cables++;
		if (paths)
			json_array_append_new(
				paths,
				json_pack(
					"[o i o i]",
					json_guid(
						port_node(fabric, fabric_port(fabric, port))->guid),
					fabric_port(fabric, port)->number,
					json_guid(
						port_node(fabric, fabric_port(fabric, spell->peer))
							->guid),
					fabric_port(fabric, spell->peer)->number));
	}

	json_auto_t *since = time_json(replay->since),
		    *until = time_json(read_until ? read_until : replay->until);
	return json_pack(
		"{si si so* so}", "hosts", hosts, "cables", cables, "counters_until",
		read_until ? json_incref(until) : NULL, "text",
		json_sprintf("Checked %d cable%s %s %d host%s from %.19sZ to %.19sZ, for errors, "
			     "discards, lost and slow links, changes of route and congestion.",
			     cables, plural(cables), hosts == 1 ? "of" : "on the paths between",
			     hosts, plural(hosts), json_string_value(since),
			     json_string_value(until)));
}

static json_t *result_json(struct inquiry *inquiry)
{
	const struct why_query *query = inquiry->evidence.query;
	json_t *findings = json_array(), *gaps = gaps_json(inquiry),
	       *paths = query->lists_paths ? json_array() : NULL;

	VEC_FOREACH (clue, &inquiry->evidence.clues)
		rank_clue(inquiry, clue);
	rank_reroutes(inquiry);
	VEC_SORT(&inquiry->ranked, worst_first);
	for (size_t i = 0; i < MIN(inquiry->ranked.count, query->limit); i++)
		json_array_append_new(findings,
				      finding_json(&inquiry->evidence, &inquiry->ranked.items[i]));

	bool found = inquiry->ranked.count && inquiry->ranked.items[0].severity > LOG_LEVEL_INFO;
	json_t *checked = checked_json(inquiry, paths);
	return json_pack("{sb ss so so so so sI so so so*}", "found", found, "summary",
			 found			 ? "The fabric may be to blame."
			 : json_array_size(gaps) ? "Nothing was found, but some data is missing."
						 : "Nothing was found on these paths.",
			 "hosts", json_text(query->hosts), "since", time_json(query->since),
			 "until", time_json(query->until), "findings", findings,
			 "findings_left_out",
			 (json_int_t)(inquiry->ranked.count - json_array_size(findings)), "checked",
			 checked, "no_data", gaps, "paths", paths);
}

static void add_host(void *context, const char *name)
{
	map_number(&((struct inquiry *)context)->evidence.replay.hosts, host_key(name));
}

static void note_if_unknown(void *context, const char *name)
{
	struct inquiry *inquiry = context;
	struct replay *replay = &inquiry->evidence.replay;
	bool *was_seen = &replay->was_seen[map_get(&replay->hosts, host_key(name))];

	if (!*was_seen)
		POLICY_LIST_PUSH(&inquiry->unknown, &inquiry->arena,
				 arena_strdup(&inquiry->arena, name));
	*was_seen = true;
}

json_t *archive_why(struct archive *archive, const struct why_query *query, struct error *error)
{
	struct inquiry inquiry = { { query, { archive, query->since, query->until } } };
	const struct replay *replay = &inquiry.evidence.replay;
	json_t *result = NULL;

	if (!archive_open(archive, error))
		return NULL;
	hostlist_each(query->hosts, add_host, &inquiry);
	evidence_gather(&inquiry.evidence);
	hostlist_each(query->hosts, note_if_unknown, &inquiry);
	if (inquiry.unknown.count < replay->hosts.count || replay->known_since == NEVER)
		result = result_json(&inquiry);
	else
		error_set(error, "no adapter was called %.200s then; `ibfm nodes` lists the names",
			  query->hosts);
	if (!archive_is_well(archive, error)) {
		json_decref(result);
		result = NULL;
	}
	evidence_free(&inquiry.evidence);
	VEC_FREE(&inquiry.ranked);
	arena_free(&inquiry.arena);
	return result;
}
