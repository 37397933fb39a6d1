// What stands beside the map: the worst problems and the latest events, or a ranking of ports.
"use strict";

const PROBLEMS_IN_SIDEBAR = 6;
const PORTS_RANKED = 25;
/** Below this share, a port would be listed with 0%. */
const LEAST_RANKED = 0.0005;
const MEASURES = { load: "Load", wait: "Waiting", errors: "Errors" };

function problemCount() {
	return Object.values(store.status?.problem_counts || {}).reduce((sum, count) => sum + count, 0).toLocaleString("en");
}

/** Why a short list of problems may be no good news. */
function doubts() {
	return (openProblems().data?.unknown || []).map((/** @type {string} */ doubt) => element("p.note.unknown", linked(capitalized(doubt))));
}

/**
 * A sentence, followed by a link to its subject if it names none.
 * @param {string} text
 * @param {Reference | undefined} subject
 * @param {number | undefined} port
 */
function wordsAbout(text, subject, port) {
	const words = linked(text);

	return words.length > 1 || !subject ? words : [text, " \u00b7 ", placeLink({ ...subject, port })];
}

/**
 * The hosts that it ends with lead to that host, or to the paths between them.
 * @param {Problem} problem
 */
function problemWords({ text, guid, port, hosts }) {
	const subject = shownFabric.byGuid.get(guid || "");

	if (!hosts || !text.endsWith(` ${hosts}`))
		return wordsAbout(text, subject, port);
	return [...wordsAbout(text.slice(0, -hosts.length), subject, port), link(/[[,]/.test(hosts) ? { view: "why", hosts } : { node: hosts }, hosts)];
}

/** @param {Problem} problem */
function problemItem(problem) {
	return keyed(problem.id, element(`li.${problem.acknowledged ? "info" : problem.severity}`,
		element("small", badge(problem.severity, problem.kind + (problem.acknowledged ? ", acknowledged" : "")), `since ${shortTime(problem.first)}`), problemWords(problem)));
}

/** @param {FabricEvent} event */
function eventItem(event) {
	return keyed(event.time + event.text, element("li", element("small", badge(event.severity, event.kind), shortTime(event.time)), wordsAbout(event.text, event.node, event.port)));
}

/** @returns {Sidebar} */
function newsSidebar() {
	const answer = openProblems(), problems = answer.data?.problems || [], events = recentEvents();

	return { content: [
		keyed("problems", element("section.problems", element("h3", "Problems", link({ view: "problems" }, `All ${problemCount()}`)), remarks(answer), doubts(),
			answer.data?.verdict === "healthy" && !problems.length && element("p.note.good", "None."),
			element("ul.news", problems.slice(0, PROBLEMS_IN_SIDEBAR).map(problemItem)),
			problems.length > PROBLEMS_IN_SIDEBAR && element("p", link({ view: "problems" }, `These are the worst ${PROBLEMS_IN_SIDEBAR} of ${problemCount()}`)))),
		keyed("events", element("section.events", element("h3", "Latest events", link({ view: "events" }, "All events")), remarks(events),
			element("ul.news", [...events.data?.events || []].reverse().map(eventItem)))),
	] };
}

/**
 * @param {any} ranked a link of `ibfm top`, which starts at the port that is ranked
 * @param {Measure} measure
 */
function rankingItem({ a, b }, measure) {
	return keyed(`${a.guid}:${a.port}`, element("li.ranked", placeLink(a), measure !== "errors" && element("b", percent(a[measure])),
		measure === "errors" ? element("div", errorsText(a.errors)) : withAttributes(element("progress"), { value: a[measure], "aria-hidden": "true" }),
		element("small", "to\u00a0", placeLink(b))));
}

/**
 * @param {Fabric} fabric
 * @returns {Sidebar}
 */
function rankingSidebar(fabric) {
	const mode = /** @type {Measure} */ (Object.keys(MEASURES).find(measure => measure === at("by")) || "load");
	const answer = ask("api/top", { by: mode, count: PORTS_RANKED }, fabricStamp()), isMeasured = fabric.cables.some(cable => highest(cable.ends, mode));
	const links = ((isMeasured && answer.data?.links) || []).filter((/** @type {any} */ { a }) => mode === "errors" || a[mode] >= LEAST_RANKED);
	const none = { load: "All links are idle.", wait: "No port waits to send.", errors: "No port has counted an error." }[mode];

	return { mode, content: [choice("by", mode, MEASURES), remarks(answer),
		answer.data?.links && !links.length && element("p.empty", isMeasured ? none : "Not measured."), !isMeasured && doubts(),
		keyed(mode, element("ol.news.numbered", links.map((/** @type {any} */ ranked) => rankingItem(ranked, mode)))),
		links.length && element("p", link({ view: "links", sort: `-${mode === "load" ? "Out" : MEASURES[mode]}` }, "All links"))] };
}
