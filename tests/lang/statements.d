/*
 * if, else, for, while, break and continue; and conditions that read what is declared further on.
 *
 * test-flags: -q
 */
BEGIN /firings == 0/
{
	firings++;
	for (i = 0; i < 10; i++) {
		if (i % 2)
			continue;
		else if (i == 8)
			break;
		for (j = 0, total = 0; j <= i; j++)
			total += j; // a comment to the end of the line
		printf("%d:%d ", i, total);
	}
	while (i-- > 6)
		printf("<%d>", i);
	for (;;)
		if (++firings == 5) { break }
	for (k = 0; k < 2; k++) {
		if (this->last != "")
			printf(" %s", this->last);
		this->last = "again";
	}
	if (i) if (!i) printf("inner"); else printf(" dangling");
	printf(" %d", firings), printf("\n"), exit(0)
}
