/*
 * A module that goes wrong while it starts. With mode=0 its init fails, with mode=1 it oopses, and
 * with mode=2 it loads but its driver's probe fails. With rings=4, modes 0 and 2 succeed.
 */
#include <linux/module.h>
#include <linux/platform_device.h>

static int mode, rings = 3;
module_param(mode, int, 0);
module_param(rings, int, 0);

static int *volatile nowhere;
static struct platform_device *device;

static noinline int bad_check(int count)
{
	if (count > 64) /* too many */
		return -EINVAL;
	if (count & (count - 1)) /* no power of two */
		return -EINVAL;
	pr_info("%d rings\n", count);
	return 0;
}

static noinline int bad_poke(void)
{
	return *nowhere; /* oops */
}

static int bad_probe(struct platform_device *unused __always_unused)
{
	return bad_check(rings);
}

static struct platform_driver driver = { .probe = bad_probe, .driver.name = "bad_start" };

static int __init bad_init(void)
{
	int error;

	if (mode == 1)
		return bad_poke() + 1;
	if (mode == 0) {
		error = bad_check(rings);
		if (error)
			pr_info("cannot start\n");
		return error;
	}
	if (mode != 2) /* unknown mode */
		return -ERANGE;
	device = platform_device_register_simple("bad_start", -1, NULL, 0);
	return platform_driver_register(&driver);
}

static void __exit bad_exit(void)
{
	if (!device)
		return;
	platform_driver_unregister(&driver);
	platform_device_unregister(device);
}

module_init(bad_init);
module_exit(bad_exit);
MODULE_DESCRIPTION("Fails as it starts, for Dowse's tests");
MODULE_LICENSE("GPL");
