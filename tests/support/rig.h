/* A virtual fabric and its managers in one process, on virtual time. A minute passes in a blink,
 * and the same seed gives the same run:
 *
 *	struct rig *rig = rig_up("fattree2 8");
 *
 *	rig_fault(rig, "unlink leaf1 5");
 *	rig_settle(rig);
 *	REQUIRE_SOUND(rig);
 *	rig_destroy(rig);
 *
 * A topology is a recipe of topology_generate, or the text of a file if it has several lines. A
 * place is NODE or NODE:PORT. Whatever cannot be done fails the test. */
#pragma once

#include "manager/commands/dispatch.h"
#include "sim/snapshot.h"
#include "tests/support/test.h"

/* How long anything is waited for, in virtual time. */
#define RIG_PATIENCE (120 * SECONDS)

struct rig_manager {
	struct rig *rig;
	uint32_t port;
	struct manager *manager; /* NULL unless it runs */
	/* To be changed before rig_start. Its records outlast a kill, as they would on disk. */
	struct manager_options options;
	struct inline_workers workers;
	uint64_t times_up; /* that rig_wait_up has seen */
};

struct rig {
	struct clock clock;
	struct sim *sim;
	const struct fabric *fabric; /* sim_fabric(): its indices are those of sim.h */
	uint64_t seed;
	VEC(struct rig_manager *) managers;
	struct rig_manager *first; /* of them */
	struct manager *manager;   /* the first one's, while it runs */
	bool *left_out;		   /* by node: those that soundness is not asked of */
	VEC(json_t *) results;
	void (*remove_managers)(struct rig *rig);
};

/* The fabric alone, cold. Its nodes show extended speeds only to those who ask. */
struct rig *rig_create(const char *topology, uint64_t seed);
/* The same from a fabric, which it destroys. */
struct rig *rig_create_from(struct fabric *topology, uint64_t seed);
/* The fabric with one manager on its first host, at SUBNET UP. */
struct rig *rig_up(const char *topology);
void rig_destroy(struct rig *rig);

/* Indices for sim.h. Without a number, a port is the node's end port. */
uint32_t rig_node(const struct rig *rig, const char *name);
uint32_t rig_port(const struct rig *rig, const char *place);
uint16_t rig_lid(const struct rig *rig, const char *place);
/* The nth cable between two switches, counting round and round: one of its ends. */
uint32_t rig_trunk(const struct rig *rig, unsigned nth);
/* A command of `ibfm-sim ctl`, such as "silent h3 on". */
void rig_fault(struct rig *rig, const char *format, ...) PRINTF_LIKE(2, 3);
/* Of the whole fabric. */
const struct sim_counters *rig_counters(const struct rig *rig);

/* Time. */

void rig_run(struct rig *rig, usec_t duration);

/* Runs until the condition holds, which is tried after every timer. */
#define RIG_UNTIL(rig, condition) RIG_WITHIN(rig, RIG_PATIENCE, condition)
#define RIG_WITHIN(rig, limit, condition)                                          \
	for (usec_t deadline_ = clock_now(&(rig)->clock) + (limit); !(condition);) \
	REQUIRE(clock_step(&(rig)->clock, deadline_), "never happened: %s", #condition)

/* Managers. */

/* At a place or, given NULL, at the topology's first host. It does not run yet. */
struct rig_manager *rig_add_manager(struct rig *rig, const char *place);
/* The policy of its next start, which it takes over. */
void rig_set_policy(struct rig_manager *manager, struct policy *policy);
/* Writes its configuration file, for the next start or a "reload" command. */
void rig_write_config(struct rig_manager *manager, const char *yaml);
void rig_start(struct rig_manager *manager);
/* Without a word to anyone, as by SIGKILL. */
void rig_kill(struct rig_manager *manager);
void rig_restart(struct rig_manager *manager);
/* Runs until it has logged SUBNET UP since this last returned, and has nothing left to do. */
void rig_wait_up(struct rig_manager *manager);
/* Runs until there is a master, and no Set has been sent for longer than a sweep or a back-off. */
void rig_settle(struct rig *rig);
/* The one running master, or NULL if there is none or there are several. */
struct rig_manager *rig_master(const struct rig *rig);

/* Runs a command until it is answered, with arguments in JSON (' may stand for "), or NULL. Fails
 * the test unless the status is as expected. The result lives as long as the rig. */
json_t *rig_command(struct rig_manager *manager, const char *name, const char *arguments);
json_t *rig_command_expecting(struct rig_manager *manager, enum command_status expected,
			      const char *name, const char *arguments);
/* A result as one line of text, for REQUIRE_CONTAINS. It lives as long as the rig. */
const char *rig_text(struct rig *rig, const json_t *result);

/* MADs from any host. */

struct rig_answer {
	struct mad_header header;
	struct mad_address address;
	size_t length;
	uint8_t bytes[]; /* at least MAD_BYTES; a whole RMPP message */
};

/* Sends a request from an end port, and runs for up to a second until it is answered. Returns the
 * answer for the caller to free, or NULL. Without an address, a GMP goes to the port's SM. */
struct rig_answer *rig_ask(struct rig *rig, uint32_t from, const struct mad_address *address,
			   const void *mad, size_t length);

struct rig_smp {
	const char *route; /* directed, such as "1,5"; "" is the local node; NULL to go by `lid` */
	uint16_t lid;
	uint8_t method; /* 0 for Get */
	uint16_t attribute;
	uint32_t modifier;
	uint64_t m_key;
};

enum { RIG_SILENCE = -1 };

/* Sends SMP_DATA_BYTES of `data`, and puts the answer's there. Returns a status or RIG_SILENCE. */
int rig_smp(struct rig *rig, uint32_t from, struct rig_smp smp, uint8_t *data);
/* Whether a datagram with this P_Key and SL gets from one end port to another. */
bool rig_can_send(struct rig *rig, uint32_t from, uint32_t to, uint16_t pkey, uint8_t sl);

/* Soundness, from what switches and ports really hold. */

/* What can be reached from the master, or else the first host. Release it with subnet_release. */
struct subnet *rig_snapshot(const struct rig *rig);
/* Every link that is up is Active, with one MTU and VL count on both ends; every end port has a LID
 * of its own, the default partition, and knows the master; and the verifier accepts the tables. */
bool rig_sound(const struct rig *rig, struct error *error);

#define REQUIRE_SOUND(rig)                                               \
	do {                                                             \
		struct error unsound_;                                   \
		REQUIRE(rig_sound(rig, &unsound_), "%s", unsound_.text); \
	} while (0)
