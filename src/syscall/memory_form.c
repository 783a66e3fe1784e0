/* The arguments that point at memory. Each struct here is the same in the kernel and the C library.
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <linux/netlink.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "output/escape.h"
#include "syscall/constants.h"
#include "syscall/form.h"

/* Not the C library's. */
struct kernel_sigaction {
	uint64_t handler, flags, restorer, mask;
};

struct clone_args_start {
	uint64_t flags, pidfd, child_tid, parent_tid, exit_signal;
};

enum {
	SIGNALS = 64
};

static void copy_out(void *to, size_t size, const struct copied_piece *piece, size_t offset)
{
	memset(to, 0, size);
	memcpy(to, piece->bytes + offset, MIN(size, piece->size - offset));
}

/* The first piece, or one of the array that it is, as a value of a type. */
#define ELEMENT(type, argument, index)                                       \
	({                                                                   \
		type element_;                                               \
		copy_out(&element_, sizeof(type), (argument)->pieces->items, \
			 (index) * sizeof(type));                            \
		element_;                                                    \
	})

static void put_quoted(struct text *out, const char *bytes, size_t size)
{
	text_putc(out, '"');
	escape_as_literal(out, bytes, size);
	text_putc(out, '"');
}

static void put_piece(struct text *out, const struct copied_piece *piece)
{
	put_quoted(out, piece->bytes, piece->size);
	text_puts(out, piece->whole_size > piece->size ? "..." : "");
}

static void print_bytes(struct text *out, const struct shown_argument *argument)
{
	put_piece(out, argument->pieces->items);
}

/* getcwd() counts the NUL, and readlink() writes none. */
static void print_name(struct text *out, const struct shown_argument *argument)
{
	const struct copied_piece *piece = argument->pieces->items;

	put_quoted(out, piece->bytes, strnlen(piece->bytes, piece->size));
}

/* The last piece has no bytes, and a whole size of 0 if the list ends there. A fault leaves it out.
 */
static void put_pieces(struct text *out, const struct copied_piece *pieces, size_t count)
{
	bool has_end = count && !pieces[count - 1].bytes;

	text_putc(out, '[');
	for (size_t i = 0; i < count - has_end; i++) {
		text_puts(out, i ? ", " : "");
		put_piece(out, &pieces[i]);
	}
	if (!has_end || pieces[count - 1].whole_size)
		text_puts(out, count > has_end ? ", ..." : "...");
	text_putc(out, ']');
}

static void print_list(struct text *out, const struct shown_argument *argument)
{
	put_pieces(out, argument->pieces->items, argument->pieces->count);
}

static void put_unix_path(struct text *out, const struct sockaddr_un *address, size_t size)
{
	size_t room = MIN(size - offsetof(struct sockaddr_un, sun_path), sizeof(address->sun_path));

	if (!room)
		return;
	text_puts(out, *address->sun_path ? ", sun_path=" : ", sun_path=@");
	if (*address->sun_path)
		put_quoted(out, address->sun_path, strnlen(address->sun_path, room));
	else
		put_quoted(out, address->sun_path + 1, room - 1);
}

static void print_address(struct text *out, const struct shown_argument *argument)
{
	size_t size = argument->pieces->items->size;
	sa_family_t family = ELEMENT(sa_family_t, argument, 0);
	struct sockaddr_in four = ELEMENT(struct sockaddr_in, argument, 0);
	struct sockaddr_in6 six = ELEMENT(struct sockaddr_in6, argument, 0);
	struct sockaddr_nl netlink = ELEMENT(struct sockaddr_nl, argument, 0);
	struct sockaddr_un local = ELEMENT(struct sockaddr_un, argument, 0);
	char host[INET6_ADDRSTRLEN];

	if (size < sizeof(family)) {
		text_puts(out, "{}");
		return;
	}
	text_puts(out, "{sa_family=");
	constant_print(out, "AF", family);
	if (family == AF_INET && size >= sizeof(four))
		text_printf(out, ", sin_port=%u, sin_addr=%s", ntohs(four.sin_port),
			    inet_ntop(family, &four.sin_addr, host, sizeof(host)));
	else if (family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id))
		text_printf(out, ", sin6_port=%u, sin6_addr=%s", ntohs(six.sin6_port),
			    inet_ntop(family, &six.sin6_addr, host, sizeof(host)));
	else if (family == AF_NETLINK && size >= sizeof(netlink))
		text_printf(out, ", nl_pid=%u, nl_groups=%#x", netlink.nl_pid, netlink.nl_groups);
	else if (family == AF_UNIX)
		put_unix_path(out, &local, size);
	else
		text_puts(out, ", ...");
	text_putc(out, '}');
}

