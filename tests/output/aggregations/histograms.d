/*
 * The three kinds of histogram, with weights of both signs.
 *
 * test-flags: -q
 */
BEGIN
{
	@powers = quantize(3);
	@powers = quantize(8, 3);
	@linear["key"] = lquantize(-1, 0, 20, 10);
	@linear["key"] = lquantize(25, 0, 20, 10, -1);
	@logs = llquantize(5, 10, 1, 1, 2);
	@logs = llquantize(60, 10, 1, 1, 2, 4);
	exit(0);
}
