/* Appended to a page by test_page.c: uses it as a person would, and says what is on it. */
"use strict";

/** @type {string[]} */
const seen = [];

/** @param {string} selector */
function one(selector) {
	return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * Reports the texts of the elements, with "|" between their children.
 * @param {string} selector
 */
function see(selector) {
	for (const element of document.querySelectorAll(selector))
		seen.push([...element.childNodes].map((child) => child.textContent).join("|"));
}

/**
 * @param {string} selector
 * @param {string} text
 */
function click(selector, text) {
	const buttons = [...one(selector).querySelectorAll("button")];
	buttons.filter((button) => button.textContent === text)[0].click();
}

/**
 * @param {string} selector
 * @param {string} keys between spaces; one that starts with "+" is pressed with Shift
 */
function press(selector, keys) {
	for (const key of keys.split(" ")) {
		const options = {key: key.replace("+", ""), shiftKey: key[0] === "+", bubbles: true};
		one(selector).dispatchEvent(new KeyboardEvent("keydown", options));
	}
}

/**
 * @param {string} selector
 * @param {string} value
 */
function enter(selector, value) {
	const field = /** @type {HTMLInputElement} */ (one(selector));
	field.value = value;
	field.dispatchEvent(new Event("input"));
	field.dispatchEvent(new Event("change"));
}

/**
 * @param {string} selector
 * @param {string} type
 * @param {number} across from 0 to 1
 * @param {number} down in pixels
 */
function mouse(selector, type, across, down) {
	const {left, top, width} = one(selector).getBoundingClientRect();
	const options = {clientX: left + across * width, clientY: top + down, bubbles: true};
	one(selector).dispatchEvent(new MouseEvent(type, options));
}

addEventListener("error", (event) => seen.push(`error: ${event.message}`));

/** Replaces the page with what was seen, in a form that needs no unescaping. */
function finish() {
	const bytes = new TextEncoder().encode(seen.map((line) => `${line}\n`).join(""));
	document.documentElement.textContent = `seen:${btoa(String.fromCharCode(...bytes))}:`;
}
