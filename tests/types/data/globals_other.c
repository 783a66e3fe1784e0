/* A second static variable with a name that globals.c has too. */
static volatile char twin = 22;

__attribute__((noinline)) void other(void)
{
	twin++;
}
