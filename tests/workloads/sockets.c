/*
 * sockets 4|6: in a network namespace of its own, and on loopback, sends 1000 bytes by TCP from
 * port 4001 to 4000, is refused from 4003 to 4002, and sends 100 bytes by UDP from 4005 to 4004.
 */
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static long check(long result)
{
	if (result < 0) {
		perror("sockets");
		exit(1);
	}
	return result;
}

/* With IPv4, an odd port is on 127.0.0.2, so that the two ends can be told apart. */
static union address loopback(int family, int port)
{
	union address address = { .v6 = { AF_INET6, htons(port), .sin6_addr = in6addr_loopback } };

	if (family == AF_INET)
		address.v4 = (struct sockaddr_in){ AF_INET,
						   htons(port),
						   { htonl(INADDR_LOOPBACK + port % 2) } };
	return address;
}

static int bound(int family, int type, int port)
{
	union address address = loopback(family, port);
	int fd = check(socket(family, type, 0));

	check(bind(fd, &address.any, sizeof(address)));
	return fd;
}

static int connect_to(int fd, int family, int port)
{
	union address address = loopback(family, port);

	return connect(fd, &address.any, sizeof(address));
}

static void isolate(void)
{
	struct ifreq device = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	check(unshare(CLONE_NEWNET));
	check(ioctl(check(socket(AF_INET, SOCK_DGRAM, 0)), SIOCSIFFLAGS, &device));
}

/* A new IPv6 address can be bound a moment before its route is there. */
static void await_route(int family)
{
	while (connect_to(check(socket(family, SOCK_DGRAM, 0)), family, 9))
		usleep(1000);
}

int main(int argc, char **argv)
{
	int family = argc > 1 && *argv[1] == '6' ? AF_INET6 : AF_INET;
	char bytes[1000] = "";

	isolate();
	await_route(family);

	int listener = bound(family, SOCK_STREAM, 4000);
	int client = bound(family, SOCK_STREAM, 4001);

	check(listen(listener, 1));
	check(connect_to(client, family, 4000));

	int server = check(accept(listener, NULL, NULL));

	check(write(client, bytes, sizeof(bytes)));
	check(recv(server, bytes, sizeof(bytes), MSG_WAITALL));
	close(client);
	check(read(server, bytes, 1));
	close(server);
	if (!connect_to(bound(family, SOCK_STREAM, 4003), family, 4002))
		return 1;

	int receiver = bound(family, SOCK_DGRAM, 4004);
	int sender = bound(family, SOCK_DGRAM, 4005);

	check(connect_to(sender, family, 4004));
	check(write(sender, bytes, 100));
	return read(receiver, bytes, sizeof(bytes)) != 100;
}
