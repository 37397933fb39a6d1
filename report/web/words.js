// How figures, times and names are written. Times are in the browser's zone.
"use strict";

/**
 * @typedef {{guid: string, name: string, description?: string, has_namesake?: boolean, port?: number, label?: string}} Reference
 *   as the daemon's JSON names a node or a port
 */

/** A node as the daemon's sentences name it: its description, its GUID, and perhaps a port. */
const NAMED_IN_TEXT = /"([^"]*)" \((0x[0-9a-f]{16})\)( port (\d+)(?: \([\d/]+\))?)?/g;

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [several]
 */
function counted(count, one, several = `${one}s`) {
	return `${count.toLocaleString("en")} ${count === 1 ? one : several}`;
}

/**
 * Empty if it was not measured.
 * @param {number | null | undefined} share
 */
function percent(share) {
	return typeof share === "number" ? `${Number((100 * share).toFixed(share < 0.1 ? 1 : 0))}%` : "";
}

/** @param {string} text that is empty if nothing was measured */
function measured(text) {
	return text || withAttributes(element("span.dim", "\u2013"), { title: "not measured" });
}

/** @param {string | number | undefined} time */
function timeText(time) {
	return time ? new Date(time).toLocaleString("sv") : "";
}

/**
 * Without the date if that is today's.
 * @param {string | number} time
 */
function shortTime(time) {
	return timeText(time).replace(`${timeText(Date.now()).slice(0, 10)} `, "");
}

/** @param {number} milliseconds */
function spanText(milliseconds) {
	const seconds = Math.max(Math.round(milliseconds / 1000), 0);

	return seconds < 120 ? `${seconds} s` : seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** @param {string} text */
function capitalized(text) {
	return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * A tone has a sign of its own beside its colour.
 * @param {string} tone
 * @param {string} [text]
 */
function badge(tone, text = tone) {
	return element(`span.badge.${tone}`, text);
}

/** @param {{port?: number, label?: string}} end */
function portText(end) {
	return end.label ? `${end.port} (${end.label})` : String(end.port);
}

/**
 * Switches' model numbers crowd out their names.
 * @param {string} description
 */
function shortened(description) {
	return description.replace(/^MF\d+;([^:]+):[^/]*(?:\/U1$|(\/.*))/, "$1$2");
}

/**
 * @param {Reference} reference
 * @returns {string}
 */
function titleOf(reference) {
	const title = shortened(reference.description || "").trim() || reference.name || reference.guid;

	return reference.has_namesake ? `${title} (${reference.guid})` : title;
}

/** @param {Reference} reference */
function placeText(reference) {
	return titleOf(reference) + (reference.port ? ` port ${portText(reference)}` : "");
}

/** @param {Reference} reference */
function nodeLink(reference) {
	return link({ node: reference.guid }, titleOf(reference));
}

/** @param {Reference} reference */
function placeLink(reference) {
	return link({ node: reference.guid, port: reference.port }, placeText(reference));
}

/**
 * One of the daemon's sentences, in which each node and port is a link.
 * @param {string} text
 */
function linked(text) {
	const pieces = [];
	let end = 0;

	for (const found of text.matchAll(NAMED_IN_TEXT)) {
		const [whole, description, guid, portWords = "", port] = found;
		const title = titleOf({ guid, name: "", description, has_namesake: shownFabric.byGuid.get(guid)?.name.endsWith(`(${guid})`) });

		pieces.push(text.slice(end, found.index), link({ node: guid, port }, title + portWords));
		end = (found.index || 0) + whole.length;
	}
	return [...pieces, text.slice(end)];
}

/**
 * What the daemon has said against a question, or why there is no answer yet.
 * @param {Answer} answer
 */
function remarks(answer) {
	if (!answer.data)
		return [element("p.empty", answer.failed || isStale() ? "ibfmd does not answer." : "Asking ibfmd\u2026")];
	return [answer.data.error && element("p.note.error", linked(capitalized(answer.data.error))),
		...(answer.data.warnings || []).map((/** @type {string} */ text) => element("p.note.warning", linked(capitalized(text))))];
}

/** @param {[string, Content][]} pairs of which those without a value are left out */
function facts(pairs) {
	return element("dl.facts", pairs.filter(pair => pair[1]).map(([name, value]) =>
		keyed(name, element("div", element("dt", name), element("dd", value)))));
}

/**
 * @param {string} key in the address
 * @param {string} chosen
 * @param {Record<string, string>} titles by value
 */
function choice(key, chosen, titles) {
	return element("div.choice", Object.entries(titles).map(([value, title]) =>
		withAttributes(link({ [key]: value }, title), { "aria-current": value === chosen && "true" })));
}
