/*
 * Conversions take their values, widths and precisions from the probe.
 *
 * test-flags: -q
 */
BEGIN
{
	n = -42;
	s = "dowse";
	printf("[%d] [%u] [%x] [%o] [%5d] [%-5d] [%05d] [%+d]\n", n, n, n, 8, n, n, n, -n);
	printf("[%*d] [%*d] [%.*s] [%*.*s]\n", 5, 7, -5, 7, 2, s, 6, 3, s);
	printf("[%s] [%8s] [%-8s] [%c] [%C] [%S] [%%]\n", s, s, s, s[0], '\t', "a\nb");
	printf("[%d] [%x] [%p] [%'d]\n", (uint64_t)n, (char)n, (void *)0xabc, 1234567);
	exit(0);
}
