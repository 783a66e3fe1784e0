/*
 * print() names members and enumerators, and leaves out what is zero.
 *
 * test-flags: -q
 */
enum colour { RED, GREEN };

struct shape {
	int unused;
	enum colour colour;
	int small : 3;
	unsigned wide : 9;
	short corners[2];
	struct { char *name; } label;
} shape;

BEGIN
{
	shape.colour = GREEN;
	shape.small = -2;
	shape.wide = 300;
	shape.corners[1] = 7;
	shape.label.name = (char *)0x10;
	print(shape);
	print(shape.colour);
	print(-1);
	print("a\tb");
	setopt("printsize", "8");
	print(shape);
	exit(0);
}
