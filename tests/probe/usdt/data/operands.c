/* Passes the numbers 1 to 11, or their negatives, in as many kinds of operand as a compiler has. */
#include <sys/sdt.h>

struct pair {
	short first;
	signed char second;
};

int global = -2;
static volatile long table[4] = { 0, 0, 3, 7 };
struct pair pairs[2] = { { 0 }, { -4, -5 } };
#ifdef __x86_64__
static __thread int per_thread = 11;
#else
static int per_thread = 11;
#endif

__attribute__((noinline)) void fire(struct pair *pair, long *numbers, long index,
				    unsigned char byte, short half);

void fire(struct pair *pair, long *numbers, long index, unsigned char byte, short half)
{
	volatile int on_stack = 6;

	STAP_PROBE4(kinds, first, -1, global, table[2], pairs[1].first);
	STAP_PROBE3(kinds, second, pair->second, on_stack, table[index]);
	STAP_PROBE4(kinds, third, numbers[index], byte, half, per_thread);
}

int main(int count, char **words)
{
	long numbers[] = { 0, 0, 0, 8 };

	per_thread += !words;
	fire(&pairs[count], numbers, count + 2, count + 8, -9 - count);
	return 0;
}
