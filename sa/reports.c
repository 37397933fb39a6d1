#include "sa/reports.h"

#include "mad/wire/ib.h"
#include "sa/query.h"

enum {
	RING_NOTICES = 65536,

	REPORT_ATTEMPTS = 4,
	UNRESPONSIVE_AFTER_LOSSES = 2, /* in a row */
	TURN_WORK = 16384,	       /* subscriptions looked at before the loop has a turn */

	NOTICE_GENERIC = 0x80,
	NOTICE_TYPE_SUBNET_MANAGEMENT = 3,
	PRODUCER_CLASS_MANAGER = 4,
	ANY = 0xffff,
	ANY_PRODUCER = 0xffffff,
};

#define REPORT_TIMEOUT (500 * MILLISECONDS)
#define GATHER_DELAY (10 * MILLISECONDS)

struct notice {
	ib_mad_notice_attr_t wire;
	struct gid subject; /* the port or group that it is about */
	uint16_t subject_lid;
	uint32_t pkeys; /* in `pkey_tables`: those who can talk to such a port may hear of it */
};

/* Subscribers that have stopped answering stand in a line of their own, to delay no others. */
enum line_kind { LINE_RESPONSIVE, LINE_UNRESPONSIVE, LINES };

static const unsigned most_outstanding[LINES] = { 32, 4 };

struct line {
	TAILQ_HEAD(, registrant) waiting;
	unsigned outstanding;
};

struct reports {
	struct sa *sa;
	VEC(struct notice) ring;
	uint64_t count;	   /* of all notices so far */
	uint64_t woken_at; /* the count when subscribers were last put in line */
	struct intern_pool pkey_tables;
	struct line lines[LINES];
	struct timer timer;
};

static bool concerns(const ib_inform_info_t *info, const struct notice *notice)
{
	struct gid gid = gid_read(&info->gid);
	uint16_t first = be16toh(info->lid_range_begin), issuer = be16toh(notice->wire.issuer_lid);
	uint16_t last = MAX(first, be16toh(info->lid_range_end));

	if (!gid_is_zero(gid))
		return !gid_compare(gid, notice->subject) ||
		       !gid_compare(gid, gid_read(&notice->wire.issuer_gid));
	return first == ANY || (issuer >= first && issuer <= last) ||
	       (notice->subject_lid >= first && notice->subject_lid <= last);
}

/* Tenants may have been isolated since it was made. Older records do not say with which key. */
static bool is_trusted(const struct sa *sa, const struct subscription *subscription)
{
	return subscription->trusted &&
	       !(*sa->host.isolates_tenants && (subscription->by_well_known_key ||
						key_is_well_known(sa->policy->keys.sa_key.value)));
}

/* A vendor's notice has its device and vendor IDs where the trap number and producer would be. */
static bool is_for(const struct subscription *subscription, bool trusted,
		   const struct notice *notice)
{
	const ib_mad_notice_attr_t *wire = &notice->wire;
	uint16_t number = be16toh(wire->g_or_v.generic.trap_num);
	ib_inform_info_t info;

	memcpy(&info, subscription->inform_info, sizeof(info));

	uint16_t type = be16toh(info.trap_type), trap = be16toh(info.g_or_v.generic.trap_num);
	uint32_t producer = be32toh(ib_inform_info_get_prod_type(&info));
	if (!info.is_generic != !ib_notice_is_generic(wire) ||
	    (info.is_generic && trap_reveals_keys(number) && !trusted))
		return false;
	return (trap == ANY || trap == number) &&
	       (type == ANY || type == ib_notice_get_type(wire)) &&
	       (producer == ANY_PRODUCER || producer == be32toh(ib_notice_get_prod_type(wire))) &&
	       concerns(&info, notice);
}

static bool may_hear(const struct reports *reports, const struct port *port,
		     const struct notice *notice)
{
	struct pkey_table subject = {
		intern_bytes(&reports->pkey_tables, notice->pkeys),
		intern_length(&reports->pkey_tables, notice->pkeys) / sizeof(uint16_t),
	};

	return port->guid == notice->subject.guid ||
	       pkeys_shared_partition(effective_pkeys(reports->sa->subnet->fabric, port), subject);
}

static struct line *line_of(const struct registrant *registrant)
{
	bool unresponsive = registrant->reports_lost >= UNRESPONSIVE_AFTER_LOSSES;

	return &registrant->sa->reports->lines[unresponsive ? LINE_UNRESPONSIVE : LINE_RESPONSIVE];
}

