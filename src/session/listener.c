#include "session/listener.h"

#include "output/http/socket.h"

#define METRICS_PATH "/metrics"

struct listener {
	struct tracer_service service;
	struct tracer *tracer;
	struct http_server *server;
	struct metrics *metrics;
	struct endpoint *endpoint;
};

static bool is_for_endpoint(const struct listener *listener, const struct http_request *request)
{
	return listener->endpoint && !strcmp(request->path, listener->endpoint->path);
}

static void check_request(const struct listener *listener, struct http_request *request)
{
	if (is_for_endpoint(listener, request))
		listener->endpoint->check(request);
	else if (strcmp(request->path, METRICS_PATH))
		http_refuse(request, HTTP_NOT_FOUND, "this Dowse serves " METRICS_PATH "%s%s",
			    listener->endpoint ? " and " : "",
			    listener->endpoint ? listener->endpoint->path : "");
}

static void take_new_requests(const struct listener *listener)
{
	AUTO_VEC http_request_list waiting = http_server_waiting(listener->server);

	vec_for_each(request, &waiting) {
		if ((*request)->due)
			continue;
		(*request)->due = tracer_now(listener->tracer);
		check_request(listener, *request);
	}
}

static uint64_t serve(struct tracer_service *service)
{
	struct listener *listener = CONTAINER_OF(service, struct listener, service);

	http_server_run(listener->server);
	take_new_requests(listener);

	AUTO_VEC http_request_list waiting = http_server_waiting(listener->server);

	vec_for_each(request, &waiting)
		tracer_ask_totals(listener->tracer, (*request)->due);
	return http_server_timeout(listener->server);
}

void listener_answer(struct listener *listener, uint64_t time, bool is_last)
{
	AUTO_VEC http_request_list waiting = http_server_waiting(listener->server);
	AUTO_VEC http_request_list scrapes = { 0 }, others = { 0 };
	struct text page = { 0 };

	vec_for_each(request, &waiting) {
		if (is_for_endpoint(listener, *request))
			vec_push(&others, *request);
		else if ((*request)->due <= time)
			vec_push(&scrapes, *request);
	}
	if (listener->endpoint)
		listener->endpoint->serve(listener->endpoint, &others, time, is_last);
	if (scrapes.count)
		metrics_print(listener->metrics, &page);
	http_answer(&scrapes, "text/plain; version=0.0.4; charset=utf-8", &page);
}

struct error *listener_create(struct session *session, struct metrics *metrics,
			      struct endpoint *endpoint, struct listener **result)
{
	CLEANUP(text_free) struct text address = { 0 };
	struct http_server *server;
	int fd;

	TRY(listening_socket_open(session->options.listen, &fd, &address));
	TRY(http_server_create(fd, endpoint ? endpoint->void_path : NULL, &server));

	struct listener *listener = *result = xcalloc(1, sizeof(*listener));

	*listener = (struct listener){
		{ http_server_fd(server), serve }, session->tracer, server, metrics, endpoint
	};
	tracer_set_service(session->tracer, &listener->service);
	notice("serving http://%s%s", text_string(&address),
	       endpoint ? endpoint->path : METRICS_PATH);
	return NULL;
}

void listener_destroy(struct listener *listener)
{
	http_server_destroy(listener->server);
	free(listener);
}
