/* Registrations as typed records. This is a stored format; see docs/reference/interfaces.md.
 * What the InfiniBand specification already gives a form is kept in that form, in hexadecimal. */
#pragma once

#include "sa/groups.h"

/* Indices of sa_sections, in the order in which they are taken up. */
enum sa_section { ALIASES, GROUPS, MEMBERS, SERVICES, SUBSCRIPTIONS, SECTION_COUNT };

struct stored_alias {
	uint64_t port_guid, guid;
	uint8_t index;
};

struct stored_group {
	struct gid mgid;
	uint8_t record[MEMBER_RECORD_BYTES];
};

struct stored_member {
	struct gid mgid;
	uint64_t guid, proxy; /* the latter is 0 if the port joined by itself */
	uint8_t state;
};

struct stored_service {
	struct gid gid;
	uint64_t id;
	uint16_t pkey;
	uint8_t record[SERVICE_RECORD_BYTES];
};

struct stored_subscription {
	uint64_t port_guid;
	struct subscription subscription;
};

/* Each writes a record, or deletes it if `present` is false, the state is 0 or the GUID is.
 * Without `records`, it does nothing. */
void store_group(struct records *records, const struct group *group, bool present);
void store_member(struct records *records, struct gid mgid, const struct member *member);
void store_service(struct records *records, const uint8_t *record, bool present);
void store_subscription(const struct registrant *registrant,
			const struct subscription *subscription, bool present);
void store_alias(struct records *records, uint64_t port_guid, unsigned index, uint64_t guid);
