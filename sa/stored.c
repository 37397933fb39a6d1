#include "sa/stored.h"

#include "base/log.h"
#include "base/text.h"
#include "mad/wire/ib.h"
#include "sa/ports.h"
#include "sa/registrations.h"
#include "sa/selector.h"

#include <stdio.h>

enum section { ALIASES, GROUPS, MEMBERS, SERVICES, SUBSCRIPTIONS, SECTION_COUNT };
enum { KEY_SIZE = 128, VALUE_SIZE = 2 * SERVICE_RECORD_BYTES + 1, MAX_WORDS = 6 };

/* In the order in which they are taken up. */
const char *const sa_sections[SECTION_COUNT + 1] = {
	[ALIASES] = "sa-aliases",
	[GROUPS] = "sa-groups",
	[MEMBERS] = "sa-members",
	[SERVICES] = "sa-services",
	[SUBSCRIPTIONS] = "sa-subscriptions",
};

struct sink {
	sa_record_fn *store;
	void *context;
};

static struct sink sink_of(const struct sa *sa)
{
	return (struct sink){ sa->host.store, sa->host.context };
}

static void emit(struct sink sink, enum section section, const char *key, const char *value)
{
	sink.store(sink.context, sa_sections[section], key, value);
}

static char *to_hex(char *text, const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		sprintf(text + 2 * i, "%02x", bytes[i]);
	return text;
}

