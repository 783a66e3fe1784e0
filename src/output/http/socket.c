#include "output/http/socket.h"

#include <errno.h>
#include <netdb.h>
#include <sys/socket.h>

#include "base/file.h"

enum {
	BACKLOG = 256,

	/* Else the kernel would hold megabytes for each client that does not read. */
	SEND_BUFFER = 64 << 10,
	RECEIVE_BUFFER = 8 << 10,
};

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

static bool is_port(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	return digits && !text[digits] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

/* Cuts `text` in two. Elsewhere :PORT means every address, so it must not pass for a bare port. */
static struct error *split_address(char *text, const char **host, const char **port)
{
	char *colon = strrchr(text, ':');

	*host = colon ? text : "127.0.0.1";
	*port = colon ? colon + 1 : text;
	if (!is_port(*port) || strchr(text, '/'))
		return error_usage("--listen takes PORT or HOST:PORT, not '%s'", text);
	if (colon == text)
		return error_usage("--listen %s has no host: say %s for loopback, or 0.0.0.0%s or "
				   "[::]%s for every address",
				   text, *port, text, text);
	if (colon && *text == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		++*host;
	} else if (colon != strchr(text, ':')) {
		return error_usage("an IPv6 address goes in brackets, as in --listen [::1]:9464");
	} else if (colon) {
		*colon = '\0';
	}
	return NULL;
}

static bool set_option(int fd, int option, int value)
{
	return !setsockopt(fd, SOL_SOCKET, option, &value, sizeof(value));
}

static void describe(int fd, struct text *out)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	getsockname(fd, (struct sockaddr *)&address, &size);
	getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	text_printf(out, address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

struct error *listening_socket_open(const char *address, int *fd, struct text *bound)
{
	const struct addrinfo wanted = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	CLEANUP(freeaddrinfo_at) struct addrinfo *found = NULL;
	AUTO_FREE char *copy = xstrdup(address);
	const char *host, *port;

	TRY(split_address(copy, &host, &port));

	int failure = getaddrinfo(host, port, &wanted, &found);

	if (failure)
		return error_new("cannot listen on %s: %s", address, gai_strerror(failure));

	AUTO_CLOSE int made =
		socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (made < 0 || !set_option(made, SO_REUSEADDR, true) ||
	    !set_option(made, SO_SNDBUF, SEND_BUFFER) ||
	    !set_option(made, SO_RCVBUF, RECEIVE_BUFFER) ||
	    bind(made, found->ai_addr, found->ai_addrlen) || listen(made, BACKLOG))
		return error_system(errno, "cannot listen on %s", address);
	describe(made, bound);
	*fd = made;
	made = -1;
	return NULL;
}
