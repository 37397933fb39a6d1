#include "perf/limits.h"

/* Errors for each bit: what a link without correction is specified for, and a tenth of that. */
#define PLAIN_ERROR_RATIO 1e-12
#define CORRECTED_ERROR_RATIO 1e-13

enum { LEAST_BIT_ERRORS = 10, PACKET_ERRORS = 100, DISCARDS_FOR_EACH_GBPS = 10 };
/* Each recovery stops the link, and one with correction takes much longer to train. */
enum { PLAIN_RECOVERIES = 10, CORRECTED_RECOVERIES = 3 };
/* The port counts one of these only after a burst that passed a threshold of its own. */
enum { BURSTS = 2 };

static uint64_t configured(const struct counter_limits *limits, enum counter counter)
{
	const unsigned given[COUNTERS] = {
		[SYMBOL_ERRORS] = limits->symbol_errors,
		[LINK_RECOVERIES] = limits->link_recoveries,
		[RECEIVE_ERRORS] = limits->receive_errors,
		[INTEGRITY_ERRORS] = limits->integrity_errors,
		[BUFFER_OVERRUNS] = limits->buffer_overruns,
		[FEC_UNCORRECTABLE] = limits->fec_uncorrectable,
		[TRANSMIT_DISCARDS] = limits->transmit_discards,
		[TRANSMIT_CONSTRAINT_ERRORS] = limits->constraint_errors,
		[RECEIVE_CONSTRAINT_ERRORS] = limits->constraint_errors,
	};

	return given[counter];
}

static uint64_t suitable(enum counter counter, struct link_kind link)
{
	bool corrects = link.corrects || link.rate.speed >= SPEED_HDR;
	double gbps = link_nominal_mbps(link.rate) / 1e3,
	       bits = gbps * 1e9 * (HOUR / (double)SECONDS);

	switch (counter) {
	case SYMBOL_ERRORS:
	case FEC_UNCORRECTABLE:
		return MAX(bits * (corrects ? CORRECTED_ERROR_RATIO : PLAIN_ERROR_RATIO) + 0.5,
			   LEAST_BIT_ERRORS);
	case LINK_RECOVERIES:
		return corrects ? CORRECTED_RECOVERIES : PLAIN_RECOVERIES;
	case INTEGRITY_ERRORS:
	case BUFFER_OVERRUNS:
		return BURSTS;
	case TRANSMIT_DISCARDS:
		return MAX(gbps * DISCARDS_FOR_EACH_GBPS, PACKET_ERRORS);
	case RECEIVE_ERRORS:
	case TRANSMIT_CONSTRAINT_ERRORS:
	case RECEIVE_CONSTRAINT_ERRORS:
		return PACKET_ERRORS;
	default:
		return 0;
	}
}

uint64_t counter_limit(const struct health_limits *limits, enum counter counter,
		       struct link_kind link)
{
	if (configured(&limits->counters, counter))
		return configured(&limits->counters, counter);
	if (limits->errors_per_hour && PHYSICAL_COUNTERS >> counter & 1)
		return limits->errors_per_hour;
	return suitable(counter, link);
}

double correction_ratio(struct link_rate rate, double corrections)
{
	return link_nominal_mbps(rate) ? corrections / (link_nominal_mbps(rate) * 1e6) : 0;
}

/* The code of HDR and later copes with about 2e-4, and that of EDR with about 5e-5. */
double correction_limit(struct link_rate rate)
{
	return rate.speed >= SPEED_HDR ? 1e-5 : 1e-6;
}
