/* Writing a word to /proc/crasher makes the writer oops in that way. */
#include <linux/module.h>
#include <linux/proc_fs.h>

static int counter;
static void (*callback)(void);

void crasher_tick(void);
void corrupt_stack(void);
void crasher_dispatch(void);

noinline void crasher_tick(void)
{
	WRITE_ONCE(counter, READ_ONCE(counter) + 1);
}

noinline void corrupt_stack(void)
{
	unsigned long *frame = __builtin_frame_address(0);

	crasher_tick();
	WRITE_ONCE(frame[1], 0);
} /* guilty: return */

noinline void crasher_dispatch(void)
{
	crasher_tick();
	READ_ONCE(callback)(); /* guilty: dispatch */
}

static ssize_t run(struct file *file __always_unused, const char __user *text, size_t size,
		   loff_t *position __always_unused)
{
	char word[16] = "";

	if (size >= sizeof(word) || copy_from_user(word, text, size))
		return -EINVAL;
	if (sysfs_streq(word, "smash"))
		corrupt_stack();
	else if (sysfs_streq(word, "null"))
		crasher_dispatch();
	crasher_tick();
	BUG_ON(sysfs_streq(word, "bug")); /* guilty: bug */
	if (sysfs_streq(word, "panic"))
		panic("asked for");
	return size;
}

/* It has no way out, since a writer that has oopsed never lets go of the file. */
static int __init start(void)
{
	static const struct proc_ops operations = { .proc_write = run };

	return proc_create("crasher", 0200, NULL, &operations) ? 0 : -ENOMEM;
}

/* Keeps run() from being the last function, which may take no probe: see ragged.c. */
static void __used __section(".text.last") after_all(void)
{
}

module_init(start);
MODULE_DESCRIPTION("Crashes for Dowse's tests");
MODULE_LICENSE("Dual MIT/GPL");
