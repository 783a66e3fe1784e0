/* The arguments that are numbers. */
#include "syscall/form.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/stat.h>

#include "syscall/constants.h"

enum {
	FIRST_REALTIME_SIGNAL = 32 /* the C library's SIGRTMIN leaves out its own */
};

static uint64_t earlier(const struct shown_argument *argument, size_t distance)
{
	return argument->all[argument->index - distance];
}

static void print_int(struct text *out, const struct shown_argument *argument)
{
	text_printf(out, "%d", (int)argument->value);
}

static void print_long(struct text *out, const struct shown_argument *argument)
{
	text_printf(out, "%" PRId64,
		    argument->word_size == 4 ? (int32_t)argument->value : (int64_t)argument->value);
}

/* A 32-bit program passes it in two halves. */
static void print_offset(struct text *out, const struct shown_argument *argument)
{
	uint64_t high = argument->word_size == 4 ? argument->all[argument->index + 1] << 32 : 0;

	text_printf(out, "%" PRId64, (int64_t)(high | argument->value));
}

static void print_size(struct text *out, const struct shown_argument *argument)
{
	text_printf(out, "%" PRIu64, argument->value);
}

static void print_hex(struct text *out, const struct shown_argument *argument)
{
	text_printf(out, "%#" PRIx64, argument->value);
}

void print_pointer(struct text *out, const struct shown_argument *argument)
{
	if (argument->value)
		print_hex(out, argument);
	else
		text_puts(out, "NULL");
}

static void print_constant(struct text *out, const struct shown_argument *argument)
{
	constant_print(out, argument->sets, argument->value);
}

static void print_directory(struct text *out, const struct shown_argument *argument)
{
	if ((int)argument->value == AT_FDCWD)
		text_puts(out, "AT_FDCWD");
	else
		print_int(out, argument);
}

static void print_mode(struct text *out, const struct shown_argument *argument)
{
	text_printf(out, "%#03o", (uint16_t)argument->value);
}

static void print_creation_mode(struct text *out, const struct shown_argument *argument)
{
	if (earlier(argument, 1) & O_CREAT || (earlier(argument, 1) & O_TMPFILE) == O_TMPFILE)
		print_mode(out, argument);
}

void print_file_mode(struct text *out, unsigned mode)
{
	const char *type = constant_name("FILE_TYPE", mode & S_IFMT);

	text_printf(out, "%s%s%#03o", type ?: "", type ? "|" : "", type ? mode & ~S_IFMT : mode);
}

static void print_new_file_mode(struct text *out, const struct shown_argument *argument)
{
	print_file_mode(out, (uint16_t)argument->value);
}

void print_signal_name(struct text *out, int signal)
{
	if (signal >= FIRST_REALTIME_SIGNAL && signal < NSIG)
		text_printf(out, "SIGRT_%d", signal - FIRST_REALTIME_SIGNAL);
	else
		constant_print(out, "SIGNAL", signal);
}

static void print_signal(struct text *out, const struct shown_argument *argument)
{
	print_signal_name(out, (int)argument->value);
}

static void print_environment(struct text *out, UNUSED const struct shown_argument *argument)
{
	text_puts(out, "[...]");
}

static void print_fcntl_argument(struct text *out, const struct shown_argument *argument)
{
	switch ((int)earlier(argument, 1)) {
	case F_GETFD:
	case F_GETFL:
	case F_GETOWN:
	case F_GETPIPE_SZ:
	case F_GET_SEALS:
		break;
	case F_SETFD:
		constant_print(out, "|FD", argument->value);
		break;
	case F_SETFL:
		constant_print(out, "O_ACCESS|O", argument->value);
		break;
	default:
		(argument->value > INT32_MAX ? print_hex : print_int)(out, argument);
	}
}

static void print_futex_timeout(struct text *out, const struct shown_argument *argument)
{
	int operation = (int)earlier(argument, 2) & FUTEX_CMD_MASK;

	if (operation != FUTEX_WAKE && operation != FUTEX_WAKE_BITSET &&
	    operation != FUTEX_UNLOCK_PI)
		print_pointer(out, argument);
}

static void print_protocol(struct text *out, const struct shown_argument *argument)
{
	if ((int)earlier(argument, 2) == AF_INET || (int)earlier(argument, 2) == AF_INET6)
		constant_print(out, "IPPROTO", argument->value);
	else
		print_int(out, argument);
}

static void print_socket_level(struct text *out, const struct shown_argument *argument)
{
	if ((int)argument->value == SOL_SOCKET)
		text_puts(out, "SOL_SOCKET");
	else
		constant_print(out, "IPPROTO", argument->value);
}

static void print_socket_option(struct text *out, const struct shown_argument *argument)
{
	int level = (int)earlier(argument, 1);

	if (level == SOL_SOCKET || level == IPPROTO_TCP)
		constant_print(out, level == SOL_SOCKET ? "SO" : "TCP", argument->value);
	else
		print_int(out, argument);
}

static const struct argument_form number_forms[] = {
	{ "constant", print_constant },
	{ "creation_mode", print_creation_mode },
	{ "directory", print_directory },
	{ "environment", print_environment },
	{ "fcntl_argument", print_fcntl_argument },
	{ "fd", print_int },
	{ "file_mode", print_new_file_mode },
	{ "futex_timeout", print_futex_timeout },
	{ "hex", print_hex },
	{ "int", print_int },
	{ "long", print_long },
	{ "mode", print_mode },
	{ "offset", print_offset },
	{ "pointer", print_pointer },
	{ "protocol", print_protocol },
	{ "signal", print_signal },
	{ "size", print_size },
	{ "socket_level", print_socket_level },
	{ "socket_option", print_socket_option },
	{ 0 },
};

const struct argument_form *argument_form_named(const char *name)
{
	const struct argument_form *const lists[] = { number_forms, memory_forms };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct argument_form *form = lists[i]; form->name; form++) {
			if (!strcmp(form->name, name))
				return form;
		}
	}
	abort();
}
