// Every part of the page is described anew whenever anything changes, and `patch` then alters only
// what differs. So a selection, the focus and a scroll position outlast a refresh. Nodes choose
// their own names, so all text goes in as text nodes.
"use strict";

/**
 * @typedef {Node | string | null | undefined | false | 0} Child
 * @typedef {Child | Child[] | (Child | Child[])[]} Content
 * @typedef {Record<string, string | number | false | null | undefined>} Attributes
 */

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @template {Element} T
 * @param {T} target
 * @param {Attributes} attributes
 */
function withAttributes(target, attributes) {
	for (const [name, value] of Object.entries(attributes))
		if (value || value === 0)
			target.setAttribute(name, String(value));
	return target;
}

/**
 * @param {string} kind a tag and its classes, as in "li.warning"
 * @param {...Content} content
 */
function element(kind, ...content) {
	const [tag, ...classes] = kind.split("."), made = document.createElement(tag);

	for (const child of content.flat(2))
		if (child)
			made.append(child);
	return withAttributes(made, { class: classes.join(" ") });
}

/**
 * Tells `patch` which of the old elements this one is, wherever it has moved.
 * @param {string} key
 * @param {HTMLElement} target
 */
function keyed(key, target) {
	return withAttributes(target, { "data-key": key });
}

/**
 * @param {Element} parent
 * @param {string} tag of SVG
 * @param {Attributes} attributes
 * @param {string} [text]
 */
function shape(parent, tag, attributes, text) {
	const added = withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);

	if (text)
		added.textContent = text;
	return parent.appendChild(added);
}

/** @param {Node} node */
function holdsSelection(node) {
	const selection = getSelection();

	return Boolean(selection && !selection.isCollapsed && node.contains(selection.anchorNode));
}

/**
 * @template T, K
 * @param {Iterable<T>} items
 * @param {(item: T) => K} keyOf
 */
function groupBy(items, keyOf) {
	/** @type {Map<K, T[]>} */
	const groups = new Map();

	for (const item of items) {
		const key = keyOf(item), group = groups.get(key);

		if (group)
			group.push(item);
		else
			groups.set(key, [item]);
	}
	return groups;
}

/**
 * A canvas belongs to whoever draws on it.
 * @param {Node} old
 * @param {Node} wanted
 */
function alter(old, wanted) {
	if (!(old instanceof Element && wanted instanceof Element)) {
		if (old.nodeValue !== wanted.nodeValue)
			old.nodeValue = wanted.nodeValue;
	} else if (!(old instanceof HTMLCanvasElement)) {
		for (const name of old.getAttributeNames())
			if (!wanted.hasAttribute(name))
				old.removeAttribute(name);
		for (const { name, value } of wanted.attributes)
			if (old.getAttribute(name) !== value)
				old.setAttribute(name, value);
		patchChildren(old, [...wanted.childNodes]);
	}
	return old;
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
	const identity = (/** @type {Node} */ node) => node.nodeName + (node instanceof Element ? node.getAttribute("data-key") : "");
	const old = groupBy(parent.childNodes, identity);
	const children = wanted.map(node => {
		const same = old.get(identity(node))?.shift();

		return same ? alter(same, node) : node;
	});

	for (const unused of [...old.values()].flat())
		unused.remove();

	// To move a node ends its focus and selection, so the others move around it.
	let next = parent.firstChild;
	for (const child of children) {
		if (child === next || child.contains(document.activeElement) || holdsSelection(child))
			next = child.nextSibling;
		else
			parent.insertBefore(child, next);
	}
}

/**
 * @param {Element} parent
 * @param {...Content} content
 */
function patch(parent, ...content) {
	patchChildren(parent, [...element("div", ...content).childNodes]);
}

/** Makes a function that tells whether its arguments are other objects than last time. */
function watcher() {
	/** @type {unknown[] | undefined} */
	let last;

	return (/** @type {unknown[]} */ ...inputs) => {
		const changed = inputs.some((input, i) => !last || input !== last[i]);

		last = inputs;
		return changed;
	};
}

/**
 * Remembers the last result, for as long as the arguments are the same objects.
 * @template {unknown[]} A, R
 * @param {(...inputs: A) => R} make
 * @returns {(...inputs: A) => R}
 */
function remembered(make) {
	const changed = watcher();
	/** @type {R} */
	let result;

	return (...inputs) => changed(...inputs) ? (result = make(...inputs)) : result;
}
