/* Functions to trace with typed arguments. The kernel has a struct file and a PIDTYPE_SID too. */
#include "shapes.h"

#define TRACED __attribute__((noinline))

struct file {
	int line;
	const char *name;
};

struct pair {
	long first, second;
};

struct large {
	long words[4];
};

struct mixed {
	double real;
	long whole;
};

enum {
	PIDTYPE_SID = 41
} unnamed;

struct hidden *make_hidden(void);
static volatile long sink;

TRACED int draw(point *where, signed char layer)
{
	return sink = -where->x - layer;
}

TRACED void open_file(struct file *file, struct hidden *hidden, struct shape *shape)
{
	sink = file->line + !hidden + !shape;
}

TRACED void after_float(double scale, int count)
{
	sink = scale * count;
}

TRACED void after_pair(struct pair pair, int count)
{
	sink = pair.first + pair.second + count;
}

TRACED struct large after_large(struct large large, int count)
{
	sink = count;
	return large;
}

TRACED void after_mixed(struct mixed mixed, int count)
{
	sink = mixed.whole + count;
}

TRACED void after_many(int a, int b, int c, int d, int e, int f, int g, int count)
{
	sink = a + b + c + d + e + f + g + count;
}

int main(void)
{
	sink = draw(&(point){ 3, -4 }, -2);
	open_file(&(struct file){ 12, "notes" }, make_hidden(),
		  &(struct shape){ .colour = BLUE, .width = 640 });
	after_float(1.5, 1);
	after_pair((struct pair){ 8, 9 }, 2);
	sink = after_large((struct large){ { 8, 9 } }, 3).words[1];
	after_mixed((struct mixed){ 8, 9 }, 4);
	after_many(9, 9, 9, 9, 9, 9, 9, 5);
	return 0;
}
