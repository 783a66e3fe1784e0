/*
 * Signs, widths and the types of constants.
 *
 * test-flags: -q
 * test-stderr: cut to 1 to fit 32 bits
 */
int i;
unsigned int u;
unsigned char byte;

BEGIN
{
	i = -11;
	u = 1;
	byte = 200;
	printf("%d %d %d\n", i > 0, i > u, i > 1L);
	printf("%d %d %d %d\n", i / 4, i % 4, i >> 1, (unsigned)i >> 28);
	printf("%d %d %d %d\n", sizeof(1), sizeof(2147483648), sizeof(0x80000000), sizeof('a'));
	printf("%d %d %d\n", 1 ^^ 2, 0 ^^ i, 010 + 0x10 + '\n' + '\x01' + '\101');

	/* As an operand the sum is C's; recorded as it is, it is a char, as in DTrace. */
	printf("%d %d %d\n", (int)(byte + byte), byte + byte > 255, byte + byte);

	/* Constants that overflow an int give a long; variables wrap. */
	printf("%d %d %d %d\n", 5 * 1000000000, -3 * 1000000000, 8 << 30, 1 << 40);
	printf("%d %d %d\n", sizeof(2 * 1000000000), 1 << 31, i * 1000000000);

	/* A variable takes the type of its first value. */
	narrow = 0;
	narrow = 0x100000001;
	wide++;
	wide += 0x100000000;
	printf("%d %d\n", narrow, wide);

	/* But one that began with an int constant makes room for a wider variable. */
	total = 0;
	cut = (int)0;
	self->begun = 0;
	times["a"] = -1;
	total += wide;
	cut = wide;
	self->begun = wide;
	times["a"] = wide;
	printf("%d %d %d %d\n", total, cut, self->begun, times["a"]);
	exit(0);
}
