/* What the files that apply a plan share. Each writer compares what is wanted with the live model
 * and sends the first difference that it finds, so a failed write is simply found again. */
#pragma once

#include "sm/state.h"

enum apply_stage {
	STAGE_PREPARE,	   /* P_Keys, LIDs, idle switches' tables, link settings, QoS, Armed */
	STAGE_OPENING,	   /* the plan's writes that must come before links open */
	STAGE_CONFIRM,	   /* that no switch has restarted meanwhile */
	STAGE_TRUNKS,	   /* links between switches go Active, before any route moves onto them */
	STAGE_FREE_BLOCKS, /* blocks whose order does not matter */
	STAGE_STEPS,	   /* the rest of the plan's ordered writes */
	STAGE_HOSTS,	   /* hosts' links go Active, now that there are routes to them */
	STAGE_END,
};

struct apply {
	struct sm *sm;
	struct subnet *wanted;
	uint16_t manager_lid;
	enum apply_stage stage;
	unsigned agents_in_stage; /* and one more while some are still to be admitted */
	uint32_t next_agent;	  /* to be admitted to the stage */
	struct timer admit, advance;
	bool interrupted; /* nothing more is written */
	bool incomplete;  /* something was passed over that another round can do */
	bool activates, reregister;
	bool doubt_logged; /* about a write that may have landed */

	const table_write_vec *writes;
	struct map
		ordered_blocks; /* by switch index and block: the last write that landed, if any */
	size_t next_write;
	unsigned writes_outstanding;
	uint64_t generation_checked;
};

/* In apply.c. */
bool apply_next(struct sm *sm, struct agent *agent);
/* Lets more agents begin the stage, if the engine has room for their SMPs. After `most`, it
 * goes on in the loop's next turn. */
void apply_admit_agents(struct sm *sm, unsigned most);
void apply_leave_stage(struct sm *sm, struct agent *agent);
void apply_interrupt(struct sm *sm);
void apply_discard(struct sm *sm);
/* Whether it is still what the plan took it for, and can be written to. */
bool apply_agent_is_sound(const struct sm *sm, const struct agent *agent);
/* NULL unless the port is an end port or has, as it does now, a cable in the plan. */
const struct port *apply_wanted_port(const struct sm *sm, uint32_t port);

/* Each of these sends one SMP for a port and returns true, or finds nothing to do. */
typedef bool port_writer_fn(struct sm *sm, uint32_t port, const struct port *wanted);

/* In write_ports.c. */
port_writer_fn write_end_port, write_link_settings, write_armed, write_trunk_active,
	write_host_active;
/* In write_port_tables.c. */
port_writer_fn write_pkeys, write_qos;
/* Forgets the tables that were written only in part. */
void port_tables_end_apply(struct sm *sm);

/* In write_forwarding.c. */
void forwarding_begin_apply(struct sm *sm);
/* Finds the blocks that differ. Every agent goes through this in the first stage. */
void forwarding_compare(struct sm *sm, struct agent *agent);
void forwarding_end_apply(struct sm *sm);
bool write_switch_settings(struct sm *sm, struct agent *agent);
/* The next block from agent->cursor on that differs, but for the ordered ones. */
bool write_next_block(struct sm *sm, struct agent *agent);
/* Sends ordered writes, and starts apply->advance when none is left. */
void write_steps(struct sm *sm);
/* Whether every switch, and every cable between them, is as the plan's routes need it. */
bool routes_can_move(struct sm *sm);

void send_write(struct sm *sm, struct agent *agent, uint32_t port, struct smp smp,
		errand_fn *handle);
