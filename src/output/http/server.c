#include "output/http/server.h"

#include <dlfcn.h>
#include <microhttpd.h>
#include <poll.h>

#include "base/duration.h"
#include "base/file.h"
#include "base/thread.h"

#define LIBRARY_NAME "libmicrohttpd.so.12"
#define CALL(server, name) ((__typeof__(name) *)dlsym((server)->library, #name))

enum {
	SECONDS_TO_ASK = 10,
	SECONDS_TO_READ = 30,

	MOST_WAITING = 128,
	MOST_CONNECTIONS = 192,
	SPARE_CONNECTIONS = 64,       /* for those that arrive before older ones have closed */
	CONNECTION_MEMORY = 16 << 10, /* which limits a request's size too */
	MOST_HELD = 32 << 20,         /* in all the answers under way, unless there is only one */
};

enum connection_state {
	ASKING,
	WAITING,
	READING,
	CLOSING,
};

struct answer {
	enum http_status status;
	const char *content_type;
	struct text body;
	size_t readers;
};

struct connection {
	struct http_request request;
	struct http_server *server;
	struct MHD_Connection *handle;
	int fd;
	enum connection_state state;
	uint64_t since; /* in that state */
	struct answer *answer;
};

struct http_server {
	void *library;
	struct MHD_Daemon *daemon;
	const char *void_path;
	VEC(struct connection *) connections;
	size_t held;
	bool has_resumed; /* the library takes a connection up again only when it runs */
};

static struct connection *connection_of(struct http_request *request)
{
	return CONTAINER_OF(request, struct connection, request);
}

static void set_state(struct connection *connection, enum connection_state state)
{
	if (connection->state == WAITING) {
		CALL(connection->server, MHD_resume_connection)(connection->handle);
		connection->server->has_resumed = true;
	} else if (state == WAITING) {
		CALL(connection->server, MHD_suspend_connection)(connection->handle);
	}
	connection->state = state;
	connection->since = monotonic_time();
}

/* The library then finds the socket closed, and lets the connection go. */
static void hang_up(struct connection *connection)
{
	shutdown(connection->fd, SHUT_RDWR);
	set_state(connection, CLOSING);
}

static void set_answer(struct connection *connection, struct answer *answer)
{
	if (!answer->readers++)
		connection->server->held += answer->body.length;
	connection->answer = answer;
	set_state(connection, READING);
}

static struct answer *answer_create(enum http_status status, const char *content_type,
				    struct text *body)
{
	struct answer *answer = xcalloc(1, sizeof(*answer));

	*answer = (struct answer){ status, content_type, *body };
	*body = (struct text){ 0 };
	return answer;
}

void http_answer(const http_request_list *requests, const char *content_type, struct text *body)
{
	struct answer *answer = NULL;

	vec_for_each(request, requests) {
		answer = answer ?: answer_create(HTTP_OK, content_type, body);
		set_answer(connection_of(*request), answer);
	}
	text_free(body);
}

void http_refuse(struct http_request *request, enum http_status status, const char *format, ...)
{
	struct text body = { 0 };
	va_list args;

	va_start(args, format);
	text_vprintf(&body, format, args);
	va_end(args);
	text_putc(&body, '\n');
	set_answer(connection_of(request),
		   answer_create(status, "text/plain; charset=utf-8", &body));
}

const char *http_argument(struct http_request *request, const char *name)
{
	struct connection *connection = connection_of(request);

	return CALL(connection->server, MHD_lookup_connection_value)(connection->handle,
								     MHD_GET_ARGUMENT_KIND, name);
}

static size_t count_in_state(const struct http_server *server, enum connection_state state)
{
	size_t count = 0;

	vec_for_each(connection, &server->connections)
		count += (*connection)->state == state;
	return count;
}