static void line_up(struct reports *reports, struct registrant *registrant)
{
	if (registrant->waiting || registrant->reporting || !registrant->subscriptions.count ||
	    registrant->next_notice == reports->count)
		return;
	registrant->waiting = true;
	TAILQ_INSERT_TAIL(&line_of(registrant)->waiting, registrant, turn);
}

static void report_done(void *context, const struct mad_result *result)
{
	struct registrant *registrant = context;
	struct reports *reports = registrant->sa->reports;
	bool heard = result->outcome == MAD_ANSWERED || result->outcome == MAD_REFUSED;

	registrant->reporting = false;
	line_of(registrant)->outstanding--;
	reports->sa->counters.reports_lost += !heard;
	registrant->reports_lost = heard ? 0 : registrant->reports_lost + 1;
	if (registrant->reports_lost >= UNRESPONSIVE_AFTER_LOSSES)
		reports_begin(registrant);
	line_up(reports, registrant);
	timer_start_within(&reports->timer, 0);
}

static struct mad_address address_of(const struct subnet *subnet, const struct port *port,
				     const struct subscription *subscription)
{
	const struct fabric *fabric = subnet->fabric;
	struct pkey_table own = effective_pkeys(fabric, fabric_port(fabric, fabric->manager_port));
	struct mad_address address = {
		.lid = port->lid,
		.qpn = subscription->qpn,
		.sl = subscription->sl,
		.has_grh = subscription->has_grh || port->vport,
		.hop_limit = port->vport ? VIRTUAL_HOP_LIMIT : subscription->has_grh,
	};

	for (unsigned i = 0; i < own.count; i++)
		if (own.keys[i] == pkey_entry(own, subscription->pkey))
			address.pkey_index = own.keys[i] ? i : 0;
	gid_write(address.gid, (struct gid){ subnet->settings.prefix, port->guid });
	return address;
}

static void send_report(struct registrant *registrant, const struct port *port,
			const struct subscription *subscription, const struct notice *notice)
{
	struct sa *sa = registrant->sa;
	struct mad_address address = address_of(sa->subnet, port, subscription);

	registrant->reporting = true;
	line_of(registrant)->outstanding++;
	sa->counters.reports++;
	mad_submit(sa->host.engine, &(struct mad_request){
					    .class = UMAD_CLASS_SUBN_ADM,
					    .class_version = UMAD_SA_CLASS_VERSION,
					    .method = UMAD_METHOD_REPORT,
					    .attribute = UMAD_ATTR_NOTICE,
					    .data = &notice->wire,
					    .data_offset = SA_HEADER_BYTES,
					    .data_length = sizeof(notice->wire),
					    .peer = port->guid,
					    .address = &address,
					    .timeout = REPORT_TIMEOUT,
					    .attempts = REPORT_ATTEMPTS,
					    .done = report_done,
					    .context = registrant,
				    });
}

/* Moves a subscriber on to its next Report, as far as `work` allows. */
static void advance(struct reports *reports, struct registrant *registrant, unsigned *work)
{
	const struct port *port = port_with_guid(reports->sa->subnet, registrant->guid);

	if (reports->count - registrant->next_notice > RING_NOTICES) {
		registrant->next_notice = reports->count - RING_NOTICES;
		registrant->next_subscription = 0;
	}
	while (port && registrant->next_notice < reports->count && ++*work < TURN_WORK) {
		const struct notice *notice =
			&reports->ring.items[registrant->next_notice % RING_NOTICES];

		if (registrant->next_subscription >= registrant->subscriptions.count) {
			registrant->next_subscription = 0;
			registrant->next_notice++;
			continue;
		}

		const struct subscription *subscription =
			&registrant->subscriptions.items[registrant->next_subscription++];
		bool trusted = is_trusted(reports->sa, subscription);
		if (is_for(subscription, trusted, notice) &&
		    (trusted || may_hear(reports, port, notice))) {
			send_report(registrant, port, subscription, notice);
			return;
		}
	}
	if (port)
		line_up(reports, registrant);
}

