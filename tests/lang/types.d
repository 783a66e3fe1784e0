/*
 * Structs, unions, enums, typedefs, bit-fields, arrays and pointers.
 *
 * test-flags: -q
 * test-stderr: cut to 7 to fit 3 bits
 */
typedef struct node node_t;
enum colour { RED, GREEN = 5, BLUE, SIDES = BLUE - 3 };

struct node {
	char tag;
	node_t *next;
	enum colour colour;
	unsigned int low : 3, high : 30;
	int negative : 4;
	union {
		short halves[2];
		int whole;
	};
	int (*compare)(node_t *, node_t *);
};

node_t first, second;
long grid[2][SIDES];
string names[enum colour];

BEGIN
{
	printf("%d %d %d %d\n", sizeof(node_t), offsetof(node_t, colour), offsetof(struct node, whole),
	    sizeof(grid[0]));
	first.colour = BLUE;
	first.low = 15;
	first.high = 1 << 29;
	first.negative = 9;
	first.halves[0] = first.halves[1] = 1;
	second = first;
	first.low = 0;
	printf("%d %d %d %d %x\n", second.colour, second.low, second.high, second.negative, second.whole);

	grid[1][2] = 12;
	cell = &grid[0][0];
	printf("%d %d\n", cell[5], &grid[1][1] - cell);

	this->list = (node_t *)alloca(2 * sizeof(node_t));
	this->list->next = this->list + 1;
	this->list[1] = second;
	names[BLUE] = "blue";
	printf("%s %d\n", names[this->list->next->colour], this->list->next->next == NULL);
	exit(0);
}
