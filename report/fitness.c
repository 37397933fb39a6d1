#include "report/fitness.h"

#include "policy/host_names.h"
#include "policy/hostlist.h"
#include "policy/pattern.h"
#include "report/describe.h"

#include <ctype.h>

enum {
	UNFITTING =
		1 << TROUBLE_LINK_ERRORS | 1 << TROUBLE_LINK_UNSTABLE | 1 << TROUBLE_LINK_DEGRADED,
	FEWEST_ALIKE = 4,
};

struct host {
	const char *name; /* or the GUID of an adapter that has none */
	bool is_named, is_unread, has_fewer_rails;
	unsigned rails; /* that it should have */
	POLICY_LIST(struct host_fault) reasons;
};

struct fitness {
	VEC(struct host) hosts;
	struct map by_key;
	struct arena arena;
};

static struct host *host_of(struct fitness *fitness, const struct fabric *fabric,
			    const struct node *node)
{
	struct name name = adapter_host(fabric, node);
	bool is_named = *name.text;

	if (!is_named)
		snprintf(name.text, sizeof(name.text), "0x%016llx", (unsigned long long)node->guid);

	uint32_t index = map_number(&fitness->by_key, host_key(name.text));
	if (index == fitness->hosts.count)
		VEC_PUSH(&fitness->hosts,
			 (struct host){ arena_strdup(&fitness->arena, name.text), is_named });
	return &fitness->hosts.items[index];
}

static void add_reason(struct fitness *fitness, struct host *host, struct host_fault reason)
{
	reason.text = arena_strdup(&fitness->arena, reason.text);
	POLICY_LIST_PUSH(&host->reasons, &fitness->arena, reason);
}

static void judge_link(struct fitness *fitness, struct host *host, const struct survey *survey,
		       const struct port *port)
{
	const struct fabric *fabric = survey->fabric;
	struct link_health health = survey_link(survey, port);
	uint64_t guid = port_node(fabric, port)->guid;
	struct error text;

	host->is_unread |=
		!survey_port(survey, port)->read_at || survey->counters[port->node]->unanswered;
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++) {
		if (!((health.troubles & UNFITTING) >> trouble & 1))
			continue;
		error_set(
			&text, "the link of %s %s", port_label(fabric, port).text,
			trouble_text(survey, trouble_port(port, &health, trouble), &health, trouble)
				.text);
		add_reason(fitness, host,
			   (struct host_fault){ guid, trouble_kind(trouble), text.text });
	}
}

static void judge_adapter(struct fitness *fitness, const struct survey *survey,
			  const struct census *census, const struct node *node)
{
	struct host *host = host_of(fitness, census->fabric, node);
	bool is_missing = census_misses_node(census, node);

	if (is_missing)
		add_reason(fitness, host,
			   (struct host_fault){ node->guid, "node-missing",
						absence_text(absence_of(census, node)).text });
	FOR_EACH_PORT (port, census->fabric, node) {
		host->rails += port->peer != NO_INDEX;
		if (is_missing || port->peer == NO_INDEX)
			continue;
		if (census_missing_since(census, port))
			add_reason(fitness, host,
				   (struct host_fault){ node->guid, "link-missing",
							missing_cable_text(census, port).text });
		else
			judge_link(fitness, host, survey,
				   fabric_port(survey->fabric, port_index(census->fabric, port)));
	}
}

/* Hosts whose names differ only in their numbers. */
static uint64_t family_of(const struct host *host)
{
	uint64_t hash = 0;

	for (const char *at = host->name; *at && *at != '.'; at++)
		if (!isdigit((unsigned char)*at))
			hash = hash_mix(hash + tolower((unsigned char)*at));
	return hash;
}

/* A rail that was never seen is in no inventory, so it shows only beside the host's like. One that
 * has half as many, or fewer, is more likely another kind of machine. Even so it
 * is only a hint: the rail may be there, with an adapter that has no name. */
static void judge_by_family(struct fitness *fitness)
{
	SCRATCH_MAP(sizes);
	SCRATCH_MAP(alike);

	VEC_FOREACH (host, &fitness->hosts)
		if (host->is_named) {
			map_count(&sizes, family_of(host));
			map_count(&alike, family_of(host) + host->rails);
		}
	VEC_FOREACH (host, &fitness->hosts) {
		for (unsigned usual = host->rails + 1; host->is_named && usual < 2 * host->rails;
		     usual++) {
			uint32_t count = map_get(&alike, family_of(host) + usual);

			host->has_fewer_rails |= count != NO_INDEX && count >= FEWEST_ALIKE &&
						 4 * count >= 3 * map_get(&sizes, family_of(host));
		}
	}
}

static bool runs_jobs(const struct node *node)
{
	return node->type == NODE_CA && !node_is_aggregation(node);
}

