/*
 * Each function that gives one number, on 2, -4, 4, 4, 5, 5, 7 and 9.
 *
 * test-flags: -q
 * test-filter: squeeze
 */
int v[8];

BEGIN
{
	v[0] = 2; v[1] = -4; v[2] = 4; v[3] = 4; v[4] = 5; v[5] = 5; v[6] = 7; v[7] = 9;
	for (i = 0; i < 8; i++) {
		@count = count();
		@sum = sum(v[i]);
		@avg = avg(v[i]);
		@min = min(v[i]);
		@max = max(v[i]);
		@stddev = stddev(v[i] * 1000000000000);
		@negative_avg = avg(-v[i] * 10);
		@negative_max = max(-10 - v[i]);
		@zero = sum(0);
	}
	exit(0);
}

BEGIN /0/ { @never = count(); }
