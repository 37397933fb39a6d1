#include "mad/wire/mad.h"

enum { BASE_VERSION = 1, STATUS_OFFSET = 4, METHOD_OFFSET = 3, CLASS_OFFSET = 1 };

struct mad_header mad_header_read(const uint8_t *mad)
{
	struct umad_hdr wire;

	memcpy(&wire, mad, sizeof(wire));

	uint16_t direction =
		wire.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE ? UMAD_SMP_DIRECTION : 0;
	return (struct mad_header){
		.class = wire.mgmt_class,
		.class_version = wire.class_version,
		.method = wire.method,
		.status = be16toh(wire.status) & ~direction,
		.tid = be64toh(wire.tid),
		.attribute = be16toh(wire.attr_id),
		.modifier = be32toh(wire.attr_mod),
	};
}

void mad_header_write(uint8_t *mad, const struct mad_header *header)
{
	struct umad_hdr wire = {
		.base_version = BASE_VERSION,
		.mgmt_class = header->class,
		.class_version = header->class_version,
		.method = header->method,
		.status = htobe16(header->status),
		.tid = htobe64(header->tid),
		.attr_id = htobe16(header->attribute),
		.attr_mod = htobe32(header->modifier),
	};

	memcpy(mad, &wire, sizeof(wire));
}

void mad_make_response(uint8_t *mad, uint16_t status)
{
	uint8_t method = mad[METHOD_OFFSET];

	if (mad[CLASS_OFFSET] == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		status |= UMAD_SMP_DIRECTION;
	mad[METHOD_OFFSET] =
		method == UMAD_METHOD_SET ? UMAD_METHOD_GET_RESP : method | UMAD_METHOD_RESP_MASK;
	put_be16(mad + STATUS_OFFSET, status);
}

void smp_write_route(uint8_t *mad, const struct directed_route *route)
{
	mad[offsetof(struct umad_smp, hop_ptr)] = 0;
	mad[offsetof(struct umad_smp, hop_cnt)] = route->hops;
	put_be16(mad + offsetof(struct umad_smp, dr_slid), LID_PERMISSIVE);
	put_be16(mad + offsetof(struct umad_smp, dr_dlid), LID_PERMISSIVE);
	memcpy(mad + offsetof(struct umad_smp, initial_path) + 1, route->ports, route->hops);
}
