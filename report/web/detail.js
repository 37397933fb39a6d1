// The panel of the selected node or port. The map's data shows at once, also without a daemon, and
// `ibfm node` adds the rest.
"use strict";

/**
 * @typedef {{port: number, label?: string, state: string, guid: string, lid?: number, mtu?: number, vls?: number, possible_rate?: string,
 *   errors?: Record<string, number>, read_at?: string, downs_last_hour?: number, peer?: {errors?: Record<string, number>},
 *   virtual_ports?: {vport: number, guid: string, name: ?string, description: string, state: string, lid: number, pkeys: string[]}[]}} PortReport
 * @typedef {{node: FabricNode, port: number, end?: End, report?: PortReport}} Socket a port, with or without a cable
 */

const PROBLEMS_IN_DETAIL = 5;
/** @type {Element | null} */
let cameFrom = null;

/** @param {Record<string, number> | undefined} errors */
function errorsText(errors) {
	return Object.entries(errors || {}).map(([key, total]) => `${key.replace(/_/g, " ")} ${total.toLocaleString("en")}`).join(", ");
}

/**
 * Who drained or disabled it, and why. Port 0 stands for the whole node.
 * @param {[FabricNode | undefined, number | undefined][]} places
 * @returns {string[]}
 */
function drainTexts(places) {
	return (ask("api/maintenance", {}, slowStamp()).data?.drains || [])
		.filter((/** @type {any} */ drain) => places.some(([node, port]) => drain.node_guid === node?.guid && drain.port === port))
		.map((/** @type {any} */ drain) => `${drain.state} by ${drain.user}${drain.reason ? `: ${drain.reason}` : ""}`);
}

/** @param {Socket} socket */
function drainsAt({ node, port, end }) {
	return drainTexts([[node, port], [end?.far.node, end?.far.port]]);
}

/** @param {Socket} socket */
function stateBadge({ end, report }) {
	return end ? badge(cableTone(end.cable, "health"), cableState(end.cable)) : badge("unread", report?.state || "no link");
}

/**
 * @param {FabricNode} node
 * @param {PortReport[]} reports
 * @returns {Socket[]}
 */
function socketsOf(node, reports) {
	return [...new Set([...node.ends, ...reports].map(each => each.port))].sort((a, b) => a - b).map(port =>
		({ node, port, end: node.ends.find(end => end.port === port), report: reports.find(report => report.port === port) }));
}

/** @param {Socket} socket */
function portRow(socket) {
	const { node, port, end, report } = socket, here = errorsText(report?.errors), there = errorsText(report?.peer?.errors);
	const notes = [end?.cable.missingSince && `since ${shortTime(end.cable.missingSince)}`, ...drainsAt(socket), here && `here: ${here}`, there && `far end: ${there}`,
		report?.virtual_ports && counted(report.virtual_ports.length, "virtual port")];
	const isPlain = end && !end.cable.severity && (planned || end.cable.state === "active");

	return keyed(String(port), element("tbody", element("tr",
		element("td.brief", link({ node: node.guid, port }, String(port), element("span.panel-label", (end || report)?.label))),
		element("td", end && [nodeLink(end.far.node), (end.far.node.tier >= 0 || end.far.port > 1) && element("span.dim", `\u00a0:${end.far.port}`)], !isPlain && element("div", stateBadge(socket))),
		element("td.brief", end?.cable.rate),
		!planned && [end?.load, end?.far.load, end?.wait].map(share => element("td.figures", measured(percent(share))))),
	notes.some(Boolean) && element("tr", element("td"), withAttributes(element("td", notes.map(note => note && element("small", note))), { colspan: 5 }))));
}

/**
 * Those in trouble come first.
 * @param {Socket[]} sockets
 */
function portTable(sockets) {
	const rank = (/** @type {Socket} */ { end }) => end ? end.cable.severity || Number(SET_ASIDE.includes(end.cable.state)) / 2 : 0;

	return keyed("ports", element("table.ports",
		element("thead", element("tr", ["Port", "Leads to", "Rate"].map(title => element("th", title)), !planned && ["Out", "In", "Wait"].map(title => element("th.figures", title)))),
		[...sockets].sort((a, b) => rank(b) - rank(a)).map(portRow)));
}

