/* A table takes memory only as far as it was written. The rest reads as blank. */
#include "sma/agent.h"

void sma_table_read(const struct sma_table *table, size_t offset, void *bytes, size_t length,
		    uint8_t blank)
{
	size_t held = offset < table->size ? MIN(length, table->size - offset) : 0;

	if (held)
		memcpy(bytes, table->bytes + offset, held);
	memset((uint8_t *)bytes + held, blank, length - held);
}

void sma_table_write(struct sma_table *table, size_t offset, const void *bytes, size_t length,
		     uint8_t blank)
{
	if (offset + length > table->size) {
		/* An eighth to spare: forwarding tables are most of a large fabric's memory. */
		size_t size = offset + length + offset / 8;

		table->bytes = xreallocarray(table->bytes, size, 1);
		memset(table->bytes + table->size, blank, size - table->size);
		table->size = size;
	}
	memcpy(table->bytes + offset, bytes, length);
}

bool sma_table_access(struct request *request, struct sma_table *table, size_t block, size_t length,
		      uint8_t blank)
{
	uint8_t held[SMP_DATA_BYTES];

	length = MIN(length, SMP_DATA_BYTES);
	sma_table_read(table, block * SMP_DATA_BYTES, held, length, blank);

	bool changes = request->is_set && memcmp(held, request->data, length) != 0;
	if (changes)
		sma_table_write(table, block * SMP_DATA_BYTES, request->data, length, blank);
	else
		memcpy(request->data, held, length);
	memset(request->data + length, 0, SMP_DATA_BYTES - length);
	return changes;
}

void sma_table_free(struct sma_table *table)
{
	free(table->bytes);
	*table = (struct sma_table){ 0 };
}
