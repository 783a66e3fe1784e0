/*
 * A flame graph is one SVG picture, complete without its script, and the page is the same picture
 * inside HTML. Each box is a nested <svg> placed in percent, so it clips its own label at any
 * width. Names appear only as escaped text, never in the script or in an attribute.
 *
 * In the graph of a comparison, a box's width is the mean of its two shares, so that what vanished
 * is as plain to see as what is new. Its colour tells the change.
 */
#include <inttypes.h>
#include <math.h>

#include "output/profile/comparison.h"

enum {
	ROW_HEIGHT = 18,
	TOP_MARGIN = 76, /* the heading's */
	BOTTOM_MARGIN = 10,
	NARROWEST = 20000, /* a box under this part of the whole is left out */
};

/* The build embeds flame_graph.js. */
extern const char flame_graph_script[];

struct box {
	const struct profile_frame *frame; /* NULL for the whole */
	size_t depth;
	uint64_t start, weight;
	uint64_t compared[SIDE_COUNT];
};

struct flame_graph {
	const struct profile *profile;
	VEC(struct box) boxes; /* each before the ones above it */
	size_t depth;
};

static const char style[] =
	"#graph { display: block; font: 12px system-ui, sans-serif; background: #fffdf8 }\n"
	"#graph text { fill: #1c1917; white-space: pre }\n"
	"#heading { font-size: 16px; font-weight: 600 }\n"
	"#graph .aside { fill: #57534e }\n"
	".box { cursor: pointer }\n"
	".box rect { stroke: #fffdf8; stroke-width: .5 }\n"
	".box text { pointer-events: none }\n"
	".box:hover rect { stroke: #1c1917; stroke-width: 2 }\n"
	".box.found rect { fill: #e879f9 }\n"
	".box.below { opacity: .55 }\n"
	"#search { box-sizing: border-box; width: 100%; font: inherit; padding: 3px 6px }\n";

static void put_escaped(struct text *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text)) {
			text_printf(out, "&#%d;", *text);
		} else if (!strncmp(text, "\uffff", 3) || !strncmp(text, "\ufffe", 3)) {
			text_puts(out, "\ufffd"); /* XML forbids those two */
			text += 2;
		} else {
			text_putc(out, *text);
		}
	}
}

static void add_weights(struct box *box, const struct profile_sample *sample)
{
	box->weight += sample->weight;
	for (enum profile_side side = 0; side < SIDE_COUNT; side++)
		box->compared[side] += sample->compared[side];
}

/* The samples are sorted, and all have the same frames below `depth`. */
static void add_boxes(struct flame_graph *graph, const struct profile_sample *const *samples,
		      size_t count, size_t depth, uint64_t start)
{
	for (size_t first = 0, end; first < count; first = end) {
		const struct profile_frame *frame =
			samples[first]->count > depth ? samples[first]->frames[depth] : NULL;
		struct box box = { frame, depth + 1, start };

		add_weights(&box, samples[first]);
		for (end = first + 1; frame && end < count &&
				      !profile_compare_frames(frame, samples[end]->frames[depth]);
		     end++)
			add_weights(&box, samples[end]);
		if (frame && box.weight >= graph->profile->total / NARROWEST) {
			vec_push(&graph->boxes, box);
			graph->depth = MAX(graph->depth, depth + 1);
			add_boxes(graph, samples + first, end - first, depth + 1, start);
		}
		start += box.weight;
	}
}

/* The hue tells the kind of code, and a name keeps its shade from one graph to the next. */
static void put_colour(struct text *out, const struct profile_frame *frame)
{
	static const struct {
		unsigned hue, spread, saturation;
	} palette[] = {
		[PROFILE_PROCESS] = { 30, 1, 8 }, [PROFILE_USER] = { 10, 38, 92 },
		[PROFILE_JIT] = { 95, 45, 55 },   [PROFILE_KERNEL] = { 195, 25, 70 },
		[PROFILE_NOTE] = { 0, 1, 0 },     [PROFILE_SCRIPT] = { 265, 35, 75 },
		[PROFILE_KEY] = { 30, 1, 8 },
	};
	enum profile_frame_kind kind = frame ? frame->kind : PROFILE_PROCESS;
	uint64_t hash = frame ? hash_bytes(frame->function, strlen(frame->function)) : 0;
	bool is_stripped = frame && !profile_frame_has_name(frame);

	text_printf(out, "hsl(%u,%u%%,%u%%)",
		    palette[kind].hue + (unsigned)(hash % palette[kind].spread),
		    palette[kind].saturation / (is_stripped ? 2 : 1),
		    68 + (unsigned)(hash >> 32) % 10);
}

/* From full blue for what vanished, through grey, to full red for what is new. */
static void put_change_colour(struct text *out, const struct comparison *comparison,
			      const uint64_t *weights)
{
	double change = comparison_change(comparison, weights);
	double larger = MAX(comparison_share(comparison, SIDE_BEFORE, weights[SIDE_BEFORE]),
			    comparison_share(comparison, SIDE_AFTER, weights[SIDE_AFTER]));
	double strength = fabs(change) / larger;

	text_printf(out, "hsl(%d,%.0f%%,%.0f%%)", change > 0 ? 4 : 215, 90 * sqrt(strength),
		    90 - 26 * strength);
}

static void put_change(struct text *out, const struct comparison *comparison,
		       const uint64_t *weights)
{
	text_printf(out, "%+.2f", comparison_change(comparison, weights));
	for (enum profile_side side = 0; side < SIDE_COUNT; side++) {
		text_puts(out, side == SIDE_BEFORE ? "; before: " : "; after: ");
		profile_put_weight(&comparison->sides[side], weights[side], out);
		text_printf(out, ", %.2f%%", comparison_share(comparison, side, weights[side]));
	}
}

