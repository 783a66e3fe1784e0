/* A second unit with the same types, but no definition of struct hidden. */
#include "shapes.h"

struct scene *current;

int area(const struct shape *shape)
{
	return current ? 0 : shape->width * shape->height;
}
