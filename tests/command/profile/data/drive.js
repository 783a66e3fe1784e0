// Appended to a flame graph's page. Uses it as a person would, and leaves what it saw in the title.
{
	const seen = [];
	const named = (name) => [...document.querySelectorAll(".box")]
		.find((box) => box.querySelector("title").textContent.split("`").pop().startsWith(`${name} (`));
	const inView = (node) => node.getBoundingClientRect().top >= -1 && node.getBoundingClientRect().bottom <= innerHeight;
	const width = (name) => Math.round(named(name).querySelector("rect").getBoundingClientRect().width);
	const whole = width("all");
	const field = document.getElementById("search");

	seen.push(`in-view=${inView(named("all")) && inView(field)}`);
	seen.push(`narrow=${width("light") > 0 && width("light") < whole / 2}`);
	named("light").dispatchEvent(new MouseEvent("click", { bubbles: true }));
	seen.push(`zoomed=${width("light") === whole}`, `hidden=${width("heavy") === 0}`);
	document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
	seen.push(`back=${width("heavy") > whole / 2}`);
	field.value = "^(hea|ligh)";
	field.dispatchEvent(new Event("input"));
	seen.push(`found=${document.querySelectorAll(".found").length}`);
	seen.push(`matched=${parseFloat(document.getElementById("matched").textContent.slice(9)) > 90}`);
	seen.push(`text=${named("</svg><img src=x onerror=\"injected=1\">]]>&amp;") !== undefined}`);
	seen.push(`injected=${"injected" in window || document.images.length > 0}`);
	document.title = seen.join(" ");
}
