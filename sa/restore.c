#include "sa/restore.h"

#include "base/log.h"
#include "base/text.h"
#include "mad/wire/ib.h"
#include "sa/ports.h"
#include "sa/registrations.h"
#include "sa/selector.h"
#include "sa/stored.h"

#include <nettle/base16.h>
#include <stdio.h>

enum { MAX_WORDS = 6, RECORDS_IN_A_TURN = 2048 };

static bool from_hex(const char *text, uint8_t *bytes, size_t length)
{
	size_t digits = BASE16_ENCODE_LENGTH(length);
	struct base16_decode_ctx decoder;

	base16_decode_init(&decoder);
	return strlen(text) == digits && strspn(text, "0123456789abcdef") == digits &&
	       base16_decode_update(&decoder, &length, bytes, digits, text);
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

struct stored_record {
	enum section section;
	const char *key, *value;
};

struct restoration {
	VEC(struct stored_record) records;
	enum section copying;
	size_t next, deleted;
	struct arena arena;
};

static void copy_record(void *context, UNUSED const char *section, const char *key,
			const char *value)
{
	struct restoration *restoration = context;

	VEC_PUSH(&restoration->records,
		 (struct stored_record){ restoration->copying,
					 arena_strdup(&restoration->arena, key),
					 arena_strdup(&restoration->arena, value) });
}

void restoration_begin(struct sa *sa)
{
	struct restoration *restoration = sa->restoration = NEW(struct restoration);

	for (; restoration->copying < SECTION_COUNT; restoration->copying++)
		sa->host.each_stored(sa->host.context, sa_sections[restoration->copying],
				     copy_record, restoration);
}

bool restoration_advance(struct sa *sa)
{
	static bool (*const restorers[])(struct sa *, const struct words *) = {
		[ALIASES] = restore_alias,
		[GROUPS] = restore_group,
		[MEMBERS] = restore_member,
		[SERVICES] = restore_service,
		[SUBSCRIPTIONS] = restore_subscription,
	};
	struct restoration *restoration = sa->restoration;
	size_t count = restoration->records.count;

	for (size_t end = MIN(restoration->next + RECORDS_IN_A_TURN, count);
	     restoration->next < end;) {
		const struct stored_record *record =
			&restoration->records.items[restoration->next++];
		struct words words = { 0 };

		split(&words, record->key, record->value);
		if (restorers[record->section](sa, &words))
			continue;
		sa->host.store(sa->host.context, sa_sections[record->section], record->key, NULL);
		restoration->deleted++;
	}
	if (count && restoration->next == count)
		log_info("took up %zu stored SA registrations, and dropped %zu that no longer fit",
			 count - restoration->deleted, restoration->deleted);
	return restoration->next == count;
}

void restoration_end(struct sa *sa)
{
	if (!sa->restoration)
		return;
	VEC_FREE(&sa->restoration->records);
	arena_free(&sa->restoration->arena);
	free(sa->restoration);
	sa->restoration = NULL;
}