static void print_message(struct text *out, const struct shown_argument *argument)
{
	const piece_vector *pieces = argument->pieces;

	text_putc(out, '{');
	if (pieces->items->size) {
		text_puts(out, "msg_name=");
		print_address(out, argument);
		text_puts(out, ", ");
	}
	text_puts(out, "msg_iov=");
	put_pieces(out, pieces->items + 1, pieces->count - 1);
	text_puts(out, ", ...}");
}

static void put_file(struct text *out, const char *prefix, unsigned mode, uint64_t size,
		     dev_t device)
{
	text_printf(out, "{%s_mode=", prefix);
	print_file_mode(out, mode);
	if (S_ISCHR(mode) || S_ISBLK(mode))
		text_printf(out, ", %s_rdev=makedev(%#x, %#x), ...}", prefix, major(device),
			    minor(device));
	else
		text_printf(out, ", %s_size=%" PRIu64 ", ...}", prefix, size);
}

static void print_stat(struct text *out, const struct shown_argument *argument)
{
	struct stat status = ELEMENT(struct stat, argument, 0);

	put_file(out, "st", status.st_mode, status.st_size, status.st_rdev);
}

static void print_statx(struct text *out, const struct shown_argument *argument)
{
	struct statx status = ELEMENT(struct statx, argument, 0);

	put_file(out, "stx", status.stx_mode, status.stx_size,
		 makedev(status.stx_rdev_major, status.stx_rdev_minor));
}

static void print_timespec(struct text *out, const struct shown_argument *argument)
{
	struct timespec time = ELEMENT(struct timespec, argument, 0);

	text_printf(out, "{tv_sec=%ld, tv_nsec=%ld}", time.tv_sec, time.tv_nsec);
}

static void put_limit(struct text *out, const char *label, uint64_t limit)
{
	text_puts(out, label);
	if (limit == RLIM64_INFINITY)
		text_puts(out, "RLIM64_INFINITY");
	else
		text_printf(out, "%" PRIu64, limit);
}

static void print_rlimit(struct text *out, const struct shown_argument *argument)
{
	put_limit(out, "{rlim_cur=", ELEMENT(uint64_t, argument, 0));
	put_limit(out, ", rlim_max=", ELEMENT(uint64_t, argument, 1));
	text_putc(out, '}');
}

/* A set with most signals is shown by those that it lacks. */
static void put_sigset(struct text *out, uint64_t set)
{
	bool is_inverted = __builtin_popcountll(set) > SIGNALS / 2;

	text_puts(out, is_inverted ? "~[" : "[");
	for (set = is_inverted ? ~set : set; set; set &= set - 1) {
		print_signal_name(out, __builtin_ctzll(set) + 1);
		text_puts(out, set & (set - 1) ? " " : "");
	}
	text_putc(out, ']');
}

static void print_sigset(struct text *out, const struct shown_argument *argument)
{
	put_sigset(out, ELEMENT(uint64_t, argument, 0));
}

static void print_sigaction(struct text *out, const struct shown_argument *argument)
{
	struct kernel_sigaction action = ELEMENT(struct kernel_sigaction, argument, 0);

	if (action.handler > (uintptr_t)SIG_IGN)
		text_printf(out, "{sa_handler=%#" PRIx64, action.handler);
	else
		text_printf(out, "{sa_handler=%s", action.handler ? "SIG_IGN" : "SIG_DFL");
	text_puts(out, ", sa_mask=");
	put_sigset(out, action.mask);
	text_puts(out, ", sa_flags=");
	constant_print(out, "|SA", action.flags);
	text_putc(out, '}');
}

static void print_clone_args(struct text *out, const struct shown_argument *argument)
{
	struct clone_args_start start = ELEMENT(struct clone_args_start, argument, 0);

	text_puts(out, "{flags=");
	constant_print(out, "|CLONE", start.flags);
	if (start.flags > UINT32_MAX)
		text_printf(out, "|%#" PRIx64, start.flags >> 32 << 32);
	text_puts(out, ", exit_signal=");
	print_signal_name(out, (int)start.exit_signal);
	text_puts(out, ", ...}");
}

static void print_int_pointer(struct text *out, const struct shown_argument *argument)
{
	text_printf(out, "[%d]", ELEMENT(int, argument, 0));
}

static void print_fd_pair(struct text *out, const struct shown_argument *argument)
{
	text_printf(out, "[%d", ELEMENT(int, argument, 0));
	text_printf(out, ", %d]", ELEMENT(int, argument, 1));
}

