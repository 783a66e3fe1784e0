/*
 * Equal strings and structs are one key, whatever lies behind or between their bytes. Unequal
 * integers are never one, whichever type came first.
 *
 * test-flags: -q
 * test-where: anywhere
 */
struct padded { char c; long l; char text[8]; string s; } a, b;

BEGIN
{
	a.s = "a long string, then cut";
	a.s[1] = '\0';
	b.s = "a";
	a.text = b.text = "x";
	by_string[a.s]++;
	by_string[b.s]++;
	by_struct[a]++;
	by_struct[b]++;
	@structs[a] = count();
	@structs[b] = count();
	printf("%d %d ", by_string["a"], by_struct[b]);
	printa("%@d\n", @structs);

	big = 0x100000001;
	by_number[1] = 1;
	by_number[big] = 2;
	@numbers[1] = sum(1);
	@numbers[big] = sum(2);
	printf("%d\n", by_number[1]);
	printa("%x %@d\n", @numbers);
	exit(0);
}
