#include "command/profile/endpoint.h"

#include "base/duration.h"
#include "base/thread.h"
#include "elf/compress.h"

/* `go tool pprof` asks here for the names that a profile lacks, and gives up if that is refused. */
#define SYMBOL_PATH "/debug/pprof/symbol"

enum {
	DEFAULT_SECONDS = 30,
	MOST_SECONDS = 3600,
	MOST_WINDOWS = 16,
	MOST_STACKS = 1 << 17, /* in all windows together */
};

/* The samples since one reading. It is the `context` of every request that began then. */
struct profile_window {
	struct profile profile;
	uint64_t began;
};

/* 0 if the request has no valid number. */
static uint64_t seconds_of(struct http_request *request)
{
	const char *text = http_argument(request, "seconds");

	if (!text)
		return DEFAULT_SECONDS;

	uint64_t seconds = text[strspn(text, "0123456789")] ? 0 : strtoull(text, NULL, 10);

	return seconds <= MOST_SECONDS ? seconds : 0;
}

static void check(struct http_request *request)
{
	if (!seconds_of(request))
		http_refuse(request, HTTP_BAD_REQUEST,
			    "seconds must be a whole number from 1 to %d", MOST_SECONDS);
}

static void window_destroy(struct profile_window *window)
{
	profile_free(&window->profile);
	free(window);
}

static void answer(struct profile_window *window, const http_request_list *requests, uint64_t time)
{
	CLEANUP(text_free) struct text plain = { 0 };
	struct text packed = { 0 };

	window->profile.duration = time - window->began;
	profile_write_pprof(&window->profile, &plain);
	compress_gzip(plain.bytes, plain.length, &packed);
	http_answer(requests, "application/octet-stream", &packed);
}

static void refuse(const http_request_list *requests, const char *why)
{
	vec_for_each(request, requests)
		http_refuse(*request, HTTP_UNAVAILABLE, "%s", why);
}

/* One reading of the aggregations, while it is given out. */
struct reading {
	struct profile_endpoint *endpoint;
	const http_request_list *requests;
	uint64_t time;
	bool is_last;
	size_t stacks; /* that the windows before the one at hand go on holding */
};

/* Returns whether some request still waits for the window. */
static bool serve_window(struct reading *reading, struct profile_window *window)
{
	struct session *session = reading->endpoint->session;
	AUTO_VEC http_request_list due = { 0 }, later = { 0 };

	vec_for_each(request, reading->requests) {
		if ((*request)->context != window)
			continue;
		if (reading->is_last || (*request)->due <= reading->time)
			vec_push(&due, *request);
		else
			vec_push(&later, *request);
	}
	if (due.count || later.count)
		profile_sink_collect(reading->endpoint->sink, session->program,
				     session->names.symbolizer, &window->profile);
	if (due.count)
		answer(window, &due, reading->time);

	size_t stacks = reading->stacks + window->profile.parts.entries.count;

	if (stacks > MOST_STACKS)
		refuse(&later,
		       "there are too many different stacks to keep; ask for fewer seconds");
	if (stacks > MOST_STACKS || !later.count)
		return false;
	reading->stacks = stacks;
	return true;
}

static void open_window(const struct reading *reading, const http_request_list *requests)
{
	struct profile_endpoint *endpoint = reading->endpoint;
	struct profile_window *window = xcalloc(1, sizeof(*window));
	uint64_t since = tracer_now(endpoint->session->tracer) - reading->time;

	*window = (struct profile_window){
		{ .period = endpoint->period, .start = wall_time() - since }, reading->time
	};
	vec_push(&endpoint->windows, window);
	vec_for_each(request, requests) {
		(*request)->context = window;
		(*request)->due = reading->time + seconds_of(*request) * SECOND;
	}
}

static void take_new_requests(const struct reading *reading)
{
	AUTO_VEC http_request_list fresh = { 0 };

	vec_for_each(request, reading->requests) {
		if (!(*request)->context && (*request)->due <= reading->time)
			vec_push(&fresh, *request);
	}
	if (reading->endpoint->windows.count == MOST_WINDOWS)
		refuse(&fresh, "too many other profiles are being taken; try again later");
	else if (fresh.count)
		open_window(reading, &fresh);
}

/* The newest windows come first, so that a long request cannot crowd out a scraper's short ones. */
static void serve(struct endpoint *base, const http_request_list *requests, uint64_t time,
		  bool is_last)
{
	struct profile_endpoint *endpoint = CONTAINER_OF(base, struct profile_endpoint, endpoint);
	struct reading reading = { endpoint, requests, time, is_last };
	struct profile_window **windows = endpoint->windows.items;

	for (size_t i = endpoint->windows.count; i--;) {
		if (serve_window(&reading, windows[i]))
			continue;
		window_destroy(windows[i]);
		memmove(windows + i, windows + i + 1,
			(--endpoint->windows.count - i) * sizeof(*windows));
	}
	take_new_requests(&reading);
	profile_sink_restart(endpoint->sink, endpoint->session->program);
	tracer_forget_stacks(endpoint->session->tracer);
}

struct profile_endpoint profile_endpoint_create(struct session *session, struct profile_sink *sink,
						uint64_t period)
{
	return (struct profile_endpoint){
		{ "/debug/pprof/profile", SYMBOL_PATH, check, serve }, session, sink, period
	};
}

void profile_endpoint_free(struct profile_endpoint *endpoint)
{
	vec_for_each(window, &endpoint->windows)
		window_destroy(*window);
	vec_free(&endpoint->windows);
}
