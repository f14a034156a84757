/* The source lines of one function, with their shares. */
"use strict";

const CONTEXT_LINES = 3;

/**
 * @param {Summary} summary
 * @param {SourceFile} file
 * @param {Map<number, number>} weights by line number
 */
function makeListing(summary, file, weights) {
	const numbers = new Set(weights.keys());
	for (const hot of weights.keys()) {
		for (let number = hot - CONTEXT_LINES; number <= hot + CONTEXT_LINES; number++) {
			if (number in file.text)
				numbers.add(number);
		}
	}
	const table = make("table", "");
	[...numbers].sort((a, b) => a - b).forEach((number, i) => {
		const text = make("td", "text", file.text[number] || "");
		text.title = file.text[number] || "";
		table.append(make("tr", i && !numbers.has(number - 1) ? "after-gap" : "",
			makeShareCell(summary.share(weights.get(number) || 0)), make("td", "count", String(number)), text));
	});
	return table;
}

/**
 * The function of the hottest line, or -1. A line whose text is at hand goes before any other.
 * @param {Summary} summary
 */
function hottestFunction({profile: {lines, files}, lines: {weight}}) {
	const hot = [...weight.keys()].filter((i) => weight[i]).sort((a, b) => weight[b] - weight[a]);
	const quoted = hot.filter((i) => lines[i].number in files[lines[i].file].text);
	return hot.length ? lines[(quoted.length ? quoted : hot)[0]].fn : -1;
}

/**
 * @param {Summary} summary
 * @param {number} fn or -1
 */
function showSource(summary, fn) {
	const {lines, files, functions} = summary.profile;
	/** @type {Map<number, Map<number, number>>} */
	const byFile = new Map();
	lines.forEach((line, i) => {
		if (line.fn !== fn || !summary.lines.has(i))
			return;
		const weights = byFile.get(line.file) || new Map();
		byFile.set(line.file, weights.set(line.number, summary.lines.weight[i]));
	});

	const panel = byId("source");
	byId("source-name").textContent = functions.name[fn] || "";
	panel.replaceChildren();
	for (const [index, weights] of byFile) {
		const file = files[index];
		panel.append(make("p", "faint", file.path));
		if (file.problem)
			panel.append(make("p", "caution", file.problem));
		panel.append(makeListing(summary, file, weights));
	}
	if (fn >= 0 && !byFile.size) {
		panel.append(make("p", "faint", summary.functions.self.has(fn) ?
			"No source lines are known for this function. They need debug information (-g)." :
			"No sample fell in this function's own code."));
	}
}
