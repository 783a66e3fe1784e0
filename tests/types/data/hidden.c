/* Defines what typed.c only declares. */
struct hidden {
	long secret;
};

struct hidden *make_hidden(void);

struct hidden *make_hidden(void)
{
	static struct hidden hidden = { 42 };

	return &hidden;
}
