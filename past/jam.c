/* Whose traffic caused a jam. A port waits because the next switch has no room, so waiting spreads
 * backwards from one port that is full, or from a host that takes too little. Counters know no
 * flows: those that send into the jam are told by their own waiting, and so may include victims. */
#include "past/evidence.h"
#include "policy/host_names.h"
#include "policy/hostlist.h"
#include "report/describe.h"

enum { FULL_PERCENT = 50, LONGEST_CHAIN = 16, HOSTLIST_SHOWN = 200, JOBS_NAMED = 5 };

struct jam {
	const struct evidence *evidence;
	const struct fabric *fabric;
	struct port_sample *samples;
	struct map seen, senders; /* switches by node, and hosts by host_key() */
	text_list names;
	struct arena arena;
};

static struct port_sample sample_of(const struct jam *jam, const struct port *port)
{
	uint32_t slot = map_get(&jam->evidence->replay.archive->slots,
				port_key(port_node(jam->fabric, port)->guid, port->number));

	return slot == NO_INDEX || port->peer == NO_INDEX ? (struct port_sample){ 0 }
							  : jam->samples[slot];
}

/* Half of what counts as congestion, since a jam thins out towards its edges. */
static bool waits(const struct jam *jam, const struct port *port)
{
	return 2e4 * sample_share(sample_of(jam, port).peak_wait) >=
	       jam->evidence->query->limits.congestion;
}

/* Of the switch behind a port: its port that waits most, or else a full one, or else NULL. */
static const struct port *next_in_chain(const struct jam *jam, const struct port *from)
{
	const struct port *entry = port_peer(jam->fabric, from), *best = NULL;
	double most = 0;

	FOR_EACH_PORT (port, jam->fabric, port_node(jam->fabric, entry)) {
		struct port_sample sample = sample_of(jam, port);
		double load = sample_share(sample.load);
		double weight = waits(jam, port)	     ? 1 + sample_share(sample.peak_wait)
				: 100 * load >= FULL_PERCENT ? load
							     : 0;

		if (port != entry && weight > most) {
			most = weight;
			best = port;
		}
	}
	return best;
}

static const struct port *find_root(const struct jam *jam, const struct port *port)
{
	for (int i = 0; i < LONGEST_CHAIN && waits(jam, port) &&
			port_peer_switch(jam->fabric, port) != NO_INDEX && next_in_chain(jam, port);
	     i++)
		port = next_in_chain(jam, port);
	return port;
}

static void add_sender(struct jam *jam, const struct port *port)
{
	struct name host = adapter_host(jam->fabric, port_node(jam->fabric, port));

	if (*host.text && sample_share(sample_of(jam, port).load) > 0 &&
	    !map_count(&jam->senders, host_key(host.text)))
		POLICY_LIST_PUSH(&jam->names, &jam->arena, arena_strdup(&jam->arena, host.text));
}

static void find_senders(struct jam *jam, const struct port *root)
{
	SCRATCH index_vec stack = { 0 };

	for (VEC_PUSH(&stack, port_index(jam->fabric, root)); stack.count;) {
		const struct port *exit = fabric_port(jam->fabric, stack.items[--stack.count]);
		const struct node *node = port_node(jam->fabric, exit);

		if (node->type != NODE_SWITCH)
			add_sender(jam, exit);
		else if (!map_count(&jam->seen, exit->node))
			FOR_EACH_PORT (port, jam->fabric, node)
				if (port != exit && port->peer != NO_INDEX &&
				    waits(jam, port_peer(jam->fabric, port)))
					VEC_PUSH(&stack, port->peer);
	}
}

struct search {
	const struct jam *jam;
	bool found;
};

static void look_for_sender(void *context, const char *name)
{
	struct search *search = context;

	search->found |= map_has(&search->jam->senders, host_key(name));
}

static json_t *jobs_of_senders(const struct jam *jam, const struct clue *clue, struct error *text)
{
	json_t *ids = json_array();

	VEC_FOREACH (job, &jam->evidence->query->jobs) {
		struct search search = { jam };

		if (job->since <= clue->worst_at && job->until >= clue->worst_since)
			hostlist_each(job->hosts, look_for_sender, &search);
		if (search.found && json_array_size(ids) < JOBS_NAMED)
			error_set(text, "%s%s%s", text->text,
				  json_array_size(ids) ? ", " : ", in job ", job->id);
		if (search.found)
			json_array_append_new(ids, json_text(job->id));
	}
	return ids;
}

struct error jam_explain(const struct evidence *evidence, const struct clue *clue, json_t *finding)
{
	struct archive *archive = evidence->replay.archive;
	const struct fabric *fabric = evidence->replay.fabric;
	SCRATCH struct port_sample *samples = NEW_ARRAY(struct port_sample, archive->slots.count);
	struct jam jam = { evidence, fabric, samples };
	struct error text;

	frame_read(archive, clue->frame, 0, archive->slots.count, samples);

	const struct port *root = find_root(&jam, fabric_port(fabric, clue->port));
	find_senders(&jam, root);

	const char *senders = hostlist_text(&jam.names, &jam.arena);
	error_set(&text, "; the jam ends at %s, which sent at %.0f%% of its rate to %s%s%.*s%s",
		  port_label(fabric, root).text, 100 * sample_share(sample_of(&jam, root).load),
		  node_label(fabric, port_node(fabric, port_peer(fabric, root))).text,
		  *senders ? "; it was fed by " : "", HOSTLIST_SHOWN, senders,
		  strlen(senders) > HOSTLIST_SHOWN ? "..." : "");
	json_object_set_new(finding, "cause",
			    json_pack("{so ss so}", "root", port_reference_json(fabric, root),
				      "senders", senders, "jobs",
				      jobs_of_senders(&jam, clue, &text)));
	map_free(&jam.seen);
	map_free(&jam.senders);
	arena_free(&jam.arena);
	return text;
}
