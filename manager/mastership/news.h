/* Reading another manager's news (versions_since) with Gets of SMInfo, and answering those. */
#pragma once

#include "manager/mastership/mastership.h"
#include "store/stream.h"

/* One reading at a time, of one peer. */
struct news_reader {
	struct manager *manager;
	uint64_t guid;
	/* `news` is NULL if the reading failed; or else it is taken over, and empty if there is
	 * none. */
	void (*done)(struct news_reader *reader, struct records *news);

	uint64_t since, digest;
	uint32_t hash;
	byte_vec stream;
};

void news_read(struct news_reader *reader);
void news_cancel(struct news_reader *reader);

/* What a manager was last asked for. */
struct news_offer {
	uint64_t since;
	uint32_t hash;
	byte_vec stream;
};

/* Turns the data of such a Get into that of its answer. Returns false if it is none. */
bool news_answer(struct news_offer *offer, struct manager *manager, uint32_t modifier,
		 uint8_t *data);
