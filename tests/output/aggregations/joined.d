/*
 * printa() joins on keys, shows what is missing as 0, and obeys the aggsort options.
 *
 * test-flags: -q
 * test-filter: squeeze
 */
BEGIN
{
	@a["x", 2] = sum(1);
	@a["y", 1] = sum(2);
	@b["x", 2] = min(9);
	@b["z", 0] = min(5);
	printa("%s%d:%@d,%@d ", @a, @b);
	printf("\n");
	setopt("aggsortpos", "1");
	printa("%s:%@d,%@d ", @a, @b);
	printf("\n");
	setopt("aggsortkey");
	printa("%s ", @a, @b);
	printf("\n");
	setopt("aggsortkeypos", "1");
	printa("%s ", @a, @b);
	printf("\n");
	setopt("aggsortrev");
	printa(@a, @b);
	exit(0);
}
