#include "manager/mastership/foreign_copy.h"

#include "mad/wire/ib.h"
#include "sa/sa.h"
#include "store/stream.h"

#define LEAST_PAUSE (1500 * MILLISECONDS)
#define TABLE_TIMEOUT (5 * SECONDS)

enum {
	PAUSE_PER_WORK = 30, /* keeps our share of the master's time to a few per cent */
	SA_AT_KEY = 36,
	SA_AT_STRIDE = 44,
	SA_AT_RECORDS = 56,
	RMPP_AT_PAYLOAD_LENGTH = 32,
	SEGMENT_RECORD_BYTES = MAD_BYTES - SA_AT_RECORDS,
	SEGMENT_SA_HEADER_BYTES = SA_AT_RECORDS - SA_AT_KEY,
};

/* Only a trusted caller is told members, and only an untrusted one the groups that have none. The
 * last query needs no key, so its answer shows that the SA was still there at the end. */
static const struct table {
	uint16_t attribute, record_bytes;
	bool trusted;
} tables[] = {
	{ UMAD_SA_ATTR_MCMEMBER_REC, sizeof(ib_member_rec_t), true },
	{ UMAD_SA_ATTR_SERVICE_REC, sizeof(ib_service_record_t), true },
	{ UMAD_SA_ATTR_GUID_INFO_REC, sizeof(ib_guidinfo_record_t), true },
	{ UMAD_SA_ATTR_MCMEMBER_REC, sizeof(ib_member_rec_t), false },
};

static void ask_next(void *context);

static void replace_registrations(struct foreign_copy *copy)
{
	for (const struct section *const *section = sa_sections; *section; section++)
		records_mirror(copy->manager->records, copy->gathered, (*section)->name);
}

static void end_pass(struct foreign_copy *copy, usec_t pause)
{
	records_destroy(copy->gathered);
	copy->gathered = NULL;
	timer_start(&copy->wake, MAX(pause, LEAST_PAUSE));
}

/* The first segment, whose header the kernel keeps, may declare the length of them all. */
static bool is_whole(const struct mad_result *result, size_t stride, const struct table *table)
{
	if (result->outcome != MAD_ANSWERED || result->length < SA_AT_RECORDS)
		return false;

	size_t bytes = result->length - SA_AT_RECORDS;
	size_t segments = MAX(howmany(bytes, SEGMENT_RECORD_BYTES), 1);
	if (get_be32(result->mad + RMPP_AT_PAYLOAD_LENGTH) >
	    bytes + segments * SEGMENT_SA_HEADER_BYTES)
		return false;
	return !bytes || (stride >= table->record_bytes && bytes % stride == 0);
}

static uint64_t owner_of(const struct foreign_copy *copy, const uint8_t *guid_info_record)
{
	const struct subnet *subnet = copy->manager->published;
	uint32_t port = subnet ? subnet_port_by_lid(subnet, get_be16(guid_info_record)) : NO_INDEX;

	return port == NO_INDEX ? 0 : fabric_port(subnet->fabric, port)->guid;
}

static bool transcribe(struct foreign_copy *copy, const struct mad_result *result)
{
	const struct table *table = &tables[copy->table];
	size_t stride = result->mad ? get_be16(result->mad + SA_AT_STRIDE) * sizeof(uint64_t) : 0;
	bool of_aliases = table->attribute == UMAD_SA_ATTR_GUID_INFO_REC;

	if (!result->mad || !is_whole(result, stride, table))
		return false;
	for (size_t at = SA_AT_RECORDS; at < result->length; at += stride) {
		uint64_t owner = of_aliases ? owner_of(copy, result->mad + at) : 0;

		if (owner || !of_aliases)
			sa_transcribe(table->attribute, result->mad + at, owner, copy->gathered);
	}
	return true;
}

static void on_table(void *context, const struct mad_result *result)
{
	struct foreign_copy *copy = context;
	usec_t now = clock_now(copy->manager->clock);

	if (!result->mad)
		copy->began_at += TABLE_TIMEOUT; /* waiting cost the master nothing */
	copy->tables_missed += !transcribe(copy, result);
	if (++copy->table < ARRAY_LENGTH(tables)) {
		ask_next(copy);
		return;
	}
	if (result->mad) {
		replace_registrations(copy);
		copy->current_at = now;
		copy->whole = !copy->tables_missed;
	}
	end_pass(copy, (now - copy->began_at) * PAUSE_PER_WORK);
}

static void ask_next(void *context)
{
	struct foreign_copy *copy = context;
	const struct peer *master =
		peers_find(&mastership_election(copy->manager)->peers, copy->master);
	uint8_t key[sizeof(uint64_t)];

	if (!master || !peer_answers(master) || !peer_lid(master)) {
		end_pass(copy, 0);
		return;
	}
	if (!copy->gathered) {
		copy->gathered = records_create();
		copy->table = copy->tables_missed = 0;
		copy->began_at = clock_now(copy->manager->clock);
	}
	put_be64(key, tables[copy->table].trusted ? copy->manager->policy->keys.sa_key.value : 0);
	mad_submit(copy->manager->engine, &(struct mad_request){
						  .class = UMAD_CLASS_SUBN_ADM,
						  .class_version = UMAD_SA_CLASS_VERSION,
						  .method = UMAD_SA_METHOD_GET_TABLE,
						  .attribute = tables[copy->table].attribute,
						  .data = key,
						  .data_offset = SA_AT_KEY,
						  .data_length = sizeof(key),
						  .peer = master->node_guid,
						  .lid = peer_lid(master),
						  .timeout = TABLE_TIMEOUT,
						  .attempts = 1,
						  .done = on_table,
						  .context = copy,
					  });
}

struct foreign_copy *foreign_copy_create(struct manager *manager, uint64_t master)
{
	struct foreign_copy *copy = NEW(struct foreign_copy);

	copy->manager = manager;
	copy->master = master;
	copy->gathered = records_create();
	timer_init(&copy->wake, manager->clock, ask_next, copy);
	replace_registrations(copy);
	end_pass(copy, 0);
	timer_start(&copy->wake, 0);
	return copy;
}

void foreign_copy_destroy(struct foreign_copy *copy)
{
	if (!copy)
		return;
	mad_cancel(copy->manager->engine, copy);
	timer_stop(&copy->wake);
	records_destroy(copy->gathered);
	free(copy);
}
