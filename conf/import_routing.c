/* OpenSM's engines, its files of GUIDs, and the LIDs that it gave out. */
#include "base/text.h"
#include "conf/import.h"

enum { MAX_NOTES_PER_FILE = 10 };

static const char *translate_engine(struct import *import, const char *name, struct place place)
{
	struct policy_source tables;

	if (!strcasecmp(name, "ftree"))
		return "tree";
	if (!strcasecmp(name, "updn"))
		return "updown";
	if (!strcasecmp(name, "file") &&
	    import_take_file(import, "lfts_file", NULL, IMPORT_IMPORTANT, &tables)) {
		import->policy->routing.tables.path = tables.path;
		return "file";
	}
	if (!strncasecmp(name, "ar_", 3) || !strncasecmp(name, "dfp", 3))
		import_leave(import, "routing_engine"); /* to the note on adaptive routing */
	else
		import_note(import, IMPORT_WARNING, place,
			    "routing_engine %s becomes auto: ibfm has no such engine, and routes "
			    "on one VL",
			    name);
	return "auto";
}

static void add_engine(struct arena *arena, text_list *engines, const char *engine)
{
	VEC_FOREACH (earlier, engines)
		if (!strcmp(*earlier, engine))
			return;
	POLICY_LIST_PUSH(engines, arena, engine);
}

static void import_engines(struct import *import)
{
	const struct opensm_option *option = import_take(import, "routing_engine");
	bool falls_back = true;

	if (!option)
		return;

	text_list engines = { 0 };
	char *rest = arena_strdup(import->arena, option->value);
	for (const char *name; (name = strsep(&rest, ", \t"));) {
		if (!strcasecmp(name, "no_fallback"))
			falls_back = false;
		else if (*name)
			add_engine(import->arena, &engines,
				   translate_engine(import, name, option->place));
	}
	/* When all of its engines fail, OpenSM still routes. */
	if (falls_back || !engines.count)
		add_engine(import->arena, &engines, "auto");
	import->policy->routing.engines = engines;
}

static struct host_set import_guids(struct import *import, const char *option)
{
	struct host_set set = { 0 };
	struct policy_source source;
	unsigned skipped = 0;

	if (!import_take_file(import, option, NULL, IMPORT_WARNING, &source))
		return set;
	FOR_EACH_LINE (line, &source) {
		const char *word = strsep(&(char *){ line.text }, " \t#,");
		uint64_t guid;

		if ((guid_parse(word, &guid) || text_to_u64(word, &guid)) && guid)
			POLICY_LIST_PUSH(&set, import->arena,
					 host_selector_of_guid(import->arena, guid));
		else if (skipped++ < MAX_NOTES_PER_FILE)
			import_note(import, IMPORT_WARNING, line.place,
				    "\"%.80s\" is left out, since it is no GUID", word);
	}
	return set;
}

/* A line of guid2lid is a GUID, its lowest LID and its highest. */
static bool parse_lid(char *line, uint64_t *guid, uint64_t *lid, uint64_t *highest)
{
	*guid = strtoull(line, &line, 16);
	*lid = strtoull(line, &line, 0);
	*highest = strtoull(line, NULL, 0);
	return *guid && *lid && *lid <= LID_UNICAST_MAX;
}

/* Whether some port has as many LIDs as the LMC gives a host. */
static bool suits_lmc(const struct policy_source *source, unsigned lmc)
{
	uint64_t guid, lid, highest;

	FOR_EACH_LINE (line, source)
		if (parse_lid(line.text, &guid, &lid, &highest) && highest + 1 - lid == 1u << lmc)
			return true;
	return !lmc;
}

static void import_lids(struct import *import)
{
	SCRATCH_MAP(guids);
	SCRATCH_MAP(lids);
	struct policy_source source;
	unsigned skipped = 0;

	if (import_take_flag(import, "reassign_lids", false)) {
		import_note(import, IMPORT_WARNING, import_place_of(import, "reassign_lids"),
			    "reassign_lids: not translated, since ibfm always keeps the LIDs that "
			    "ports hold");
		return;
	}
	if (!import_read_cache(import, "guid2lid", &source))
		return;
	if (!suits_lmc(&source, import->policy->lmc)) {
		import_note(import, IMPORT_WARNING, import_place_of(import, "lmc"),
			    "%s is left out, since no port in it has the %u LIDs that lmc asks for",
			    source.path, 1u << import->policy->lmc);
		return;
	}
	FOR_EACH_LINE (line, &source) {
		uint64_t guid, lid, highest;

		if (parse_lid(line.text, &guid, &lid, &highest) && !map_has(&guids, guid) &&
		    !map_has(&lids, lid)) {
			map_put(&guids, guid, 0);
			map_put(&lids, lid, 0);
			POLICY_LIST_PUSH(&import->policy->routing.lids, import->arena,
					 (struct pinned_lid){
						 host_selector_of_guid(import->arena, guid), lid });
		} else if (skipped++ < MAX_NOTES_PER_FILE) {
			import_note(import, IMPORT_WARNING, line.place,
				    "this line is left out, since it gives no new GUID a LID of "
				    "its own");
		}
	}
}

bool import_routing(struct import *import)
{
	struct routing_policy *routing = &import->policy->routing;

	import_engines(import);
	routing->roots = import_guids(import, "root_guid_file");
	routing->compute = import_guids(import, "cn_guid_file");
	routing->storage = import_guids(import, "io_guid_file");
	routing->order = import_guids(import, "guid_routing_order_file");
	import_lids(import);
	return true;
}
