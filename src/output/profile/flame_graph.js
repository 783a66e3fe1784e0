// Zoom and search for the picture that flame_graph.c draws.
"use strict";

const element = (id) => document.getElementById(id);
const graph = element("graph");
const view = element("view") ?? window; // what scrolls
const search = element("search");
const number = (node, attribute) => Number(node.getAttribute(attribute));

// Each box comes before the ones above it.
const boxes = Array.from(document.querySelectorAll(".box"), (node) => ({
	node,
	label: node.querySelector("text"),
	name: node.querySelector("text").textContent,
	summary: node.querySelector("title").textContent,
	start: Number(node.dataset.start),
	weight: Number(node.dataset.weight),
	depth: Number(node.dataset.depth),
	before: Number(node.dataset.before), // in percent, if this is a comparison
	after: Number(node.dataset.after),
}));

const rowHeight = number(boxes[0].node, "height");
const margins = number(graph, "height") - number(boxes[0].node, "y") - rowHeight;
const ruler = document.createElementNS("http://www.w3.org/1999/xhtml", "canvas").getContext("2d");
let zoomed = boxes[0];

// As much of a name as fits, unless that is too little to tell anything.
function shorten(name, room) {
	const fits = (text) => ruler.measureText(text).width <= room;
	let low = 0, high = name.length;

	if (room > 0 && fits(name))
		return name;
	while (room > 0 && low < high) {
		const middle = Math.ceil((low + high) / 2);

		if (fits(name.slice(0, middle) + "\u2026"))
			low = middle;
		else
			high = middle - 1;
	}
	return low < 2 ? "" : name.slice(0, low) + "\u2026";
}

function holds(outer, inner) {
	return outer.depth <= inner.depth && outer.start <= inner.start &&
		inner.start + inner.weight <= outer.start + outer.weight;
}

function keepHeadingInView() {
	element("top").setAttribute("transform", `translate(0 ${view.scrollTop ?? view.scrollY})`);
}

// The picture is as tall as the stacks that can be seen, and their common base comes into view.
function zoom(chosen) {
	const pixels = element("boxes").width.baseVal.value;
	const share = (box) => Math.min(box.weight / (chosen.weight || 1), 1);
	const shown = new Set(boxes.filter((box) =>
		holds(box, chosen) || (holds(chosen, box) && share(box) * pixels >= 0.5)));
	const tallest = [...shown].reduce((depth, box) => Math.max(depth, box.depth), 0);
	const height = Math.max(margins + (tallest + 1) * rowHeight, innerHeight);

	zoomed = chosen;
	for (const box of boxes)
		box.node.style.display = shown.has(box) ? "" : "none";
	for (const box of shown) {
		const width = holds(box, chosen) ? 1 : share(box);

		box.node.classList.toggle("below", box.depth < chosen.depth);
		box.node.setAttribute("x", 100 * Math.max(box.start - chosen.start, 0) / (chosen.weight || 1) + "%");
		box.node.setAttribute("y", height - margins - (box.depth + 1) * rowHeight);
		box.node.setAttribute("width", 100 * width + "%");
		box.label.textContent = shorten(box.name, width * pixels - 6);
		box.label.removeAttribute("visibility");
	}
	graph.setAttribute("height", height);
	view.scrollTo(0, height - innerHeight - Math.max(chosen.depth - 4, 0) * rowHeight);
	keepHeadingInView();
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

function describeShare(outermost) {
	const sum = (member) => outermost.reduce((total, box) => total + box[member], 0);

	if ("before" in boxes[0].node.dataset)
		return `${sum("before").toFixed(1)}% before, ${sum("after").toFixed(1)}% after`;
	return `${(100 * sum("weight") / (boxes[0].weight || 1)).toFixed(1)}%`;
}

function highlight() {
	const matches = matcher(search.value);
	const outermost = [];
	let end = 0;

	for (const box of boxes) {
		const found = search.value !== "" && box.depth > 0 && matches(box.name);

		box.node.classList.toggle("found", found);
		if (found && box.start >= end) {
			outermost.push(box);
			end = box.start + box.weight;
		}
	}
	element("matched").textContent = search.value && `Matched: ${describeShare(outermost)}`;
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
view.addEventListener("scroll", keepHeadingInView);
addEventListener("resize", () => zoom(zoomed));
graph.setAttribute("width", "100%");
ruler.font = getComputedStyle(graph).font;
zoom(zoomed);
