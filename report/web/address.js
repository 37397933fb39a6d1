// The address holds the whole view, so that it can be shared and the Back button works. A link
// holds only what it changes.
"use strict";

/** @typedef {Record<string, string | number | undefined>} Changes an empty value removes its key */

/** These outlast a change of view. All others belong to the view. */
const LASTING_KEYS = ["node", "port", "span", "zoom", "theme"];

/** @param {string} key */
function at(key) {
	return new URLSearchParams(location.hash.slice(1)).get(key) || "";
}

/** @param {Changes} values */
function queryOf(values) {
	return String(new URLSearchParams(Object.entries(values).filter(pair => pair[1]).map(([key, value]) => [key, String(value)])));
}

/** @param {Changes} changes */
function addressWith(changes) {
	const kept = [...new URLSearchParams(location.hash.slice(1))].filter(([key]) =>
		(!("view" in changes) || LASTING_KEYS.includes(key)) && !("node" in changes && key === "port"));

	return `#${queryOf({ ...Object.fromEntries(kept), ...changes })}`;
}

/** @param {Changes} changes */
function go(changes) {
	if (addressWith(changes) !== (location.hash || "#"))
		history.pushState(null, "", addressWith(changes));
	render();
}

/**
 * Notes what is already shown, without a step for the Back button.
 * @param {Changes} changes
 */
function amendAddress(changes) {
	if (addressWith(changes) !== (location.hash || "#"))
		history.replaceState(null, "", addressWith(changes));
}

/**
 * @param {Changes} changes
 * @param {...Content} content
 */
function link(changes, ...content) {
	return withAttributes(element("a", ...content), { href: `#${queryOf(changes)}` });
}

/** @param {MouseEvent} event */
function followLink(event) {
	const target = /** @type {Element} */ (event.target).closest("a[href^='#']")?.getAttribute("href");

	if (!target || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey)
		return;

	const changes = Object.fromEntries(new URLSearchParams(target.slice(1)));
	event.preventDefault();
	go(changes);
	if (changes.node && !event.detail) // by keyboard
		enterDetail();
}
