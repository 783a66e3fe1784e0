#pragma once

typedef struct {
	int x, y;
} point;

enum colour {
	RED = -1,
	GREEN,
	BLUE = 7,
};

enum mask {
	MASK_ALL = 0xffffffffffffffffULL
};

struct shape {
	char kind;
	point origin;
	unsigned filled : 1;
	unsigned : 0;
	enum colour colour : 4;
	union {
		double radius;
		struct {
			short width, height;
		};
	};
	int (*const hit)(const struct shape *, point);
	char tail;
};

struct __attribute__((packed)) wire {
	char tag;
	unsigned length : 30;
	long value;
	char data[];
};

struct scene {
	const char *title;
	struct hidden *hidden;
	struct never_defined *unknown;
	enum mask mask;
	struct wire *wire;
	struct shape shapes[2] __attribute__((aligned(64)));
};

int area(const struct shape *shape);
