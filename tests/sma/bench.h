/* One node's agents on a workbench: no fabric, and hooks that only take notes. */
#pragma once

#include "mad/wire/ib.h"
#include "sma/sma.h"
#include "tests/support/test.h"

enum { SILENCE = -1, NOT_MINE = -2, INVALID = 0x1c, UNSUPPORTED = 0xc, SM_LID = 9 };

struct bench {
	struct sma_node node;
	struct clock clock;
	unsigned arrival_port;
	uint64_t key;
	enum sma_state peer_state;
	unsigned events, link_resets, traps;
	uint8_t trap[MAD_BYTES];		   /* the last one */
	uint8_t data[MAD_BYTES - MAD_DATA_OFFSET]; /* sent with a request; then its answer's */
};

/* Its ports are 4xHDR, and their links are up. */
struct bench *bench_create(enum sma_node_type type, uint8_t port_count);
/* After a change of abilities. */
void bench_power_on(struct bench *bench);
void bench_destroy(struct bench *bench);

/* These return the status, SILENCE or NOT_MINE. */
int bench_ask(struct bench *bench, struct mad_header header);
int bench_get(struct bench *bench, uint16_t attribute, uint32_t modifier);
int bench_set(struct bench *bench, uint16_t attribute, uint32_t modifier);

/* Reads a PortInfo into `data`, and makes it fit to be written back. */
void bench_edit_port(struct bench *bench, unsigned port);
/* Get, change one field, Set. */
int bench_set_port(struct bench *bench, unsigned port, enum MAD_FIELDS field, uint32_t value);
uint32_t bench_field(struct bench *bench, enum MAD_FIELDS field);
unsigned bench_trap_number(const struct bench *bench);
