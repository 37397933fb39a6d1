#include "sa/stored.h"

#include "mad/wire/ib.h"
#include "sa/registrations.h"

#include <nettle/base16.h>
#include <stdio.h>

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
	base16_encode_update(text, length, bytes);
	text[BASE16_ENCODE_LENGTH(length)] = '\0';
	return text;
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
	if (!sa->restoration)
		emit_group(sink_of(sa), group, present);
}

void store_member(struct sa *sa, const struct group *group, const struct member *member)
{
	if (!sa->restoration)
		emit_member(sink_of(sa), group->settings.mgid, member);
}

void store_service(struct sa *sa, const uint8_t *record, bool present)
{
	if (!sa->restoration)
		emit_service(sink_of(sa), record, present);
}

void store_alias(struct sa *sa, uint64_t port_guid, unsigned index, uint64_t guid)
{
	if (!sa->restoration)
		emit_alias(sink_of(sa), port_guid, index, guid);
}

void store_subscription(const struct registrant *registrant,
			const struct subscription *subscription, bool present)
{
	char info[VALUE_SIZE], key[KEY_SIZE], value[VALUE_SIZE];

	if (registrant->sa->restoration)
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
