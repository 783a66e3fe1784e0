/* NAME_fuzz MUTANTS FILE...: runs a target on each file, and on fixed mutants of it. */
#include <stdio.h>

#include "fuzz.h"

enum {
	LARGEST_INPUT = 1 << 20,
	MOST_CHANGES = 8,
};

/* Each run gets a block of just its size, so that a sanitizer sees a read past the end. */
static void run_mutant(const struct text *seed, unsigned number)
{
	unsigned state = number;
	size_t size = number % 8 == 7 ? rand_r(&state) % (seed->length + 1) : seed->length;
	AUTO_FREE uint8_t *bytes = xcalloc(MAX(size, 1), 1);

	memcpy(bytes, seed->bytes, size);
	for (int left = number && size ? 1 + rand_r(&state) % MOST_CHANGES : 0; left; left--) {
		uint8_t byte = number % 2 ? bytes[rand_r(&state) % size] : rand_r(&state);

		bytes[rand_r(&state) % size] = byte;
	}
	LLVMFuzzerTestOneInput(bytes, size);
}

int main(int argc, char **argv)
{
	unsigned runs = 0;

	for (int i = 2; i < argc; i++) {
		CLEANUP(text_free) struct text seed = { 0 };
		struct error *error = file_read(argv[i], LARGEST_INPUT, &seed);

		if (error) {
			error_report(error);
			return 1;
		}
		fprintf(stderr, "%s\n", argv[i]);
		for (int number = 0; number <= atoi(argv[1]); number++, runs++)
			run_mutant(&seed, number);
	}
	printf("%u runs\n", runs);
	return 0;
}