/* `go tool pprof` shows the text of a refusal only if it has the header X-Go-Pprof. */
static enum MHD_Result send_answer(const struct connection *connection)
{
	const struct http_server *server = connection->server;
	const struct answer *answer = connection->answer;
	const char *const headers[][2] = { { "Content-Type", answer->content_type },
					   { "X-Content-Type-Options", "nosniff" },
					   { "X-Go-Pprof", "1" },
					   { "Allow", "GET, HEAD" },
					   { "Connection", "close" } };
	struct MHD_Response *response = CALL(server, MHD_create_response_from_buffer)(
		answer->body.length, answer->body.bytes, MHD_RESPMEM_PERSISTENT);

	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		CALL(server, MHD_add_response_header)(response, headers[i][0], headers[i][1]);

	enum MHD_Result result =
		CALL(server, MHD_queue_response)(connection->handle, answer->status, response);

	CALL(server, MHD_destroy_response)(response);
	return result;
}

/* A client may miss an answer that comes while it is sending, so the body is read first. */
static enum MHD_Result ignore_request(struct connection *connection, size_t *upload_size,
				      void **has_begun)
{
	if (*upload_size || !*has_begun) {
		*upload_size = 0;
		*has_begun = connection;
		return MHD_YES;
	}
	set_answer(connection, answer_create(HTTP_OK, "text/plain", &(struct text){ 0 }));
	return send_answer(connection);
}

/* Called when the headers have come, for each piece of a body, and again after a wait. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *handle, const char *path,
				  const char *method, UNUSED const char *version,
				  UNUSED const char *upload, size_t *upload_size,
				  void **request_context)
{
	struct http_server *server = context;
	struct connection *connection =
		CALL(server, MHD_get_connection_info)(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;

	if (connection->state == ASKING && server->void_path && !strcmp(path, server->void_path))
		return ignore_request(connection, upload_size, request_context);
	if (connection->state == CLOSING || *upload_size)
		return MHD_NO;
	if (connection->state == READING)
		return send_answer(connection);
	connection->request.path = path;
	if (strcmp(method, "GET") && strcmp(method, "HEAD"))
		http_refuse(&connection->request, HTTP_BAD_METHOD, "only GET is served");
	else if (count_in_state(server, WAITING) >= MOST_WAITING)
		http_refuse(&connection->request, HTTP_UNAVAILABLE, "%d other requests are waiting",
			    MOST_WAITING);
	else
		set_state(connection, WAITING);
	return connection->answer ? send_answer(connection) : MHD_YES;
}

static struct connection *connection_create(struct http_server *server,
					    struct MHD_Connection *handle)
{
	struct connection *connection = xcalloc(1, sizeof(*connection));
	int fd = CALL(server, MHD_get_connection_info)(handle, MHD_CONNECTION_INFO_CONNECTION_FD)
			 ->connect_fd;

	*connection = (struct connection){ { 0 }, server, handle, fd, ASKING, monotonic_time() };
	vec_push(&server->connections, connection);
	return connection;
}

static void connection_destroy(struct connection *connection)
{
	struct http_server *server = connection->server;
	struct answer *answer = connection->answer;
	size_t kept = 0;

	vec_for_each(other, &server->connections) {
		if (*other != connection)
			server->connections.items[kept++] = *other;
	}
	server->connections.count = kept;
	if (answer && !--answer->readers) {
		server->held -= answer->body.length;
		text_free(&answer->body);
		free(answer);
	}
	free(connection);
}

static void on_connection(void *server, struct MHD_Connection *handle, void **connection,
			  enum MHD_ConnectionNotificationCode event)
{
	if (event == MHD_CONNECTION_NOTIFY_STARTED)
		*connection = connection_create(server, handle);
	else
		connection_destroy(*connection);
}

struct error *http_server_create(int fd, const char *void_path, struct http_server **result)
{
	AUTO_FREE struct http_server *server = xcalloc(1, sizeof(*server));

	server->void_path = void_path;
	server->library = dlopen(LIBRARY_NAME, RTLD_LAZY);
	if (!server->library) {
		close(fd);
		return error_new("--listen needs the library libmicrohttpd: %s", dlerror());
	}
	/* clang-format off */
	server->daemon = CALL(server, MHD_start_daemon)(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
		MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
		MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS + SPARE_CONNECTIONS,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
		MHD_OPTION_END);
	/* clang-format on */
	if (!server->daemon)
		return error_new("libmicrohttpd could not start a server");
	*result = TAKE(server);
	return NULL;
}

