// Zoom and search for the picture that flame_graph.c draws.
"use strict";

const element = (id) => document.getElementById(id);
const search = element("search");

// Each box comes before the ones above it.
const boxes = Array.from(document.querySelectorAll(".box"), (node) => ({
	node,
	label: node.querySelector("text"),
	summary: node.querySelector("title").textContent,
	start: Number(node.dataset.start),
	weight: Number(node.dataset.weight),
	depth: Number(node.dataset.depth),
}));

function holds(outer, inner) {
	return outer.depth <= inner.depth && outer.start <= inner.start &&
		inner.start + inner.weight <= outer.start + outer.weight;
}

function zoom(chosen) {
	for (const box of boxes) {
		const below = box !== chosen && holds(box, chosen);
		const width = below ? 100 : 100 * box.weight / (chosen.weight || 1);
		const x = below ? 0 : 100 * (box.start - chosen.start) / (chosen.weight || 1);

		box.node.style.display = below || holds(chosen, box) ? "" : "none";
		box.node.classList.toggle("below", below);
		box.node.setAttribute("x", x + "%");
		box.node.setAttribute("width", width + "%");
		box.label.setAttribute("visibility", width < 1.5 ? "hidden" : "visible");
	}
}

// Names such as operator[] and f(int are not always meant as, or valid as, patterns.
function matcher(text) {
	try {
		const pattern = new RegExp(text, "i");

		return (name) => name.includes(text) || pattern.test(name);
	} catch {
		return (name) => name.includes(text);
	}
}

function highlight() {
	const matches = matcher(search.value);
	let covered = 0, end = 0;

	for (const box of boxes) {
		const found = search.value !== "" && box.depth > 0 && matches(box.label.textContent);

		box.node.classList.toggle("found", found);
		if (found && box.start >= end) {
			covered += box.weight;
			end = box.start + box.weight;
		}
	}
	element("matched").textContent =
		search.value && `Matched: ${(100 * covered / (boxes[0].weight || 1)).toFixed(1)}%`;
}

for (const box of boxes) {
	box.node.addEventListener("click", () => zoom(box));
	box.node.addEventListener("mouseover", () => { element("detail").textContent = box.summary; });
}
search.addEventListener("input", highlight);
document.addEventListener("keydown", (event) => {
	if (event.key === "Escape") {
		search.value = "";
		highlight();
		zoom(boxes[0]);
	} else if (event.key === "/" && event.target !== search) {
		event.preventDefault();
		search.focus();
	}
});
element("graph").setAttribute("width", "100%");
