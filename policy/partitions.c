#include "policy/partitions.h"

struct multicast_policy multicast_policy_defaults(void)
{
	/* What every adapter can join. The rate gates joining; it does not slow unicast. */
	return (struct multicast_policy){
		.qkey = IPOIB_QKEY,
		.rate_mbps = 10000,
		.mtu = MTU_2048,
		.sl = SL_UNSET,
		.scope = SCOPE_LINK_LOCAL,
	};
}

struct partition_policy partition_policy_defaults(void)
{
	return (struct partition_policy){ .sl = SL_UNSET,
					  .ipoib.broadcast = multicast_policy_defaults() };
}

const struct partition_policy *partition_by_pkey(const partition_list *list, uint16_t pkey)
{
	VEC_FOREACH (partition, list)
		if (partition->pkey == (pkey & ~PKEY_FULL_MEMBER))
			return partition;
	return NULL;
}

const struct partition_policy *partition_by_name(const partition_list *list, const char *name)
{
	VEC_FOREACH (partition, list)
		if (!strcasecmp(partition->name, name))
			return partition;
	return NULL;
}

void partition_broadcast_mgid(const struct partition_policy *partition, uint8_t mgid[16])
{
	put_be32(mgid, 0xff10401b | (uint32_t)partition->ipoib.broadcast.scope << 16);
	put_be32(mgid + 4, (uint32_t)(partition->pkey | PKEY_FULL_MEMBER) << 16);
	put_be64(mgid + 8, UINT32_MAX);
}
