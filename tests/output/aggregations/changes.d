/*
 * normalize(), trunc() and clear() act in the order of the script.
 *
 * test-flags: -q
 * test-filter: squeeze
 */
BEGIN
{
	for (i = 1; i <= 5; i++)
		@[i] = sum(i * 100);
	normalize(@, 100);
	trunc(@, 4);
	printa("%d=%@d ", @);
	printf("\n");
	denormalize(@);
	trunc(@, -2);
	printa("%d=%@d ", @);
	printf("\n");
	clear(@);
}

BEGIN { @[3] = sum(7); printa("%d=%@d ", @); printf("\n"); trunc(@); }
BEGIN { @[9] = sum(1); printa("%d=%@d ", @); exit(0); }
