/* Its code ends at an odd address, so the zeros after it do not decode up to the page's end. */
#include <linux/module.h>

static int __used ragged_end(void)
{
	return 0;
}

asm(".pushsection .text, 1; .balign 2, 0xcc; int3; .popsection");

MODULE_DESCRIPTION("A last function of odd length");
MODULE_LICENSE("Dual MIT/GPL");