/**
 * The two ends of a cable, side by side.
 * @param {End} end
 * @param {PortReport | undefined} report
 */
function endsTable(end, report) {
	const both = (/** @type {string} */ title, /** @type {(each: End) => string} */ write) =>
		keyed(title, element("tr", element("th", title), [end, end.far].map(each => element("td.figures", measured(write(each))))));
	const errorsAt = (/** @type {End} */ each) => (each === end ? report : report?.peer)?.errors;
	const counters = Object.keys({ ...errorsAt(end), ...errorsAt(end.far) });

	return keyed("ends", element("table.ends", element("thead", element("tr", element("th"), element("th.figures", "This end"), element("th.figures", "Far end"))),
		element("tbody", both("LID", each => String((each === end && report?.lid) || each.node.lid || "")),
			both("Sends", each => percent(each.load)), both("Waits", each => percent(each.wait)),
			!counters.length && both("Errors", each => figureText(each, "errors")),
			counters.map(key => both(capitalized(key.replace(/_/g, " ")), each => each.errors === null ? "" : (errorsAt(each)?.[key] || 0).toLocaleString("en"))))));
}

/** @param {PortReport | undefined} report */
function virtualPorts(report) {
	return report?.virtual_ports && keyed("virtual", element("section", element("h3", "Virtual ports"), element("table",
		element("thead", element("tr", ["Index", "Name and GUID", "State", "LID", "P_Keys"].map(title => element("th", title)))),
		element("tbody", report.virtual_ports.map(each => keyed(each.guid, element("tr", element("td", String(each.vport)),
			element("td", each.name || each.description, element("div.code", each.guid)), element("td", each.state),
			element("td", String(each.lid)), element("td", each.pkeys.join(" ")))))))));
}

/** @param {Socket} socket */
function portDetail(socket) {
	const { node, port, end, report } = socket, history = planned ? undefined : historyOf(node, port, end?.far);
	const content = keyed(`port ${port}`, element("section",
		element("h3", `Port ${portText(end || report || socket)}`),
		facts([["Link", stateBadge(socket)], [end?.cable.missingSince ? "Led to" : "Leads to", end && placeLink(referenceTo(end.far))],
			["Missing since", timeText(end?.cable.missingSince)], ["Maintenance", drainsAt(socket).join("; ")],
			["Rate", end?.cable.rate && end.cable.rate + (report?.possible_rate && report.possible_rate !== end.cable.rate ? `, though ${report.possible_rate} is possible` : "")],
			["MTU and VLs", report?.mtu && `${report.mtu}, ${counted(report.vls || 0, "VL")}`],
			["Port GUID", report && report.guid !== node.guid && element("span.code", report.guid)],
			["Went down", report?.downs_last_hour && `${counted(report.downs_last_hour, "time")} in the last hour`]]),
		!planned && end && !end.cable.missingSince && endsTable(end, report), virtualPorts(report), history?.content));

	return { content, draw: history?.draw };
}

/**
 * @param {Fabric} fabric
 * @param {FabricNode} node
 */
function otherAdapters(fabric, node) {
	const others = node.tier < 0 && node.group >= 0 ? fabric.nodes.filter(each => each.tier < 0 && each.group === node.group && each !== node) : [];

	return others.length && others.map(other => element("span.sibling", badge(nodeTone(other, "health"), other.severity ? nodeState(other) : ""),
		link({ node: other.guid }, other.name.replace(/^\S+\s+/, ""))));
}

/**
 * @param {Fabric} fabric
 * @param {FabricNode} node
 * @param {number} port that is chosen, or 0
 */
