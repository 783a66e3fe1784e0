/*
 * Each type of key has its column, and rows are sorted by value and then by key.
 *
 * test-flags: -q
 */
BEGIN
{
	@["pear", (char)1, (short)2, -3, -4L] = sum(5);
	@["apple", (char)1, (short)2, 3, 4L] = sum(5);
	@["quince", (char)0, (short)0, 0, 0L] = sum(-1);
	exit(0);
}