static bool from_hex(const char *text, uint8_t *bytes, size_t length)
{
	if (strlen(text) != 2 * length || strspn(text, "0123456789abcdef") != 2 * length)
		return false;
	for (size_t i = 0; i < length; i++)
		bytes[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	return true;
}

static void emit_group(struct sink sink, const struct group *group, bool present)
{
	uint8_t record[MEMBER_RECORD_BYTES];
	char value[VALUE_SIZE];

	group_write_record(group, NULL, 0, record);
	emit(sink, GROUPS, gid_text(group->settings.mgid).text,
	     present ? to_hex(value, record, sizeof(record)) : NULL);
}

static void emit_member(struct sink sink, struct gid mgid, const struct member *member)
{
	char key[KEY_SIZE], value[VALUE_SIZE];

	snprintf(key, sizeof(key), "%s 0x%016jx", gid_text(mgid).text, (uintmax_t)member->guid);
	if (member->owner == member->port_guid)
		snprintf(value, sizeof(value), "%u", member->state);
	else
		snprintf(value, sizeof(value), "%u 0x%016jx", member->state,
			 (uintmax_t)member->owner);
	emit(sink, MEMBERS, key, member->state ? value : NULL);
}

static void service_key(char key[KEY_SIZE], const uint8_t *record)
{
	snprintf(key, KEY_SIZE, "%s 0x%016jx 0x%04x",
		 gid_text(gid_read(record + offsetof(ib_service_record_t, service_gid))).text,
		 (uintmax_t)get_be64(record),
		 get_be16(record + offsetof(ib_service_record_t, service_pkey)));
}

static void emit_service(struct sink sink, const uint8_t *record, bool present)
{
	char key[KEY_SIZE], value[VALUE_SIZE];

	service_key(key, record);
	emit(sink, SERVICES, key, present ? to_hex(value, record, SERVICE_RECORD_BYTES) : NULL);
}

static void emit_alias(struct sink sink, uint64_t port_guid, unsigned index, uint64_t guid)
{
	char key[KEY_SIZE], value[VALUE_SIZE];

	snprintf(key, sizeof(key), "0x%016jx %u", (uintmax_t)port_guid, index);
	snprintf(value, sizeof(value), "0x%016jx", (uintmax_t)guid);
	emit(sink, ALIASES, key, guid ? value : NULL);
}

void store_group(struct sa *sa, const struct group *group, bool present)
{
	if (!sa->restoring)
		emit_group(sink_of(sa), group, present);
}

void store_member(struct sa *sa, const struct group *group, const struct member *member)
{
	if (!sa->restoring)
		emit_member(sink_of(sa), group->settings.mgid, member);
}

void store_service(struct sa *sa, const uint8_t *record, bool present)
{
	if (!sa->restoring)
		emit_service(sink_of(sa), record, present);
}

void store_alias(struct sa *sa, uint64_t port_guid, unsigned index, uint64_t guid)
{
	if (!sa->restoring)
		emit_alias(sink_of(sa), port_guid, index, guid);
}

void store_subscription(const struct registrant *registrant,
			const struct subscription *subscription, bool present)
{
	char info[VALUE_SIZE], key[KEY_SIZE], value[VALUE_SIZE];

	if (registrant->sa->restoring)
		return;
	snprintf(key, sizeof(key), "0x%016jx %s", (uintmax_t)registrant->guid,
		 to_hex(info, subscription->inform_info, INFORM_INFO_BYTES));
	snprintf(value, sizeof(value), "%u 0x%04x %u %d %d", subscription->qpn, subscription->pkey,
		 subscription->sl, subscription->has_grh, subscription->trusted);
	emit(sink_of(registrant->sa), SUBSCRIPTIONS, key, present ? value : NULL);
}

void sa_transcribe(uint16_t attribute, const uint8_t *record, uint64_t port_guid,
		   sa_record_fn *store, void *context)
{
	struct sink sink = { store, context };

	if (attribute == UMAD_SA_ATTR_SERVICE_REC) {
		emit_service(sink, record, true);
	} else if (attribute == UMAD_SA_ATTR_MCMEMBER_REC) {
		struct group group = { group_read_settings(record),
				       get_be16(record + offsetof(ib_member_rec_t, mlid)) };
		struct member member = {
			.guid = gid_read(record + offsetof(ib_member_rec_t, port_gid)).guid,
			.state = record[offsetof(ib_member_rec_t, scope_state)] & JOIN_ANY,
		};

		emit_group(sink, &group, true);
		if (member.guid && member.state)
			emit_member(sink, group.settings.mgid, &member);
	} else if (attribute == UMAD_SA_ATTR_GUID_INFO_REC) {
		unsigned first = record[offsetof(ib_guidinfo_record_t, block_num)] * GUIDS_IN_BLOCK;
		const uint8_t *guids = record + offsetof(ib_guidinfo_record_t, guid_info);

		for (unsigned i = !first; i < GUIDS_IN_BLOCK; i++)
			emit_alias(sink, port_guid, first + i,
				   get_be64(guids + i * sizeof(uint64_t)));
	}
}

/* The words of a record's key and then of its value; `numbers` has those that are numbers. */
struct words {
	char text[KEY_SIZE + VALUE_SIZE];
	const char *texts[MAX_WORDS + 1];
	uint64_t numbers[MAX_WORDS + 1];
	unsigned count;
};

static void split(struct words *words, const char *key, const char *value)
{
	char *rest = words->text;

	snprintf(words->text, sizeof(words->text), "%s %s", key, value);
	for (words->count = 0; rest && words->count <= MAX_WORDS; words->count++) {
		words->texts[words->count] = strsep(&rest, " ");
		if (!text_to_u64(words->texts[words->count], &words->numbers[words->count]))
			words->numbers[words->count] = 0;
	}
}

static bool restore_alias(struct sa *sa, const struct words *words)
{
	const struct port *port = port_with_guid(sa->subnet, words->numbers[0]);
	uint64_t index = words->numbers[1], guid = words->numbers[2];

	if (words->count != 3 || !port || !index || index >= port->guid_cap || !guid ||
	    guid_is_taken(sa, guid))
		return false;
	alias_put(registrant_get(sa, port->guid), index, guid);
	return true;
}

static bool restore_group(struct sa *sa, const struct words *words)
{
	uint8_t record[MEMBER_RECORD_BYTES];

	if (words->count != 2 || !from_hex(words->texts[1], record, sizeof(record)))
		return false;

	struct group_settings settings = group_read_settings(record);
	unsigned mlid = get_be16(record + offsetof(ib_member_rec_t, mlid));
	if (mlid < LID_MULTICAST_FIRST || mlid - LID_MULTICAST_FIRST >= sa->counters.mlids ||
	    !gid_is_multicast(settings.mgid) ||
	    strcmp(words->texts[0], gid_text(settings.mgid).text) != 0 ||
	    !selector_is_valid(QUANTITY_MTU, settings.mtu) ||
	    !selector_is_valid(QUANTITY_RATE, settings.rate))
		return false;

	const group_vec *sharers = groups_with_mlid(sa, mlid);
	if (sharers->count && !(mgid_is_solicited_node(settings.mgid) &&
				mgid_is_solicited_node(sharers->items[0]->settings.mgid)))
		return false;
	group_create(sa, &settings, mlid);
	return true;
}

static bool restore_member(struct sa *sa, const struct words *words)
{
	const struct port *port = port_known_as(sa, sa->subnet, words->numbers[1]);
	uint64_t state = words->numbers[2], proxy = words->numbers[3];
	struct gid mgid;

	if (words->count < 3 || !gid_parse(words->texts[0], &mgid) || !port || !state ||
	    state > JOIN_ANY)
		return false;

	struct group *group = group_find(sa, mgid);
	if (!group || !pkey_entry(effective_pkeys(sa->subnet->fabric, port), group->settings.pkey))
		return false;
	group_put_member(sa, group,
			 (struct member){ words->numbers[1], port->guid,
					  port_with_guid(sa->subnet, proxy) ? proxy : port->guid,
					  state });
	return true;
}

static bool restore_service(struct sa *sa, const struct words *words)
{
	uint8_t record[SERVICE_RECORD_BYTES];

	if (words->count != 4 || !from_hex(words->texts[3], record, sizeof(record)))
		return false;

	const struct port *port = port_known_as(
		sa, sa->subnet, gid_read(record + offsetof(ib_service_record_t, service_gid)).guid);
	if (port)
		service_put(registrant_get(sa, port->guid), record);
	return port != NULL;
}

static bool restore_subscription(struct sa *sa, const struct words *words)
{
	const uint64_t *numbers = words->numbers;
	const struct port *port = port_with_guid(sa->subnet, numbers[0]);
	struct subscription subscription = {
		.qpn = numbers[2],
		.pkey = numbers[3],
		.sl = numbers[4] % SERVICE_LEVELS,
		.has_grh = numbers[5],
		.trusted = numbers[6],
	};

	if (words->count != 7 || !port || !subscription.qpn ||
	    !from_hex(words->texts[1], subscription.inform_info, INFORM_INFO_BYTES))
		return false;
	subscription_put(registrant_get(sa, port->guid), &subscription);
	return true;
}

struct restoration {
	struct sa *sa;
	bool (*restore)(struct sa *sa, const struct words *words);
	unsigned taken, deleted;
};

static void restore_record(void *context, const char *section, const char *key, const char *value)
{
	struct restoration *restoration = context;
	struct sa *sa = restoration->sa;
	struct words words = { 0 };

	split(&words, key, value);
	if (restoration->restore(sa, &words)) {
		restoration->taken++;
		return;
	}
	sa->host.store(sa->host.context, section, key, NULL);
	restoration->deleted++;
}

void restore_registrations(struct sa *sa)
{
	static bool (*const restorers[])(struct sa *, const struct words *) = {
		[ALIASES] = restore_alias,
		[GROUPS] = restore_group,
		[MEMBERS] = restore_member,
		[SERVICES] = restore_service,
		[SUBSCRIPTIONS] = restore_subscription,
	};
	struct restoration restoration = { sa };

	sa->restoring = true;
	for (unsigned section = 0; section < SECTION_COUNT; section++) {
		restoration.restore = restorers[section];
		sa->host.each_stored(sa->host.context, sa_sections[section], restore_record,
				     &restoration);
	}
	sa->restoring = false;
	VEC_FOREACH (each, &sa->registrants)
		services_review(*each);
	if (restoration.taken || restoration.deleted)
		log_info("took up %u stored SA registrations, and dropped %u that no longer fit",
			 restoration.taken, restoration.deleted);
}