function nodeSummary(fabric, node, port) {
	const wasOn = node.missingSince && (node.ends.find(end => !end.far.node.missingSince) || node.ends[0]);
	const host = node.tier < 0 && node.group >= 0 && node.name.trim().split(/\s/)[0];
	const problems = node.problems.filter(problem => !port || !problem.port || problem.guid === node.guid && problem.port === port ||
		endAt(fabric, problem.guid, problem.port)?.far === endAt(fabric, node.guid, port));

	return [
		element("h2", node.name),
		facts([[capitalized(node.type), badge(nodeTone(node, "health"), nodeState(node))], ["Missing since", timeText(node.missingSince)],
			["Last seen on", wasOn && placeLink(referenceTo(wasOn.far))], ["GUID", element("span.code", node.guid)], ["LID", node.lid && String(node.lid)],
			["Description", node.fullName !== node.name && node.fullName], ["Model", [node.model, node.firmware].filter(Boolean).join(", firmware ")],
			["Maintenance", drainTexts([[node, 0]]).join("; ")], ["Same host", otherAdapters(fabric, node)]]),
		keyed("actions", element("p.actions", port && node.ends.length > 1 && link({ node: node.guid }, "All ports"),
			byId("stage").hidden && link({ view: "map", node: node.guid, port }, "On the map"),
			!planned && [link({ view: "trace", source: node.name }, "Trace from here"), host && link({ view: "why", hosts: host }, "Why"),
				link({ view: "events", host: node.guid }, "Events")])),
		keyed("problems", element("ul.news", problems.slice(0, PROBLEMS_IN_DETAIL).map(problemItem),
			problems.length > PROBLEMS_IN_DETAIL && element("li", link({ view: "problems", filter: node.guid }, `All ${problems.length} problems`)))),
	];
}

/**
 * The address may name a node in any way that the daemon knows. Its GUID then takes that name's place.
 * @param {Fabric} fabric
 * @param {string} text
 */
function unknownNode(fabric, text) {
	const answer = planned ? { data: findInPlan(fabric, text) } : ask("api/find", { text, limit: 2 }, fabricStamp());
	const exact = (answer.data?.nodes || []).filter((/** @type {Match} */ match) => match.exact);

	if (exact.length === 1 && fabric.byGuid.has(exact[0].guid)) {
		amendAddress({ node: exact[0].guid, port: exact[0].port || at("port") });
		renderSoon();
	}
	return [element("h2", text), ...remarks(answer), answer.data?.nodes && (answer.data.count
		? element("p", link({ view: "search", text }, counted(answer.data.count, "node matches", "nodes match")))
		: element("p.empty", "No such node is known."))];
}

/** @param {Fabric} fabric */
function showDetail(fabric) {
	const node = fabric.byGuid.get(at("node")), port = Number(at("port")) || 0;

	byId("detail").hidden = !at("node");
	if (!node) {
		patch(byId("content"), at("node") && unknownNode(fabric, at("node")));
		return;
	}

	const answer = planned || node.missingSince ? { data: {} } : ask("api/node", { name: node.guid }, fabricStamp());
	const sockets = socketsOf(node, answer.data?.nodes?.[0].ports || []);
	const cabled = sockets.filter(socket => socket.end), only = node.tier < 0 && cabled.length === 1 ? cabled[0] : undefined;
	const chosen = sockets.find(socket => socket.port === port) || only, detail = chosen && portDetail(chosen);
	const key = `${node.guid}:${port}`;

	if (byId("content").firstElementChild?.getAttribute("data-key") !== key)
		for (const scroller of [byId("detail"), byId("detail").parentElement])
			scroller?.scrollTo(0, 0);
	patch(byId("content"), keyed(key, element("div", ...nodeSummary(fabric, node, chosen?.port || 0),
		(!chosen || (only && sockets.length > 1)) && portTable(sockets), detail?.content, (answer.data?.error || isStale()) && !answer.data?.missing && remarks(answer))));
	detail?.draw?.();
}

/** For the keyboard: the panel is far from what opened it. */
function enterDetail() {
	if (!byId("detail").contains(document.activeElement))
		cameFrom = document.activeElement;
	byId("detail").focus();
}

function closeDetail() {
	const hadFocus = byId("detail").contains(document.activeElement);

	go({ node: "" });
	if (hadFocus)
		/** @type {HTMLElement} */ (cameFrom?.isConnected ? cameFrom : byId("map")).focus();
}
