/*
 * An HTTP server for GET requests that are answered later, on libmicrohttpd. It has no thread and
 * never blocks: its owner calls http_server_run(), and then looks at the requests that wait.
 *
 * Clients are strangers. Each connection carries one request, and has a deadline to send it and one
 * to read the answer. When connections or memory run short, the oldest goes, so that slow clients
 * cannot keep a scraper out.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

enum http_status {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_NOT_FOUND = 404,
	HTTP_BAD_METHOD = 405,
	HTTP_UNAVAILABLE = 503,
};

/* It may be gone after any http_server_run(). All but the path is the owner's, and starts as 0. */
struct http_request {
	const char *path;
	uint64_t due;
	void *context;
};

typedef VEC(struct http_request *) http_request_list;

struct http_server;

/*
 * Takes over `fd`, a listening socket. Any request for `void_path`, even a POST, is read, ignored
 * and answered with nothing. That may be NULL.
 */
MUST_USE struct error *http_server_create(int fd, const char *void_path,
					  struct http_server **server);

/* Gives the answers that are under way a moment to go out. */
void http_server_destroy(struct http_server *server);

/* Becomes readable when there is work. */
int http_server_fd(const struct http_server *server);

void http_server_run(struct http_server *server);

/* How soon there is work in any case, in nanoseconds. */
uint64_t http_server_timeout(const struct http_server *server);

/* The requests that have no answer yet, for the caller to free. Abandoned ones are left out. */
http_request_list http_server_waiting(const struct http_server *server);

/* A value from the query string, or NULL. */
const char *http_argument(struct http_request *request, const char *name);

/* Gives one answer to all of the requests, and takes over `body`. */
void http_answer(const http_request_list *requests, const char *content_type, struct text *body);

PRINTF_LIKE(3, 4)
void http_refuse(struct http_request *request, enum http_status status, const char *format, ...);
