/* Each port's SL2VL and arbitration tables, and the proof that they carry every class.
 *
 * The routes are proved free of credit loops with all traffic on one VL. Spreading that traffic
 * over several can only take dependencies away, so no SL2VL table can make a loop. What a table
 * can do is drop an SL or never give its VL a turn, and that is checked here, on the very tables
 * that are written. */
#include "fabric/names.h"
#include "plan/steps.h"
#include "policy/qos_tables.h"
#include "policy/qos_weights.h"

#include <math.h>

/* Each class is warned of once, however many kinds of port fall short. */
struct review {
	struct plan *plan;
	const struct qos_policy *qos;
	bool warned[QOS_MAX_CLASSES + 1];
};

static bool has_turn(const struct qos_table *table, struct qos_shape shape, uint8_t sl)
{
	uint8_t vl = table->sl_to_vl[sl];
	struct arbiter arbiter;

	arbiter_init(&arbiter, table);
	if (vl == VL_DROP)
		return false;
	return shape.vls == 1 || !(shape.high_entries + shape.low_entries) ||
	       (arbiter.high.lanes | arbiter.low.lanes) >> vl & 1;
}

static void review_classes(struct review *review, const char *port, struct qos_shape shape,
			   const struct qos_table *table)
{
	const struct qos_policy *qos = review->qos;
	struct qos_outcome outcomes[QOS_MAX_CLASSES + 1];

	qos_measure_table(qos, shape, table, outcomes);
	for (unsigned i = 0; i < qos->class_count; i++) {
		const struct qos_class *class = &qos->classes[i];
		struct place_text place = place_prefix(class->place);

		if (review->warned[i])
			continue;
		if (!has_turn(table, shape, class->sl))
			plan_warn(review->plan,
				  "%sthe tables do not carry SL %u of class %s on ports like %s",
				  place.text, class->sl, class->name, port);
		else if (!qos->literal && i && outcomes[i].shares_vl)
			plan_warn(review->plan,
				  "%sclass %s shares a VL on ports like %s: there are %u classes, "
				  "and it has %u VL%s",
				  place.text, class->name, port, qos->class_count, shape.vls,
				  shape.vls == 1 ? "" : "s");
		else if (class->share && !outcomes[i].shares_vl &&
			 fabs(outcomes[i].large_packets - class->share) > QOS_SHARE_TOLERANCE)
			plan_warn(
				review->plan,
				"%swith full-size packets, class %s gets %.0f%% and not %.0f%% on "
				"ports like %s, whose arbitration table has %u entries",
				place.text, class->name, outcomes[i].large_packets, class->share,
				port, shape.low_entries);
		else
			continue;
		review->warned[i] = true;
	}
}

/* Management datagrams travel on SL 0, and all that no rule matches on the default class's. */
static bool prove(const struct qos_policy *qos, const char *port, struct qos_shape shape,
		  const struct qos_table *table, struct error *error)
{
	uint8_t sl = has_turn(table, shape, 0) ? qos->classes->sl : 0;

	if (has_turn(table, shape, sl))
		return true;
	return FAIL_AT(error, qos->classes->place,
		       "the QoS tables would stop all traffic on SL %u at %s; map it to a VL "
		       "that has some weight",
		       sl, port);
}

bool plan_qos(struct plan_input *input, struct plan *plan, struct error *error)
{
	struct fabric *fabric = input->fabric;
	struct review review = { plan, &input->policy->qos };
	SCRATCH_MAP(table_by_shape);

	for (size_t i = 0; i < fabric->ports.count; i++) {
		struct port *port = fabric_port(fabric, i);
		struct qos_shape shape;
		struct qos_table table;

		port->qos = 0;
		if (!review.qos->class_count || !qos_shape_of(fabric, port, &shape))
			continue;
		port->qos = map_get(&table_by_shape, qos_shape_key(shape));
		if (port->qos != NO_INDEX)
			continue;

		struct name label = port_label(fabric, port);

		qos_build_table(review.qos, shape, &table);
		port_set_qos(fabric, port, &table);
		map_put(&table_by_shape, qos_shape_key(shape), port->qos);
		if (!prove(review.qos, label.text, shape, &table, error))
			return false;
		if (shape.kind != QOS_SWITCH_PORT0) /* it has management traffic only */
			review_classes(&review, label.text, shape, &table);
	}
	return true;
}