struct fitness *fitness_create(const struct survey *survey, const struct census *census,
			       const host_fault_vec *faults)
{
	struct fitness *fitness = NEW(struct fitness);
	const struct fabric *fabric = census->fabric;

	VEC_FOREACH (node, &fabric->nodes)
		if (runs_jobs(node))
			judge_adapter(fitness, survey, census, node);
	VEC_FOREACH (fault, faults) {
		uint32_t index = fabric_find_owner(fabric, fault->guid);
		const struct node *node = index == NO_INDEX ? NULL : fabric_node(fabric, index);

		if (node && runs_jobs(node))
			add_reason(fitness, host_of(fitness, fabric, node),
				   (struct host_fault){ node->guid, fault->kind, fault->text });
	}
	judge_by_family(fitness);
	return fitness;
}

void fitness_destroy(struct fitness *fitness)
{
	if (!fitness)
		return;
	VEC_FREE(&fitness->hosts);
	map_free(&fitness->by_key);
	arena_free(&fitness->arena);
	free(fitness);
}

struct listing {
	const struct fitness *fitness;
	const char *ignored; /* kinds, between commas */
	VEC(json_t *) unfit;
	text_list names, unread, fewer_rails;
	struct map seen;
	struct arena arena;
};

static void list_host(struct listing *listing, const struct host *host)
{
	json_auto_t *reasons = json_array();

	if (map_count(&listing->seen, host_key(host->name)))
		return;
	VEC_FOREACH (reason, &host->reasons)
		if (!strstr(listing->ignored, arena_printf(&listing->arena, ",%s,", reason->kind)))
			json_array_append_new(
				reasons, json_pack("{ss so so*}", "kind", reason->kind, "text",
						   json_text(reason->text), "guid",
						   reason->guid ? json_guid(reason->guid) : NULL));
	if (json_array_size(reasons))
		VEC_PUSH(&listing->unfit,
			 json_pack("{so sO}", "host", json_text(host->name), "reasons", reasons));

	if (!host->is_named)
		return;

	const char *name = arena_strdup(&listing->arena, host->name);
	if (json_array_size(reasons))
		POLICY_LIST_PUSH(&listing->names, &listing->arena, name);
	else if (host->is_unread)
		POLICY_LIST_PUSH(&listing->unread, &listing->arena, name);
	if (host->has_fewer_rails)
		POLICY_LIST_PUSH(&listing->fewer_rails, &listing->arena, name);
}

static void list_name(void *context, const char *name)
{
	struct listing *listing = context;
	uint32_t index = map_get(&listing->fitness->by_key, host_key(name));
	struct host_fault reason = { 0, "not-seen", "no adapter of this name has been seen" };

	list_host(listing, index == NO_INDEX ? &(struct host){ name, host_name_is_plain(name),
							       .reasons = { &reason, 1 } }
					     : &listing->fitness->hosts.items[index]);
}

static int by_host(const void *a, const void *b)
{
	return strverscmp(json_get_text(*(json_t *const *)a, "host"),
			  json_get_text(*(json_t *const *)b, "host"));
}

static json_t *listing_json(struct listing *listing)
{
	const char *unread = hostlist_text(&listing->unread, &listing->arena);
	const char *fewer = hostlist_text(&listing->fewer_rails, &listing->arena);
	json_t *unfit = json_array();

	VEC_SORT(&listing->unfit, by_host);
	VEC_FOREACH (host, &listing->unfit)
		json_array_append_new(unfit, *host);
	return json_pack(
		"{so ss ss ss si s[o* o*]}", "unfit", unfit, "hostlist",
		hostlist_text(&listing->names, &listing->arena), "unknown", unread, "fewer_rails",
		fewer, "hosts_checked", (int)listing->seen.count, "warnings",
		*unread ? json_sprintf("the counters of %.400s are not known", unread) : NULL,
		*fewer ? json_sprintf("fewer links have ever been seen of %.400s than of the hosts "
				      "with like names",
				      fewer)
		       : NULL);
}

json_t *fitness_report(const struct fitness *fitness, const json_t *arguments, struct error *error)
{
	const char *pattern = json_get_text(arguments, "pattern");
	bool is_list = *pattern && !strpbrk(pattern, "*?");
	struct listing listing = { fitness };

	if (is_list ? !hostlist_check(pattern, &(size_t){ 0 }, error)
		    : *pattern && !pattern_check(pattern, error))
		return NULL;
	listing.ignored = arena_printf(&listing.arena, ",%s,", json_get_text(arguments, "ignore"));
	if (is_list)
		hostlist_each(pattern, list_name, &listing);
	else
		VEC_FOREACH (host, &fitness->hosts)
			if (!*pattern || pattern_matches(pattern, host->name))
				list_host(&listing, host);

	json_t *result = listing_json(&listing);
	VEC_FREE(&listing.unfit);
	map_free(&listing.seen);
	arena_free(&listing.arena);
	return result;
}
