/* global farEnd, TONES, LOAD_STEPS */
/* exported byId, showFigures, showStatus, showEvents, showMatches, showLegend, nodeDetail, traceDetail */
// The text around the map. Nodes choose their own names, so all of it goes in as text nodes.
"use strict";

/**
 * @typedef {{severity: string, kind: string, text: string, guid?: string, peer_guid?: string, acknowledged?: object}} Problem
 * @typedef {{verdict: string, verdict_reason: string, role: string, engine: ?string, hosts: number, switches: number, times_up: number, problems: Problem[], counters?: {passes: number}}} Status
 * @typedef {{time: string, severity: string, kind: string, text: string, node?: {guid: string}}} FabricEvent
 * @typedef {{guid: string, name: string, port: number, load?: number, errors?: Record<string, number>}} PortReport
 * @typedef {{from: PortReport, to: PortReport, rate: string, vl: ?number, severity: string, troubles: string[]}} Hop
 * @typedef {{hops?: Hop[], error?: string, warnings?: string[]}} Trace
 */

const MOST_MATCHES = 12;

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
	const made = document.createElement(tag);

	made.className = className;
	made.append(...children);
	return made;
}

/**
 * @param {string | undefined} guid
 * @param {string} text
 */
function nodeLink(guid, text) {
	return guid ? Object.assign(element("a", "", text), { href: `#node=${guid}` }) : text;
}

/**
 * GUIDs and switches' model numbers are for the terminal; on a wall they crowd out the names.
 * @param {string} text
 */
function shortened(text) {
	return text.replace(/ \(0x[0-9a-f]{16}\)/g, "").replace(/"MF\d+;([^":]+):[^"/]*(?:\/U1|(\/[^"]*))"/g, '"$1$2"');
}

/** @param {[string, string | number][]} figures */
function showFigures(figures) {
	byId("figures").replaceChildren(...figures.map(([name, value]) =>
		element("div", "", element("dt", "", name), element("dd", "", value.toLocaleString("en")))));
}

/** @param {Status} status */
function showStatus(status) {
	/** @type {Record<string, string>} */
	const tones = { healthy: "good", degraded: "warning", failing: "error", unknown: "warning" };

	byId("verdict").className = tones[status.verdict];
	byId("verdict").textContent = status.verdict[0].toUpperCase() + status.verdict.slice(1);
	byId("verdict").title = status.verdict_reason;
	showFigures([["Hosts", status.hosts], ["Switches", status.switches], ["Manager", status.role],
		["Routing", status.engine || "\u2013"], ["Updated", new Date().toLocaleTimeString("en-GB")]]);
	byId("problems").replaceChildren(...status.problems.map(problem => element("li", problem.acknowledged ? "info" : problem.severity,
		element("small", "", problem.kind + (problem.acknowledged ? ", acknowledged" : "")), nodeLink(problem.kind === "node-missing" ? problem.peer_guid : problem.guid, shortened(problem.text)))));
	if (status.verdict === "unknown")
		byId("problems").prepend(element("li", "warning", element("small", "", "unknown"), status.verdict_reason));
	else if (!status.problems.length)
		byId("problems").append(element("li", "good", "None."));
}

/** @param {FabricEvent[]} events oldest first */
function showEvents(events) {
	byId("events").replaceChildren(...events.reverse().map(event => element("li", event.severity,
		element("small", "", `${new Date(event.time).toLocaleString("sv")} \u00b7 ${event.kind}`),
		nodeLink(event.node && event.node.guid, shortened(event.text)))));
}

/** @param {FabricNode[]} nodes */
function showMatches(nodes) {
	byId("matches").replaceChildren(...nodes.slice(0, MOST_MATCHES).map(node => element("li", "", nodeLink(node.guid, node.name))));
	if (nodes.length > MOST_MATCHES)
		byId("matches").append(element("li", "dim", `and ${nodes.length - MOST_MATCHES} more`));
}

/** @param {Mode} mode */
function showLegend(mode) {
	const keys = mode === "health" ? TONES.map(tone => element("span", tone, tone))
		: LOAD_STEPS.map((step, i) => element("span", `load${i}`, step ? `${step}%+` : "idle"));

	byId("legend").replaceChildren(...keys, "Each small square is a host.");
	byId("by-health").setAttribute("aria-pressed", String(mode === "health"));
	byId("by-load").setAttribute("aria-pressed", String(mode === "load"));
}

/**
 * @param {string[]} headings
 * @param {[string, ...(Node | string)[]][]} rows a class, then the cells
 */
function table(headings, rows) {
	return element("table", "", element("tr", "", ...headings.map(heading => element("th", "", heading))),
		...rows.map(([tone, ...cells]) => element("tr", tone, ...cells.map(cell => element("td", "", cell)))));
}

/**
 * @param {{port: number, label?: string}} end
 */
function portText(end) {
	return end.label ? `${end.port} (${end.label})` : String(end.port);
}

/**
 * @param {string} guid
 * @param {string} name
 * @param {string} port
 * @param {string[]} notes
 */
function peerCell(guid, name, port, notes) {
	return element("span", "", nodeLink(guid, name), element("span", "dim", ` : ${port}`), element("small", "", notes.join(", ")));
}

/**
 * @param {FabricNode} node
 * @param {PortReport[]} reports from the daemon, if there is one
 */
function nodeDetail(node, reports) {
	const nearEnd = (/** @type {Cable} */ cable) => cable.ends[cable.ends[0].node === node ? 0 : 1];
	const rows = [...node.cables].sort((a, b) => b.severity - a.severity || nearEnd(a).port - nearEnd(b).port).map(cable => {
		const far = farEnd(cable, node), report = reports[nearEnd(cable).port - 1];
		const errors = Object.entries((report && report.errors) || {}).map(([key, total]) => `${key.replace(/_/g, " ")} ${total}`);

		return /** @type {[string, ...(Node | string)[]]} */ ([cable.severity ? TONES[cable.severity] : "", portText(nearEnd(cable)),
			peerCell(far.node.guid, far.node.name, portText(far), [...cable.troubles, ...errors]),
			cable.rate, reports.length ? `${cable.load}%` : "\u2013"]);
	});

	return [element("h3", "", node.name), element("div", "dim", `${node.tier < 0 ? "Host" : "Switch"} ${node.guid}`),
		table(["Port", "Leads to", "Rate", "Load"], rows)];
}

/**
 * @param {string} source
 * @param {string} destination
 * @param {Trace} trace
 */
function traceDetail(source, destination, trace) {
	const rows = (trace.hops || []).map(hop => /** @type {[string, ...(Node | string)[]]} */ ([hop.severity,
		peerCell(hop.from.guid, hop.from.name, portText(hop.from), hop.troubles),
		peerCell(hop.to.guid, hop.to.name, portText(hop.to), []), hop.rate, String(hop.vl === null ? "?" : hop.vl),
		hop.from.load === undefined ? "\u2013" : `${Math.round(100 * hop.from.load)}%`]));

	return [element("h3", "", `${source} \u2192 ${destination}`),
		element("p", trace.error ? "error" : "dim", trace.error ? shortened(trace.error) : `Arrives over ${rows.length} cables.`),
		...(trace.warnings || []).map(warning => element("p", "warning", warning)),
		table(["From", "To", "Rate", "VL", "Load"], rows)];
}
