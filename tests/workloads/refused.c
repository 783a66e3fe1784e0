/*
 * Makes one request that the kernel refuses, and prints the error's name.
 *
 *	refused CASE [PATH]
 *
 * Most cases need root, and would change the system if they succeeded: run them in a guest.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <linux/loop.h>
#include <linux/rtnetlink.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/sem.h>
#include <sys/swap.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char *path = "";
static _Alignas(4096) char buffer[3 * 4096];

static long map_read_only_file(void)
{
	return (long)mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, open("/etc/passwd", O_RDONLY), 0);
}

static long set_tiny_segment(void)
{
	return setsockopt(socket(AF_INET, SOCK_STREAM, 0), IPPROTO_TCP, TCP_MAXSEG, &(int){ 20 },
			  sizeof(int));
}

static long set_odd_block_size(void)
{
	return ioctl(open(path, O_RDWR), LOOP_SET_BLOCK_SIZE, 1000);
}

static long mount_with_bad_number(void)
{
	return mount("none", "/mnt", "tmpfs", 0, "nr_inodes=12x");
}

static long read_misaligned(void)
{
	return read(open(path, O_RDONLY | O_DIRECT), buffer, 700);
}

static long swap_without_signature(void)
{
	return swapon(path, 0);
}

static struct nlmsghdr *start_request(int type, const void *body, size_t size)
{
	struct nlmsghdr *request = (struct nlmsghdr *)buffer;

	*request = (struct nlmsghdr){ NLMSG_LENGTH(size), type,
				      NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL };
	memcpy(NLMSG_DATA(request), body, size);
	return request;
}

static void add_attribute(struct nlmsghdr *request, int type, const void *value, size_t size)
{
	struct rtattr *attribute = (struct rtattr *)(buffer + request->nlmsg_len);

	*attribute = (struct rtattr){ RTA_LENGTH(size), type };
	memcpy(RTA_DATA(attribute), value, size);
	request->nlmsg_len += RTA_SPACE(size);
}

static long send_request(struct nlmsghdr *request)
{
	int route = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);

	if (send(route, request, request->nlmsg_len, 0) < 0 ||
	    recv(route, buffer, sizeof(buffer), 0) < 0)
		return -1;
	errno = -((struct nlmsgerr *)NLMSG_DATA(request))->error;
	return errno ? -1 : 0;
}

static long add_link_with_multicast_address(void)
{
	struct nlmsghdr *request =
		start_request(RTM_NEWLINK, &(struct ifinfomsg){ 0 }, sizeof(struct ifinfomsg));
	const struct {
		struct rtattr head;
		char name[8];
	} kind = { { RTA_LENGTH(sizeof("dummy")), IFLA_INFO_KIND }, "dummy" };

	add_attribute(request, IFLA_ADDRESS, "\1\0\0\0\0\1", 6);
	add_attribute(request, IFLA_LINKINFO, &kind, sizeof(kind));
	return send_request(request);
}

static long add_route_with_far_gateway(void)
{
	struct rtmsg route = { AF_INET, .rtm_table = RT_TABLE_MAIN, .rtm_type = RTN_UNICAST };
	struct nlmsghdr *request = start_request(RTM_NEWROUTE, &route, sizeof(route));

	add_attribute(request, RTA_GATEWAY, &(in_addr_t){ inet_addr("192.0.2.1") }, 4);
	return send_request(request);
}

static long shrink_full_pipe(void)
{
	int ends[2];

	if (pipe(ends) || write(ends[1], buffer, sizeof(buffer)) < 0)
		return -1;
	return fcntl(ends[1], F_SETPIPE_SZ, 4096);
}

static long bind_to_foreign_address(void)
{
	struct sockaddr_in address = { AF_INET, 0, { inet_addr("192.0.2.1") } };

	return bind(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof(address));
}

/* The port is ours, and nothing listens on it. */
static long connect_to_closed_port(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int owner = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(owner, (struct sockaddr *)&address, size) ||
	    getsockname(owner, (struct sockaddr *)&address, &size))
		return -1;
	return connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, size);
}

static long run_real_time_without_priority(void)
{
	return sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 0 });
}

static long make_no_semaphores(void)
{
	return semget(IPC_PRIVATE, 0, IPC_CREAT | 0600);
}

static long replace_absent_attribute(void)
{
	return setxattr(path, "user.absent", "x", 1, XATTR_REPLACE);
}

static long add_empty_key(void)
{
	return syscall(SYS_add_key, "user", "empty", NULL, 0, KEY_SPEC_PROCESS_KEYRING);
}

static long set_sysctl_out_of_range(void)
{
	return write(open("/proc/sys/vm/swappiness", O_WRONLY), "999", 3);
}

static long run_text_file(void)
{
	int file = memfd_create("text", 0);

	if (write(file, "plain text\n", 11) < 0)
		return -1;
	return fexecve(file, (char *[]){ "text", NULL }, (char *[]){ NULL });
}

static long link_across_mounts(void)
{
	return link(path, "/run/link");
}

static const struct {
	const char *name;
	long (*make)(void);
} cases[] = {
	{ "mmap", map_read_only_file },
	{ "setsockopt", set_tiny_segment },
	{ "loop", set_odd_block_size },
	{ "mount", mount_with_bad_number },
	{ "netlink", add_link_with_multicast_address },
	{ "dio", read_misaligned },
	{ "swapon", swap_without_signature },
	{ "pipe", shrink_full_pipe },
	{ "bind", bind_to_foreign_address },
	{ "connect", connect_to_closed_port },
	{ "route", add_route_with_far_gateway },
	{ "sched", run_real_time_without_priority },
	{ "semget", make_no_semaphores },
	{ "xattr", replace_absent_attribute },
	{ "key", add_empty_key },
	{ "sysctl", set_sysctl_out_of_range },
	{ "exec", run_text_file },
	{ "link", link_across_mounts },
};

int main(int argc, char **argv)
{
	path = argc > 2 ? argv[2] : path;
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(argv[1], cases[i].name))
			continue;

		long result = cases[i].make();

		puts(result == -1 ? strerrorname_np(errno) : "ok");
		return result == -1;
	}
	fputs("usage: refused CASE [PATH]\n", stderr);
	return 2;
}