int http_server_fd(const struct http_server *server)
{
	return CALL(server, MHD_get_daemon_info)(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)
		->epoll_fd;
}

/* The library does not notice that the client of a waiting request has left. */
static bool is_overdue(const struct connection *connection, uint64_t now)
{
	uint64_t seconds = (now - connection->since) / SECOND;

	if (connection->state == WAITING)
		return poll(&(struct pollfd){ connection->fd, POLLRDHUP }, 1, 0) > 0;
	return (connection->state == ASKING && seconds >= SECONDS_TO_ASK) ||
	       (connection->state == READING && seconds >= SECONDS_TO_READ);
}

static struct connection *longest_in_state(const struct http_server *server,
					   enum connection_state state)
{
	struct connection *longest = NULL;

	vec_for_each(each, &server->connections) {
		if ((*each)->state == state && (!longest || (*each)->since < longest->since))
			longest = *each;
	}
	return longest;
}

/* Ends the readers of the oldest answer. Its memory comes back when the library next runs. */
static void shed_answer(struct http_server *server)
{
	const struct connection *oldest = longest_in_state(server, READING);

	if (!oldest || oldest->answer->body.length == server->held)
		return;
	vec_for_each(connection, &server->connections) {
		if ((*connection)->answer == oldest->answer)
			hang_up(*connection);
	}
}

static void shed_load(struct http_server *server)
{
	uint64_t now = monotonic_time();

	vec_for_each(connection, &server->connections) {
		if (is_overdue(*connection, now))
			hang_up(*connection);
	}
	while (server->connections.count - count_in_state(server, CLOSING) > MOST_CONNECTIONS) {
		struct connection *asking = longest_in_state(server, ASKING);
		struct connection *reading = longest_in_state(server, READING);

		hang_up(!reading || (asking && asking->since < reading->since) ? asking : reading);
	}
	if (server->held > MOST_HELD)
		shed_answer(server);
}

void http_server_run(struct http_server *server)
{
	server->has_resumed = false;
	CALL(server, MHD_run)(server->daemon);
	shed_load(server);
}

uint64_t http_server_timeout(const struct http_server *server)
{
	MHD_UNSIGNED_LONG_LONG milliseconds;

	if (server->has_resumed)
		return 0;
	if (CALL(server, MHD_get_timeout)(server->daemon, &milliseconds) == MHD_YES)
		return milliseconds * MILLISECOND;
	return server->connections.count ? SECOND : UINT64_MAX;
}

http_request_list http_server_waiting(const struct http_server *server)
{
	http_request_list requests = { 0 };

	vec_for_each(connection, &server->connections) {
		if ((*connection)->state == WAITING)
			vec_push(&requests, &(*connection)->request);
	}
	return requests;
}

/* The library must not be stopped while a connection waits. */
void http_server_destroy(struct http_server *server)
{
	uint64_t deadline = monotonic_time() + SECOND;

	do {
		http_server_run(server);
		vec_for_each(connection, &server->connections) {
			if ((*connection)->state == WAITING)
				http_refuse(&(*connection)->request, HTTP_UNAVAILABLE,
					    "tracing has ended");
		}
	} while (count_in_state(server, READING) && monotonic_time() < deadline &&
		 poll(&(struct pollfd){ http_server_fd(server), POLLIN }, 1, 1) >= 0);
	CALL(server, MHD_stop_daemon)(server->daemon);
	vec_free(&server->connections);
	free(server);
}
