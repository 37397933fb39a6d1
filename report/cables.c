#include "report/cables.h"

#include "policy/host_names.h"
#include "report/describe.h"
#include "report/exports.h"

enum {
	BLAMING_THE_CABLE =
		1 << TROUBLE_LINK_ERRORS | 1 << TROUBLE_LINK_UNSTABLE | 1 << TROUBLE_LINK_DEGRADED,
};

struct entry {
	const struct port *port; /* of the census: the end that is blamed */
	enum log_level severity;
	enum trouble worst; /* TROUBLES if it is only drained */
	double weight;
	json_t *evidence;
};

struct list {
	const struct survey *survey;
	const struct census *census;
	const cable_note_vec *notes;
	const char **locations;	  /* by node, or NULL */
	struct map drains, flaps; /* notes, by port_key() */
	struct map present_hosts;
	VEC(struct entry) entries;
};

static const struct cable_note *note_at(const struct list *list, const struct map *map,
					const struct port *port, bool of_node)
{
	const struct fabric *fabric = list->census->fabric;
	const struct port *ends[] = { port, fabric_port(fabric, port->peer) };

	for (size_t i = 0; i < ARRAY_LENGTH(ends); i++) {
		uint32_t index = map_get(map, port_key(port_node(fabric, ends[i])->guid,
						       of_node ? 0 : ends[i]->number));

		if (index != NO_INDEX)
			return &list->notes->items[index];
	}
	return NULL;
}

static void add_evidence(struct entry *entry, enum trouble trouble, const char *kind,
			 const char *text)
{
	if (!entry->evidence)
		entry->evidence = json_array();
	json_array_append_new(entry->evidence,
			      json_pack("{ss so}", "kind", kind, "text", json_text(text)));
	entry->worst = MIN(entry->worst, trouble);
	if (trouble != TROUBLES)
		entry->severity = MAX(entry->severity, LOG_LEVEL_WARNING);
}

static void examine_link(const struct list *list, struct entry *entry)
{
	const struct survey *survey = list->survey;
	const struct fabric *fabric = survey->fabric;
	const struct port *port =
		fabric_port(fabric, port_index(list->census->fabric, entry->port));
	const struct cable_note *flap = note_at(list, &list->flaps, entry->port, false);
	struct link_health health = survey_link(survey, port);
	unsigned troubles = health.troubles & BLAMING_THE_CABLE;
	struct error text;

	if (troubles >> TROUBLE_LINK_UNSTABLE & 1 &&
	    (switch_is_unstable(survey, port_node(fabric, port)) ||
	     switch_is_unstable(survey, port_node(fabric, port_peer(fabric, port)))))
		troubles &= ~(1u << TROUBLE_LINK_UNSTABLE);
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		if (troubles >> trouble & 1)
			add_evidence(
				entry, trouble, trouble_kind(trouble),
				trouble_text(survey, health.error_port, &health, trouble).text);
	if (flap && !(troubles >> TROUBLE_LINK_UNSTABLE & 1)) {
		error_set(&text, "failed and returned %u times", flap->returns);
		add_evidence(entry, TROUBLE_LINK_UNSTABLE, "link-flapping", text.text);
	}
	if (troubles >> TROUBLE_LINK_ERRORS & 1) {
		entry->severity = health.severity;
		entry->port =
			fabric_port(list->census->fabric, port_index(fabric, health.error_port));
	}
	entry->weight = (double)(health.errors + health.inherited_errors + health.downs);
}

/* A switch that is gone, or a host that is, explains its cables. */
static bool is_there(const struct list *list, const struct port *end)
{
	const struct node *node = port_node(list->census->fabric, end);

	return !census_misses_node(list->census, node) ||
	       map_has(&list->present_hosts,
		       host_key(adapter_host(list->census->fabric, node).text));
}

static void examine(struct list *list, const struct port *port)
{
	const struct cable_note *drain = note_at(list, &list->drains, port, false);
	uint32_t since = census_missing_since(list->census, port);
	struct entry entry = { port, LOG_LEVEL_INFO, TROUBLES };
	struct error text;

	/* Another node has been moved to its port, so what is in there must not be pulled. */
	if (port_peer(list->census->fabric, port_peer(list->census->fabric, port)) != port)
		return;
	if (!since) {
		examine_link(list, &entry);
	} else if (is_there(list, port) && is_there(list, port_peer(list->census->fabric, port))) {
		error_set(&text, "has had no link since %s", minute_text(since * SECONDS).text);
		add_evidence(&entry, TROUBLE_LINK_MISSING, "link-missing", text.text);
	}
	if (drain)
		add_evidence(&entry, TROUBLES, "drained", drain->text);
	if (entry.evidence)
		VEC_PUSH(&list->entries, entry);
}

