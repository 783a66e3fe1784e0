/* What the files behind types/type.h share. */
#pragma once

#include "base/map.h"
#include "types/type.h"

struct type_store {
	struct arena arena;
	struct map derived; /* pointers, arrays and the like, so that each is made once */
	struct map from_btf;
	struct map indexes; /* of names, for each BTF object and kind */
	struct map modules; /* name to struct btf, in the order of opening */
	bool all_modules_open;
};

/* Shared by a type and its typedefs. */
struct type_body {
	struct type_store *store;
	bool complete;
	uint64_t alignment; /* 0 until it is known */
	struct member_list members;
	struct enumerator_list enumerators;
	VEC(struct type *) sharers; /* whose size is set when an incomplete type is defined */

	/* Where the lists come from. They are read on first use, or one struct would pull in all.
	 */
	const struct btf *btf;
	uint32_t id;
	enum address_space space;
	bool pending;
};

void type_body_read_btf(struct type_body *body);
void type_store_close_btf(struct type_store *store);
