/* Writes MADs to a pcap file as InfiniBand packets, in the format of ibdump, with every key
 * blanked. The loop only appends to a buffer, which a worker writes out. */
#pragma once

#include "base/workers.h"
#include "mad/transport.h"

enum { CAPTURE_FILE_BYTES = 64 << 20 };

/* The local port, as the packets' headers name it. */
struct capture_port {
	uint16_t lid;
	uint64_t prefix, guid;
};

struct capture;

/* A file that is there already, or has grown to `file_bytes`, becomes PATH.1. NULL and why. */
struct capture *capture_open(const char *path, size_t file_bytes, struct clock *clock,
			     struct workers *workers, struct error *error);
void capture_add(struct capture *capture, const struct capture_port *local,
		 const struct mad_message *message, bool outgoing);
/* Starts no more jobs. Once the workers have finished, capture_close writes what is left. */
void capture_stop(struct capture *capture);
void capture_close(struct capture *capture);

/* Zeroes every key in a MAD of at least MAD_BYTES. */
void mad_blank_keys(uint8_t *mad, size_t length);
