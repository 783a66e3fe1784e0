/*
 * A relative path keeps the ".." that it cannot cancel.
 *
 * test-flags: -q
 */
BEGIN
{
	printf("%s %s %s\n", cleanpath("../../x/.."), cleanpath("a/.."), cleanpath("./a//b/"));
	printf("%s %s %s\n", lltostr(255, 16), lltostr(8, 8), lltostr(35, 36));
	printf("%d %d %d\n", strtoll(" 0x1f", 16), strtoll("z", 36), strtoll("12x"));
	printf("%s|%s|%s\n", substr("abcdef", 2), substr("abcdef", -3, 2), substr("abcdef", 1, -1));
	exit(0);
}
