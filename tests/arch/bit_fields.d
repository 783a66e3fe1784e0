/*
 * An IP header reads alike on every processor only if bit-fields follow its byte order. A script's
 * own are laid out as the compiler would: the first at the lowest address, from the end of the byte
 * that comes first there.
 *
 * test-flags: -q
 */
struct bits {
	unsigned first:4;
	int second:7;
	unsigned third:21;
};

union overlay {
	struct bits bits;
	uint32_t word;
};

union overlay both;

BEGIN
{
	this->bytes = (uint8_t *)alloca(sizeof (struct iphdr));
	this->bytes[0] = 0x45;
	printf("version %d, %d words\n", ((struct iphdr *)this->bytes)->version,
	    ((struct iphdr *)this->bytes)->ihl);

	both.bits.first = 9;
	both.bits.second = -3;
	both.bits.third = 0x12345;
	printf("%d %d %x\n", both.bits.first, both.bits.second, both.bits.third);
	printf("%d\n", both.word == (htons(1) == 1 ? 9U << 28 | 125 << 21 | 0x12345 :
	    9 | 125 << 4 | 0x12345 << 11));
	exit(0);
}
