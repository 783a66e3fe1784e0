/* A little of everything that C's types can be. */
#include "shapes.h"

struct hidden {
	long secret;
};

int draw(struct shape *shape, unsigned short times, ...);

struct scene scene = { .title = "demo" };
static volatile int frames[2][3];
__thread int depth;

__attribute__((noinline)) int draw(struct shape *shape, unsigned short times, ...)
{
	static int calls;
	struct local {
		char only_here;
	} volatile local = { 1 };

	return frames[1][times] + shape->origin.x + local.only_here + calls++ + depth;
}

int main(void)
{
	struct hidden hidden = { 0 };

	scene.hidden = &hidden;
	return draw(scene.shapes, 1) + area(scene.shapes);
}
