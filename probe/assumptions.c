/* What ibfm takes for granted, held against a device's answers. */
#include "mad/engine.h"
#include "mad/wire/link.h"
#include "mad/wire/port_info.h"
#include "probe/findings.h"

/* What a device is given, however little it asks for. */
#define LEAST_PATIENCE (200 * MILLISECONDS)

enum { CLASS_CAPABILITIES = 2, HAS_EXTENDED_COUNTERS = 3 << 9 };

#define JUDGE(findings, name, holds, ...) \
	finding_add(findings, name, "holds", json_boolean(holds), __VA_ARGS__)

void finding_add(json_t *findings, const char *name, const char *member, json_t *verdict,
		 const char *format, ...)
{
	char text[512];

	FORMAT_ARGUMENTS(text, format);
	json_array_append_new(findings, json_pack("{ss so so}", "name", name, member, verdict,
						  "text", json_text(text)));
}

static void judge_failure(json_t *findings, const char *name, const struct recorded_answer *answer)
{
	if (answer->time_count)
		JUDGE(findings, name, false, "%s with modifier %#x is refused with status %#x",
		      answer->name, answer->modifier, answer->status);
	else
		JUDGE(findings, name, false, "%s with modifier %#x gets no answer", answer->name,
		      answer->modifier);
}

/* Whether that was asked and answered. A failure is noted. */
static bool was_answered(json_t *findings, const char *name, const struct recorded_answer *answer)
{
	if (answer && (!answer->time_count || answer->status))
		judge_failure(findings, name, answer);
	return answer && answer->time_count && !answer->status;
}

static void judge_attributes(json_t *findings, const struct recorded_kind *kind)
{
	size_t before = json_array_size(findings);
	unsigned count = 0;

	VEC_FOREACH (answer, &kind->answers)
		if (recorded_is_standard(answer))
			count += was_answered(findings, "attributes", answer);
	if (json_array_size(findings) == before)
		JUDGE(findings, "attributes", true, "it answers all %u standard Gets", count);
}

static void judge_times(json_t *findings, const struct recorded_kind *kind)
{
	const uint8_t *info = recorded_smp(kind, UMAD_SM_ATTR_PORT_INFO, 0);
	const char *slowest = NULL;
	usec_t longest = 0, sum = 0;
	unsigned count = 0;

	VEC_FOREACH (answer, &kind->answers) {
		for (unsigned i = 0; answer->class == CLASS_SMP && i < answer->time_count; i++) {
			if (answer->times[i] >= longest)
				slowest = answer->name;
			longest = MAX(longest, answer->times[i]);
		}
		if (answer->time_count && recorded_is_standard(answer)) {
			sum += recorded_time(answer);
			count++;
		}
	}
	if (!info || !count)
		return;

	usec_t promised = port_info_response_time(info), usual = sum / count;
	JUDGE(findings, "in-time", longest <= MAX(promised, LEAST_PATIENCE),
	      "its slowest answer, %s, took %.2f ms; it advertises %.2f ms", slowest,
	      (double)longest / MILLISECONDS, (double)promised / MILLISECONDS);
	JUDGE(findings, "prompt", usual < MAD_LATE,
	      "a standard Get takes %.2f ms; from %d ms a node counts as late",
	      (double)usual / MILLISECONDS, (int)(MAD_LATE / MILLISECONDS));
}

static void judge_link(json_t *findings, const struct recorded_kind *kind)
{
	const uint8_t *info = recorded_link_info(kind, 0);

	if (!info)
		return;

	unsigned mtu = port_info_get(info, FIELD_MTU_CAP), vls = port_info_get(info, FIELD_VL_CAP);
	JUDGE(findings, "link-codes",
	      mtu >= MTU_256 && mtu <= MTU_4096 && vls >= VLS_1 && vls <= VLS_15,
	      "a cabled port has MTUCap %u and VLCap %u, each a code from 1 to 5", mtu, vls);
}

static void judge_firmware(json_t *findings, const struct recorded_kind *kind)
{
	const struct recorded_answer *answer =
		recorded(kind, CLASS_SMP, VENDOR_GENERAL_INFO, GENERAL_HARDWARE);

	if (!was_answered(findings, "firmware", answer))
		return;

	unsigned device = get_be16(answer->data + GENERAL_DEVICE_ID);
	answer = recorded(kind, CLASS_SMP, VENDOR_GENERAL_INFO, GENERAL_FIRMWARE);
	if (!was_answered(findings, "firmware", answer))
		return;

	struct firmware firmware = firmware_read(answer->data);
	JUDGE(findings, "firmware",
	      device == kind->device_id && firmware_is_known(&firmware) && *firmware.psid,
	      "GeneralInfo gives device %#x, version \"%s\" and PSID \"%s\"", device,
	      firmware_version(&firmware).text, firmware.psid);
}

static void judge_adaptive_routing(json_t *findings, const struct recorded_kind *kind)
{
	const struct recorded_answer *answer = recorded(kind, CLASS_SMP, VENDOR_AR_INFO, 0);

	if (!was_answered(findings, "ar-info", answer))
		return;

	bool on = answer->data[AR_INFO_FLAGS] & AR_IS_ON;
	JUDGE(findings, "static-routes", !on, "ARInfo says that adaptive routing is %s",
	      on ? "on, so only the static tables are verified" : "off");
}

static void judge_counters(json_t *findings, const struct recorded_kind *kind)
{
	const struct recorded_answer *info =
		recorded(kind, UMAD_CLASS_PERF_MGMT, UMAD_ATTR_CLASS_PORT_INFO, 0);

	if (!info)
		finding_add(findings, "counters", "holds", json_null(),
			    "not asked: that takes Active links, and a full member of the default "
			    "partition at this end");
	if (!was_answered(findings, "counters", info) ||
	    !was_answered(findings, "counters",
			  recorded(kind, UMAD_CLASS_PERF_MGMT, ATTRIBUTE_PORT_COUNTERS, 0)))
		return;

	bool claims = get_be16(info->data + CLASS_CAPABILITIES) & HAS_EXTENDED_COUNTERS;
	if (!claims ||
	    was_answered(findings, "counters",
			 recorded(kind, UMAD_CLASS_PERF_MGMT, ATTRIBUTE_PORT_COUNTERS_EXTENDED, 0)))
		JUDGE(findings, "counters", true, "it gives the %d-bit counters that it advertises",
		      claims ? 64 : 32);
}

json_t *probe_assumptions(const struct recorded_kind *kind)
{
	json_t *findings = json_array();

	judge_attributes(findings, kind);
	judge_times(findings, kind);
	judge_link(findings, kind);
	judge_firmware(findings, kind);
	judge_adaptive_routing(findings, kind);
	judge_counters(findings, kind);
	return findings;
}
