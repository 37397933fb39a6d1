/* The steps of plan_compute, in the order that it takes them. Each writes its part of what is
 * wanted into input->fabric, which until then holds what is installed. */
#pragma once

#include "plan/plan.h"

typedef bool plan_step_fn(struct plan_input *input, struct plan *plan, struct error *error);

plan_step_fn plan_names;      /* node->mapped_name */
plan_step_fn plan_lids;	      /* port->lid, port->lmc */
plan_step_fn plan_links;      /* port->mtu, port->vls, port->limit */
plan_step_fn plan_partitions; /* port->pkeys, port->enforce_partitions */
plan_step_fn plan_qos;	      /* port->qos */
plan_step_fn plan_inherit;    /* in place of those above: what input->settled says of them */
plan_step_fn plan_routes;     /* port->avoid by policy, plan->reroute, plan->ledger */
