/* Variables of every kind, which it prints for a tracer to agree with. See globals_other.c. */
#include <arpa/inet.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

struct settings {
	short depth;
	const char *label;
	struct in_addr four;
	struct in6_addr six;
	unsigned char hardware[6];
};

int limit = -7;
struct settings settings = { 3, "first", .hardware = { 2, 0, 0xab, 0, 0, 9 } };
static volatile long twin = 11;
static const int folded = -5;
__thread int own;

void other(void);

KEPT int show(int count, double ratio, const char *text, struct settings *given)
{
	static volatile unsigned char calls = 200;

	calls++;
	printf("%d %ld %d %d %s\n", limit, twin, folded, calls, given->label);
	fflush(stdout);
	getppid();
	return count + (ratio > *text) + own;
}

int main(int argc, char **argv)
{
	inet_pton(AF_INET, "192.0.2.7", &settings.four);
	inet_pton(AF_INET6, "2001:db8::5", &settings.six);
	limit *= 6;
	optind = 9;
	show(0, 0.5, "x", &settings);
	other();
	if (argc > 1 && !fork())
		execl(argv[0], argv[0], NULL);
	wait(NULL);
	return 0;
}
