/*
 * Inlines and translators. An argument is evaluated once, and a body sees none of its user's names.
 *
 * test-flags: -q
 */
struct span { int start, end; string label; };

inline int LIMIT = 2 * 8;
inline int NONE = 0;
inline string FORMAT = "%d %d %d\n";
inline long square[long n] = n * n;
inline int larger(int a, int b) = a > b ? a : b;
inline char low_byte[int n] = n;
int n, table[LIMIT];
inline int outer = n;
inline int hiding[int n] = n + outer;

translator struct span < int middle > {
	start = middle - 1;
	end = middle + 1;
	label = lltostr(middle);
};

translator struct span < string text > {
	end = strlen(text);
};

inline struct span *around[int n] = xlate <struct span *> (n * 10);

BEGIN
{
	n = 3;
	printf(FORMAT, square[n++], n, larger(square[2], low_byte[0x105]));
	printf(FORMAT, hiding[100], NONE ? n / NONE : -1, sizeof(table));
	printf(FORMAT, around[n]->end, (*around[1]).start, xlate <struct span> ("four").end);
	whole = xlate <struct span> (n++);
	printf("%d %d %s %d\n", whole.start, whole.end, whole.label, n);
	exit(0);
}
