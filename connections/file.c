/* Reads a capture file with libpcap, frame by frame. */
#include "connections/connections.h"

#include <inttypes.h>
#include <pcap.h>

static bool read_packets(struct connections *connections, pcap_t *pcap, const char *path,
			 struct error *error)
{
	int link_type = pcap_datalink(pcap), status;
	struct pcap_pkthdr *header;
	const u_char *frame;

	if (!connections_reads_link(link_type))
		return FAIL(error,
			    "%s holds frames of type %s, which carry no RDMA; capture with "
			    "ibdump, or with tcpdump on the RDMA device",
			    path, pcap_datalink_val_to_description_or_dlt(link_type));
	while ((status = pcap_next_ex(pcap, &header, &frame)) == 1) {
		connections_add_frame(connections, link_type, frame, header->caplen);
		if (connections->full)
			return FAIL(error,
				    "%s: stopped at packet %" PRIu64 ", after %d connections; "
				    "split the file with editcap",
				    path, connections->packets, MAX_CONNECTIONS);
	}
	return status == PCAP_ERROR_BREAK ||
	       FAIL(error, "%s: stopped at packet %" PRIu64 ": %s", path, connections->packets + 1,
		    pcap_geterr(pcap));
}

bool connections_read(struct connections *connections, const char *path, struct error *error)
{
	char why[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = pcap_open_offline(path, why);

	if (!pcap)
		return FAIL(error, "cannot read %s as a pcap or pcapng file: %s", path, why);

	bool complete = read_packets(connections, pcap, path, error);
	pcap_close(pcap);
	return complete;
}
