// The two questions that the map answers: `ibfm trace` and `ibfm why`. Each has a form that
// mirrors the address, an answer in words, and paths to highlight.
"use strict";

/** @typedef {{content: Content, highlight?: Highlight, mode?: Mode}} Sidebar */

const BLAMED_ON_MAP = 5;
const FINDINGS_SHOWN = 100;
const JOBS_OFFERED = 200;

/**
 * The page shows times in the browser's zone, and the daemon would read them in its own. So a time
 * of day goes into the address as UTC. Ages such as "2h" stay as they are.
 * @param {string} text
 */
function absoluteTime(text) {
	const [, date, hour, rest] = /^(?:(\d{4}-\d\d-\d\d)[ T])?(\d\d?)(:\d\d(?::\d\d)?)$/.exec(text) || [];
	const time = new Date(`${date || timeText(Date.now()).slice(0, 10)}T${hour?.padStart(2, "0")}${rest}`);

	if (!hour || isNaN(time.getTime()))
		return text;
	if (!date && time.getTime() > Date.now())
		time.setDate(time.getDate() - 1);
	return `${time.toISOString().slice(0, 19)}Z`;
}

/** @param {string} id */
function fieldsOf(id) {
	return [...byId(id).querySelectorAll("input")];
}

/** @param {string} id */
function questionIn(id) {
	return Object.fromEntries(fieldsOf(id).map(field => [field.name, at(field.name)]));
}

/** Only when the question changes, so that a refresh leaves what is being typed alone. */
const fillForm = remembered((/** @type {string} */ id, /** @type {string} */ question) => {
	for (const field of fieldsOf(id)) {
		const value = new URLSearchParams(question).get(field.name) || "";

		field.value = /^\d{4}-.*Z$/.test(value) && Date.parse(value) ? timeText(value) : value;
	}
});

/** @param {string} id */
function enableForm(id) {
	byId(id).onsubmit = event => {
		event.preventDefault();
		forget(`api/${id}`);
		go({ view: id, ...Object.fromEntries(fieldsOf(id).map(field =>
			[field.name, ["since", "until"].includes(field.name) ? absoluteTime(field.value.trim()) : field.value.trim()])) });
	};
}

const traceHighlight = remembered((/** @type {Fabric} */ fabric, /** @type {any[] | undefined} */ hops) => {
	const ends = (hops || []).flatMap(hop => endAt(fabric, hop.from.guid, hop.from.port) || []);

	return {
		paths: ends.map(end => end.cable),
		blamed: ends.filter(end => end.cable.severity).map(end => ({ end, tone: cableTone(end.cable, "health"), text: cableState(end.cable) })),
	};
});

/** @param {any} hop */
function hopItem(hop) {
	const figures = [hop.rate, `VL ${hop.vl ?? "?"}`, "load" in hop.from && `load ${percent(hop.from.load)}`,
		"wait" in hop.from && `waiting ${percent(hop.from.wait)}`];

	return element(`li.${hop.severity}`, element("div", placeLink(hop.from)), element("div", "\u2192 ", placeLink(hop.to)),
		element("small", figures.filter(Boolean).join(" \u00b7 ")), hop.troubles.length && badge(hop.severity, hop.troubles.join(", ")));
}

/**
 * @param {Fabric} fabric
 * @returns {Sidebar}
 */
function traceSidebar(fabric) {
	const question = questionIn("trace");

	fillForm("trace", queryOf(question));
	if (!question.source || !question.destination)
		return { content: element("p.empty", "Name two nodes, ports or LIDs. Each switch on the way is asked where it sends the packets.") };

	const answer = ask("api/trace", question, `${store.status?.times_up} ${slowStamp()}`), trace = answer.data;
	return {
		highlight: traceHighlight(fabric, trace?.hops),
		content: [remarks(answer), trace?.arrived && element("p.note.good", `Arrives over ${counted(trace.hops.length, "cable")}.`),
			trace?.hops && facts([["From", [nodeLink(trace.source), `, LID ${trace.source.lid}`]], ["To", [nodeLink(trace.destination), `, LID ${trace.destination.lid}`]]]),
			element("ol.news.numbered", (trace?.hops || []).map(hopItem)),
			trace?.hops && element("p.actions", link({ view: "trace", source: question.destination, destination: question.source, sl: question.sl }, "The way back"))],
	};
}

const whyHighlight = remembered((/** @type {Fabric} */ fabric, /** @type {any} */ why) => {
	const findings = (why?.findings || []).filter((/** @type {any} */ finding) => finding.a && finding.severity !== "info");

	return /** @type {Highlight} */ ({
		paths: (why?.paths || []).flatMap((/** @type {[string, number]} */ [guid, port]) => endAt(fabric, guid, port)?.cable || []),
		blamed: findings.slice(0, BLAMED_ON_MAP).flatMap((/** @type {any} */ { a, severity, kind }) => {
			const end = endAt(fabric, a.guid, a.port);

			return end ? { end, tone: severity, text: `${titleOf(a)} port ${a.port}: ${kind}` } : [];
		}),
	});
});

/** @param {any} why */
function whyWords(why) {
	const period = (/** @type {string} */ since, /** @type {string} */ until) => `${shortTime(since)} to ${shortTime(until)}`;

	return [
		element(`p.note.summary.${why.found ? "error" : why.no_data.length ? "warning" : "good"}`, why.summary),
		facts([["Job", why.job && [why.job.id, why.job.user].filter(Boolean).join(" of ")], ["Hosts", why.hosts], ["Time", period(why.since, why.until)],
			["Checked", `${counted(why.checked.cables, "cable")} of ${counted(why.checked.hosts, "host")}`]]),
		element("ul.news", why.findings.map((/** @type {any} */ finding) =>
			element(`li.${finding.severity}`, element("small", badge(finding.severity, finding.kind), period(finding.first, finding.last)), linked(finding.text))),
		why.findings_left_out && element("li", `and ${counted(why.findings_left_out, "lesser finding")}`),
		why.no_data.map((/** @type {any} */ gap) => element("li", element("small", badge("unknown", "no data"), period(gap.since, gap.until)), linked(gap.text)))),
	];
}

/**
 * @param {Fabric} fabric
 * @returns {Sidebar}
 */
function whySidebar(fabric) {
	const question = questionIn("why"), jobs = ask("api/jobs/history", { limit: JOBS_OFFERED }, slowStamp()).data?.jobs || [];

	fillForm("why", queryOf(question));
	patch(byId("job-ids"), [...jobs].reverse().map(job => withAttributes(element("option", [job.user, job.hostlist].filter(Boolean).join(" on ")), { value: job.id })));
	if (!question.job && !question.hosts)
		return { content: element("p.empty", "Name a job, or hosts and a time. The map then shows the paths that they used, and the cable to blame.") };

	const answer = ask("api/why", { ...question, paths: "true", limit: FINDINGS_SHOWN }, "once");
	return { highlight: whyHighlight(fabric, answer.data), content: [remarks(answer), answer.data?.summary && whyWords(answer.data)] };
}

function enableQuestions() {
	enableForm("trace");
	enableForm("why");
	// A job has its own hosts and times.
	byId("job").oninput = () => fieldsOf("why").filter(field => field.name !== "job").forEach(field => (field.value = ""));
	byId("hosts").oninput = () => (byId("job").value = "");
}