static void send_reports(void *context)
{
	struct reports *reports = context;
	unsigned work = 0;

	if (reports->woken_at != reports->count)
		VEC_FOREACH (each, &reports->sa->registrants)
			if (*each)
				line_up(reports, *each);
	reports->woken_at = reports->count;
	for (unsigned kind = 0; kind < LINES; kind++) {
		struct line *line = &reports->lines[kind];

		while (!TAILQ_EMPTY(&line->waiting) && line->outstanding < most_outstanding[kind] &&
		       ++work < TURN_WORK) {
			struct registrant *registrant = TAILQ_FIRST(&line->waiting);

			TAILQ_REMOVE(&line->waiting, registrant, turn);
			registrant->waiting = false;
			advance(reports, registrant, &work);
		}
	}
	if (work >= TURN_WORK)
		timer_start(&reports->timer, 0);
}

static void add_notice(struct sa *sa, struct notice notice, struct pkey_table audience)
{
	struct reports *reports = sa->reports;

	if (!sa->counters.subscriptions || sa->restoration)
		return;
	notice.pkeys =
		intern_add(&reports->pkey_tables, audience.keys, audience.count * sizeof(uint16_t));
	if (reports->ring.count < RING_NOTICES)
		VEC_PUSH(&reports->ring, notice);
	reports->ring.items[reports->count++ % RING_NOTICES] = notice;
	timer_start_within(&reports->timer, GATHER_DELAY);
}

static struct notice own_notice(const struct sa *sa, enum notice_number number, struct gid subject,
				uint16_t subject_lid)
{
	const struct fabric *fabric = sa->subnet->fabric;
	const struct port *own = fabric_port(fabric, fabric->manager_port);
	struct notice notice = {
		.wire = { .generic_type = NOTICE_GENERIC | NOTICE_TYPE_SUBNET_MANAGEMENT,
			  .g_or_v.generic = { .prod_type_lsb = htobe16(PRODUCER_CLASS_MANAGER),
					      .trap_num = htobe16(number) },
			  .issuer_lid = htobe16(own->lid) },
		.subject = subject,
		.subject_lid = subject_lid,
	};

	gid_write(&notice.wire.data_details.ntc_64_67.gid, subject);
	gid_write(&notice.wire.issuer_gid, (struct gid){ sa->subnet->settings.prefix, own->guid });
	return notice;
}

void report_port(struct sa *sa, enum notice_number number, const struct fabric *fabric,
		 const struct port *port)
{
	struct gid gid = { sa->subnet->settings.prefix, port->guid };

	add_notice(sa, own_notice(sa, number, gid, port->lid), effective_pkeys(fabric, port));
}

void report_group(struct sa *sa, enum notice_number number, const struct group *group)
{
	uint16_t pkey = group->settings.pkey | PKEY_FULL_MEMBER;

	add_notice(sa, own_notice(sa, number, group->settings.mgid, group->mlid),
		   (struct pkey_table){ &pkey, 1 });
}

void sa_forward_trap(struct sa *sa, const uint8_t *notice, uint16_t source_lid)
{
	const struct fabric *fabric = sa->subnet->fabric;
	const struct port *port = source_lid ? port_with_lid(sa->subnet, source_lid)
					     : fabric_port(fabric, fabric->manager_port);

	if (!port)
		return;

	struct notice forwarded = { .subject = { sa->subnet->settings.prefix, port->guid },
				    .subject_lid = port->lid };
	memcpy(&forwarded.wire, notice, SMP_DATA_BYTES);
	gid_write(&forwarded.wire.issuer_gid, forwarded.subject);
	add_notice(sa, forwarded, effective_pkeys(fabric, port));
}

void reports_begin(struct registrant *registrant)
{
	registrant->next_notice = registrant->sa->reports->count;
	registrant->next_subscription = 0;
}

void reports_forget(struct registrant *registrant)
{
	struct reports *reports = registrant->sa->reports;

	if (registrant->waiting)
		TAILQ_REMOVE(&line_of(registrant)->waiting, registrant, turn);
	if (!registrant->reporting)
		return;
	mad_cancel(registrant->sa->host.engine, registrant);
	line_of(registrant)->outstanding--;
	timer_start_within(&reports->timer, 0);
}

struct reports *reports_create(struct sa *sa)
{
	struct reports *reports = NEW(struct reports);

	reports->sa = sa;
	for (unsigned kind = 0; kind < LINES; kind++)
		TAILQ_INIT(&reports->lines[kind].waiting);
	timer_init(&reports->timer, sa->host.clock, send_reports, reports);
	return reports;
}

void reports_destroy(struct reports *reports)
{
	timer_stop(&reports->timer);
	VEC_FREE(&reports->ring);
	intern_free(&reports->pkey_tables);
	free(reports);
}