/* A saved profile chooses the name of its unit. */
static void put_amount(struct text *out, const struct profile *profile, const struct box *box)
{
	CLEANUP(text_free) struct text amount = { 0 };

	if (profile->comparison) {
		put_change(&amount, profile->comparison, box->compared);
	} else {
		profile_put_weight(profile, box->weight, &amount);
		text_printf(&amount, ", %.2f%%",
			    100 * ((double)box->weight / MAX(profile->total, 1)));
	}
	put_escaped(out, text_string(&amount));
}

static void put_box(const struct flame_graph *graph, const struct box *box, struct text *out)
{
	double whole = MAX(graph->profile->total, 1);
	const char *name = box->frame ? box->frame->function : "all";

	text_printf(out,
		    "<svg class=\"box\" x=\"%.4f%%\" width=\"%.4f%%\" y=\"%zu\" height=\"%d\" "
		    "data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64 "\" data-depth=\"%zu\"",
		    100 * (box->start / whole), 100 * (box->weight / whole),
		    (graph->depth - box->depth) * ROW_HEIGHT, ROW_HEIGHT, box->start, box->weight,
		    box->depth);
	if (graph->profile->comparison)
		text_printf(out, " data-before=\"%f\" data-after=\"%f\"",
			    comparison_share(graph->profile->comparison, SIDE_BEFORE,
					     box->compared[SIDE_BEFORE]),
			    comparison_share(graph->profile->comparison, SIDE_AFTER,
					     box->compared[SIDE_AFTER]));
	text_puts(out, "><title>");
	if (box->frame && *box->frame->module && profile_frame_has_name(box->frame)) {
		put_escaped(out, box->frame->module);
		text_putc(out, '`');
	}
	put_escaped(out, name);
	text_puts(out, " (");
	put_amount(out, graph->profile, box);
	text_puts(out, ")</title><rect width=\"100%\" height=\"100%\" rx=\"2\" fill=\"");
	if (graph->profile->comparison)
		put_change_colour(out, graph->profile->comparison, box->compared);
	else
		put_colour(out, box->frame);
	text_printf(out, "\"/><text x=\"4\" y=\"13\"%s>",
		    box->weight / whole < 0.015 ? " visibility=\"hidden\"" : "");
	put_escaped(out, name);
	text_puts(out, "</text></svg>\n");
}

static void put_legend(const struct profile *profile, struct text *out)
{
	CLEANUP(text_free) struct text legend = { 0 };

	if (profile->comparison) {
		profile_put_total(&profile->comparison->sides[SIDE_BEFORE], &legend);
		text_puts(&legend, ", then ");
		profile_put_total(&profile->comparison->sides[SIDE_AFTER], &legend);
		text_puts(&legend, ". Red has a larger share now, and blue a smaller one.");
	} else {
		profile_put_total(profile, &legend);
		text_puts(&legend, ". Kernel code is blue.");
	}
	put_escaped(out, text_string(&legend));
}

static void put_heading(const struct profile *profile, struct text *out)
{
	text_printf(out, "<g id=\"top\"><rect width=\"100%%\" height=\"%d\" fill=\"#fffdf8\"/>\n",
		    TOP_MARGIN);
	text_puts(out, "<text id=\"heading\" x=\"1%\" y=\"24\">");
	put_escaped(out, profile->title);
	text_puts(out, "</text>\n<text class=\"aside\" x=\"1%\" y=\"44\">");
	put_legend(profile, out);
	text_puts(out, " Click to zoom; Esc to go back.</text>\n");
	text_puts(out, "<foreignObject x=\"79%\" y=\"8\" width=\"20%\" height=\"28\">"
		       "<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" "
		       "placeholder=\"Search (regex)\" aria-label=\"Search\"/></foreignObject>\n"
		       "<text id=\"matched\" class=\"aside\" x=\"99%\" y=\"50\" "
		       "text-anchor=\"end\"></text>\n"
		       "<text id=\"detail\" x=\"1%\" y=\"66\"></text></g>\n");
}

void profile_write_svg(const struct profile *profile, struct text *out)
{
	AUTO_FREE const struct profile_sample **samples = profile_sorted(profile);
	struct flame_graph graph = { profile };

	vec_push(&graph.boxes, { 0 });
	for (const struct profile_sample **sample = samples; *sample; sample++)
		add_weights(graph.boxes.items, *sample);
	add_boxes(&graph, samples, profile->samples.entries.count, 0, 0);

	size_t height = TOP_MARGIN + (graph.depth + 1) * ROW_HEIGHT + BOTTOM_MARGIN;

	text_printf(
		out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"graph\" width=\"1200\" "
		"height=\"%zu\">\n"
		"<style>\n%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fffdf8\"/>\n",
		height, style);
	text_printf(out, "<svg id=\"boxes\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n", TOP_MARGIN);
	vec_for_each(box, &graph.boxes)
		put_box(&graph, box, out);
	text_puts(out, "</svg>\n");
	put_heading(profile, out);
	text_printf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_graph_script);
	vec_free(&graph.boxes);
}

void profile_write_html(const struct profile *profile, struct text *out)
{
	text_puts(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		       "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>");
	put_escaped(out, profile->title);
	text_puts(out, "</title>\n<body style=\"margin: 0; background: #fffdf8\">\n"
		       "<main id=\"view\" style=\"height: 100vh; overflow-y: scroll\">\n");
	profile_write_svg(profile, out);
	text_puts(out, "</main>\n</body>\n</html>\n");
}
