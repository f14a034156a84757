/* Elements, numbers and canvases. The scripts of this folder share one scope. */
"use strict";

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Strings become text nodes: nothing from a profile is ever parsed as HTML.
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function make(tag, className, ...children) {
	const element = document.createElement(tag);
	element.className = className;
	element.append(...children);
	return element;
}

/**
 * @param {string} label
 * @param {() => void} action
 */
function makeButton(label, action) {
	const button = make("button", "", label);
	button.addEventListener("click", action);
	return button;
}

/**
 * @param {Element} button
 * @param {boolean} pressed
 */
function setPressed(button, pressed) {
	button.setAttribute("aria-pressed", String(pressed));
}

/** @param {number} count */
function formatCount(count) {
	return count.toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
	return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share from 0 to 1 */
function formatShare(share) {
	return share > 0 && share < 0.00005 ? "<0.01%" : `${(100 * share).toFixed(2)}%`;
}

/** @param {number} ns */
function formatTime(ns) {
	return ns < 1e9 ? `${Number((ns / 1e6).toPrecision(3))} ms` : `${(ns / 1e9).toFixed(2)} s`;
}

/** @param {number} share */
function makeShareCell(share) {
	const cell = make("td", "share", share ? formatShare(share) : "");
	cell.style.setProperty("--share", `${100 * share}%`);
	return cell;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
function clamp(value, low, high) {
	return Math.max(low, Math.min(value, high));
}

/** @param {string} name of a variable of the style sheet */
function themed(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Gives a blank canvas that is sharp on any screen and is drawn on in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
function blankCanvas(canvas, height) {
	canvas.style.height = `${height}px`;
	canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	pen.scale(devicePixelRatio, devicePixelRatio);
	return pen;
}