static json_t *what_to_do_first(const struct list *list, const struct port *port,
				const struct cable_note *drain)
{
	const struct fabric *fabric = list->census->fabric;
	const struct port *peer = port_peer(fabric, port),
			  *host = port_is_host(fabric, peer) ? peer : port;
	struct error text;

	if (census_missing_since(list->census, port))
		return NULL;
	if (port_is_host(fabric, host))
		error_set(&text, "take %s out of the scheduler",
			  node_name(fabric, port_node(fabric, host)).text);
	else if (!drain)
		error_set(&text, "ibfm drain 0x%016llx:%u",
			  (unsigned long long)port_node(fabric, port)->guid, port->number);
	else if (drain->routes)
		error_set(&text, "wait: %u routes cannot move off it yet", drain->routes);
	else
		return NULL;
	return json_text(text.text);
}

static json_t *end_json(const struct list *list, const struct port *port)
{
	json_t *end = port_reference_json(list->census->fabric, port);

	if (list->locations && list->locations[port->node])
		json_object_set_new(end, "location", json_text(list->locations[port->node]));
	return end;
}

static json_t *entry_json(const struct list *list, const struct entry *entry)
{
	const struct fabric *fabric = list->census->fabric;
	const struct port *port = entry->port;
	const struct cable_note *drain = note_at(list, &list->drains, port, false);

	if (!drain)
		drain = note_at(list, &list->drains, port, true);

	json_t *first = what_to_do_first(list, port, drain);
	return json_pack("{ss so so so sb sb so*}", "severity", log_level_name(entry->severity),
			 "a", end_json(list, port), "b", end_json(list, port_peer(fabric, port)),
			 "evidence", entry->evidence, "drained", drain != NULL, "safe_to_pull",
			 !first, "first", first);
}

static int worst_first(const void *a_, const void *b_)
{
	const struct entry *a = a_, *b = b_;

	if (a->severity != b->severity)
		return COMPARE(b->severity, a->severity);
	if (a->worst != b->worst)
		return COMPARE(a->worst, b->worst);
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->port, b->port);
}

json_t *report_cables(const struct survey *survey, const struct census *census,
		      const cable_note_vec *notes, const struct cabling_plan *plan)
{
	SCRATCH const char **locations =
		plan->cables.count ? cabling_locations(census->fabric, plan) : NULL;
	struct list list = { survey, census, notes, locations };
	json_t *cables = json_array();

	VEC_FOREACH (note, notes)
		map_put(note->returns ? &list.flaps : &list.drains,
			port_key(note->guid, note->port), note - notes->items);
	VEC_FOREACH (node, &survey->fabric->nodes)
		if (census->oldest && *adapter_host(survey->fabric, node).text)
			map_put(&list.present_hosts, host_key(node_name(survey->fabric, node).text),
				true);
	VEC_FOREACH (port, &census->fabric->ports)
		if (port_leads_cable(census->fabric, port))
			examine(&list, port);
	VEC_SORT(&list.entries, worst_first);
	VEC_FOREACH (entry, &list.entries)
		json_array_append_new(cables, entry_json(&list, entry));
	VEC_FREE(&list.entries);
	map_free(&list.drains);
	map_free(&list.flaps);
	map_free(&list.present_hosts);
	return json_pack("{so}", "cables", cables);
}

/* A spreadsheet would make a date of a bare label. */
static void write_end(const json_t *end, FILE *out)
{
	const char *label = json_get_text(end, "label");

	csv_write_text(out, reference_title(end).text);
	fprintf(out, ",%lld,%s%s,%s,", json_get_integer(end, "port"), *label ? "'" : "", label,
		json_get_text(end, "guid"));
	csv_write_text(out, json_get_text(end, "location"));
	fputc(',', out);
}

void cables_write_csv(const json_t *result, FILE *out)
{
	fputs("severity,node_a,port_a,label_a,guid_a,location_a,node_b,port_b,label_b,guid_b,"
	      "location_b,evidence,drained,safe_to_pull,first\n",
	      out);
	FOR_EACH_JSON (cable, json_object_get(result, "cables")) {
		struct error evidence = { "" };

		FOR_EACH_JSON (each, json_object_get(cable, "evidence"))
			error_set(&evidence, "%s%s%s", evidence.text, *evidence.text ? "; " : "",
				  json_get_text(each, "text"));
		fprintf(out, "%s,", json_get_text(cable, "severity"));
		write_end(json_object_get(cable, "a"), out);
		write_end(json_object_get(cable, "b"), out);
		csv_write_text(out, evidence.text);
		fprintf(out, ",%s,%s,", json_get_flag(cable, "drained") ? "yes" : "no",
			json_get_flag(cable, "safe_to_pull") ? "yes" : "no");
		csv_write_text(out, json_get_text(cable, "first"));
		fputc('\n', out);
	}
}
