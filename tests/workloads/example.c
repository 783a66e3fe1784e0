/* Stands in for the reader's own program in the examples of the docs, and has the names that they
 * use. */
#define NOINLINE __attribute__((noinline))

struct event {
	char kind;
	long time;
	unsigned urgent : 1;
};

struct shape {
	struct {
		int x, y;
	} origin;
	const char *label;
};

struct request {
	struct event event;
};

volatile int limit;

int one(void);
void draw(const struct shape *shape);
void handle(int id, const struct request *request);

NOINLINE int one(void)
{
	return limit++;
}

NOINLINE void draw(const struct shape *shape)
{
	limit += shape->origin.x;
}

NOINLINE void handle(int id, const struct request *request)
{
	limit += id + request->event.kind;
}

int main(void)
{
	draw(&(struct shape){ { 1, 2 }, "square" });
	handle(one(), &(struct request){ 0 });
	return 0;
}