static void print_wait_status(struct text *out, const struct shown_argument *argument)
{
	int status = ELEMENT(int, argument, 0);

	if (WIFEXITED(status)) {
		text_printf(out, "[exited with %d", WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		text_puts(out, "[continued");
	} else {
		text_puts(out, WIFSTOPPED(status) ? "[stopped by " : "[killed by ");
		print_signal_name(out, WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status));
	}
	text_putc(out, ']');
}

static void print_utsname(struct text *out, const struct shown_argument *argument)
{
	struct utsname names = ELEMENT(struct utsname, argument, 0);

	text_puts(out, "{nodename=");
	put_quoted(out, names.nodename, strnlen(names.nodename, sizeof(names.nodename)));
	text_puts(out, ", release=");
	put_quoted(out, names.release, strnlen(names.release, sizeof(names.release)));
	text_puts(out, ", ...}");
}

typedef void element_printer(struct text *out, const struct shown_argument *argument, size_t index);

static void put_array(struct text *out, const struct shown_argument *argument, size_t size,
		      element_printer *print)
{
	const struct copied_piece *piece = argument->pieces->items;

	text_putc(out, '[');
	for (size_t i = 0; i < piece->size / size; i++) {
		text_puts(out, i ? ", " : "");
		print(out, argument, i);
	}
	text_puts(out, piece->whole_size > piece->size ? ", ...]" : "]");
}

static void put_pollfd(struct text *out, const struct shown_argument *argument, size_t index)
{
	struct pollfd wanted = ELEMENT(struct pollfd, argument, index);

	text_printf(out, "{fd=%d, events=", wanted.fd);
	constant_print(out, "|POLL", (uint16_t)wanted.events);
	text_putc(out, '}');
}

static void print_pollfds(struct text *out, const struct shown_argument *argument)
{
	put_array(out, argument, sizeof(struct pollfd), put_pollfd);
}

static void put_epoll_event(struct text *out, const struct shown_argument *argument, size_t index)
{
	struct epoll_event event = ELEMENT(struct epoll_event, argument, index);

	text_puts(out, "{events=");
	constant_print(out, "|EPOLL", event.events);
	text_printf(out, ", data=%#" PRIx64 "}", event.data.u64);
}

static void print_epoll_event(struct text *out, const struct shown_argument *argument)
{
	put_epoll_event(out, argument, 0);
}

static void print_epoll_events(struct text *out, const struct shown_argument *argument)
{
	put_array(out, argument, sizeof(struct epoll_event), put_epoll_event);
}

const struct argument_form memory_forms[] = {
	{ "address", print_address, COPY_ADDRESS },
	{ "argv", print_list, COPY_STRINGS },
	{ "buffer", print_bytes, COPY_ARRAY, 1 },
	{ "clone_args", print_clone_args, COPY_STRUCT, sizeof(struct clone_args_start) },
	{ "epoll_event", print_epoll_event, COPY_STRUCT, sizeof(struct epoll_event) },
	{ "epoll_events", print_epoll_events, COPY_ARRAY, sizeof(struct epoll_event) },
	{ "fd_pair", print_fd_pair, COPY_STRUCT, 2 * sizeof(int) },
	{ "int_pointer", print_int_pointer, COPY_STRUCT, sizeof(int) },
	{ "iovecs", print_list, COPY_IOVECS, .needs_wide_words = true },
	{ "message", print_message, COPY_MESSAGE, .needs_wide_words = true },
	{ "name", print_name, COPY_STRING },
	{ "path", print_bytes, COPY_STRING },
	{ "pollfds", print_pollfds, COPY_ARRAY, sizeof(struct pollfd) },
	{ "rlimit", print_rlimit, COPY_STRUCT, sizeof(struct rlimit64), true },
	{ "sigaction", print_sigaction, COPY_STRUCT, sizeof(struct kernel_sigaction), true },
	{ "sigset", print_sigset, COPY_STRUCT, sizeof(uint64_t) },
	{ "stat", print_stat, COPY_STRUCT, sizeof(struct stat), true },
	{ "statx", print_statx, COPY_STRUCT, offsetof(struct statx, stx_dev_major) },
	{ "timespec", print_timespec, COPY_STRUCT, sizeof(struct timespec), true },
	{ "utsname", print_utsname, COPY_STRUCT, offsetof(struct utsname, version) },
	{ "wait_status", print_wait_status, COPY_RESULT_STRUCT, sizeof(int) },
	{ 0 },
};
