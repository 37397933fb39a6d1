#include "sa/stored.h"

#include "mad/wire/ib.h"
#include "sa/registrations.h"

static const char *write_gid(UNUSED const struct record_field *field, const void *gid,
			     struct arena *arena)
{
	return arena_strdup(arena, gid_text(*(const struct gid *)gid).text);
}

static bool read_gid(UNUSED const struct record_field *field, const char *text, void *gid,
		     UNUSED struct arena *arena)
{
	return gid_parse(text, gid);
}

static const struct field_type field_gid = { "a GID", write_gid, read_gid };

static const struct section aliases = {
	"sa-aliases",
	SECTION_REPLICATED,
	sizeof(struct stored_alias),
	.key = FIELDS(FIELD(struct stored_alias, port_guid, field_hex),
		      FIELD(struct stored_alias, index, field_decimal, .least = 1)),
	.words = FIELDS(FIELD(struct stored_alias, guid, field_hex, .least = 1)),
};

static const struct section groups = {
	"sa-groups",
	SECTION_REPLICATED,
	sizeof(struct stored_group),
	.key = FIELDS(FIELD(struct stored_group, mgid, field_gid)),
	.words = FIELDS(FIELD(struct stored_group, record, field_bytes)),
};

static const struct section members = {
	"sa-members",
	SECTION_REPLICATED,
	sizeof(struct stored_member),
	.key = FIELDS(FIELD(struct stored_member, mgid, field_gid),
		      FIELD(struct stored_member, guid, field_hex)),
	.words = FIELDS(
		FIELD(struct stored_member, state, field_decimal, .least = 1, .most = JOIN_ANY),
		FIELD(struct stored_member, proxy, field_hex, .optional = true)),
};

static const struct section services = {
	"sa-services",
	SECTION_REPLICATED,
	sizeof(struct stored_service),
	.key = FIELDS(FIELD(struct stored_service, gid, field_gid),
		      FIELD(struct stored_service, id, field_hex),
		      FIELD(struct stored_service, pkey, field_hex)),
	.words = FIELDS(FIELD(struct stored_service, record, field_bytes)),
};

static const struct section subscriptions = {
	"sa-subscriptions",
	SECTION_REPLICATED,
	sizeof(struct stored_subscription),
	.key = FIELDS(FIELD(struct stored_subscription, port_guid, field_hex),
		      FIELD(struct stored_subscription, subscription.inform_info, field_bytes)),
	.words = FIELDS(FIELD(struct stored_subscription, subscription.qpn, field_decimal),
			FIELD(struct stored_subscription, subscription.pkey, field_hex),
			FIELD(struct stored_subscription, subscription.sl, field_decimal,
			      .most = SERVICE_LEVELS - 1),
			FIELD(struct stored_subscription, subscription.has_grh, field_flag),
			FIELD(struct stored_subscription, subscription.trusted, field_flag),
			FIELD(struct stored_subscription, subscription.by_well_known_key,
			      field_flag, .optional = true)),
};

const struct section *const sa_sections[SECTION_COUNT + 1] = {
	[ALIASES] = &aliases,
	[GROUPS] = &groups,
	[MEMBERS] = &members,
	[SERVICES] = &services,
	[SUBSCRIPTIONS] = &subscriptions,
};

static void emit(struct records *records, const struct section *section, const void *record,
		 bool present)
{
	if (records)
		(present ? records_write : records_erase)(records, section, record);
}

void store_group(struct records *records, const struct group *group, bool present)
{
	struct stored_group stored = { group->settings.mgid };

	group_write_record(group, NULL, 0, stored.record);
	emit(records, &groups, &stored, present);
}

void store_member(struct records *records, struct gid mgid, const struct member *member)
{
	uint64_t proxy = member->owner == member->port_guid ? 0 : member->owner;

	emit(records, &members, &(struct stored_member){ mgid, member->guid, proxy, member->state },
	     member->state);
}

void store_service(struct records *records, const uint8_t *record, bool present)
{
	struct stored_service stored = {
		gid_read(record + offsetof(ib_service_record_t, service_gid)),
		get_be64(record),
		get_be16(record + offsetof(ib_service_record_t, service_pkey)),
	};

	memcpy(stored.record, record, sizeof(stored.record));
	emit(records, &services, &stored, present);
}

void store_alias(struct records *records, uint64_t port_guid, unsigned index, uint64_t guid)
{
	if (index <= UINT8_MAX)
		emit(records, &aliases, &(struct stored_alias){ port_guid, guid, index }, guid);
}

void store_subscription(const struct registrant *registrant,
			const struct subscription *subscription, bool present)
{
	emit(registrant->sa->records, &subscriptions,
	     &(struct stored_subscription){ registrant->guid, *subscription }, present);
}

void sa_transcribe(uint16_t attribute, const uint8_t *record, uint64_t port_guid,
		   struct records *records)
{
	if (attribute == UMAD_SA_ATTR_SERVICE_REC) {
		store_service(records, record, true);
	} else if (attribute == UMAD_SA_ATTR_MCMEMBER_REC) {
		struct group group = { group_read_settings(record),
				       get_be16(record + offsetof(ib_member_rec_t, mlid)) };
		struct member member = {
			.guid = gid_read(record + offsetof(ib_member_rec_t, port_gid)).guid,
			.state = record[offsetof(ib_member_rec_t, scope_state)] & JOIN_ANY,
		};

		store_group(records, &group, true);
		if (member.guid && member.state)
			store_member(records, group.settings.mgid, &member);
	} else if (attribute == UMAD_SA_ATTR_GUID_INFO_REC) {
		unsigned first = record[offsetof(ib_guidinfo_record_t, block_num)] * GUIDS_IN_BLOCK;
		const uint8_t *guids = record + offsetof(ib_guidinfo_record_t, guid_info);

		for (unsigned i = !first; i < GUIDS_IN_BLOCK; i++)
			store_alias(records, port_guid, first + i,
				    get_be64(guids + i * sizeof(uint64_t)));
	}
}
