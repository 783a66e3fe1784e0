/*
 * Known work for the kernel's providers to see. Writing a word to
 * /sys/module/subject/parameters/run calls some functions, or makes the writer wait for a lock that
 * CPU 0 holds. The writer must be on another CPU. After "rwlock" or "rwsem", "-ww" has both write,
 * and
 * "-rw" has the holder read and the waiter write; by default the holder writes and the waiter
 * reads.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/workqueue.h>

enum {
	HOLD_MS = 50
};

DEFINE_MUTEX(subject_mutex);
DEFINE_SPINLOCK(subject_spinlock);
DEFINE_RWLOCK(subject_rwlock);
DECLARE_RWSEM(subject_rwsem);
long subject_total;

static bool held, wanted;
static const char *kind;

long subject_add(long a, long b, long c, long d, long e, long f, long g, long h);

noinline long subject_add(long a, long b, long c, long d, long e, long f, long g, long h)
{
	WRITE_ONCE(subject_total, a + b + c + d + e + f + g + h);
	return a + b + c + d + e + f + g + h;
}

static bool is_kind(const char *name)
{
	return !strncmp(kind, name, strlen(name));
}

static void keep(bool may_sleep)
{
	WRITE_ONCE(held, true);
	while (!READ_ONCE(wanted))
		cpu_relax();
	if (may_sleep)
		msleep(HOLD_MS);
	else
		mdelay(HOLD_MS);
}

/* Of a queued spin lock the kernel reports only a second waiter. Another call ends the pose. */
static void pose_as_waiter(void)
{
#ifndef CONFIG_PREEMPT_RT
	atomic_xor(_Q_PENDING_VAL, &subject_spinlock.rlock.raw_lock.val);
#endif
}

static void hold(struct work_struct *work __always_unused)
{
	if (sysfs_streq(kind, "mutex")) {
		mutex_lock(&subject_mutex);
		keep(true);
		mutex_unlock(&subject_mutex);
	} else if (is_kind("rwsem-rw")) {
		down_read(&subject_rwsem);
		keep(true);
		up_read(&subject_rwsem);
	} else if (is_kind("rwlock-rw")) {
		read_lock(&subject_rwlock);
		keep(false);
		read_unlock(&subject_rwlock);
	} else if (is_kind("rwsem")) {
		down_write(&subject_rwsem);
		keep(true);
		up_write(&subject_rwsem);
	} else if (is_kind("rwlock")) {
		write_lock(&subject_rwlock);
		keep(false);
		write_unlock(&subject_rwlock);
	} else {
		spin_lock(&subject_spinlock);
		pose_as_waiter();
		keep(false);
		pose_as_waiter();
		spin_unlock(&subject_spinlock);
	}
}

static DECLARE_WORK(holder, hold);

static void contend(void)
{
	held = wanted = false;
	schedule_work_on(0, &holder);
	while (!READ_ONCE(held))
		cond_resched();
	WRITE_ONCE(wanted, true);
	if (sysfs_streq(kind, "mutex")) {
		mutex_lock(&subject_mutex);
		mutex_unlock(&subject_mutex);
	} else if (is_kind("rwsem-")) {
		down_write(&subject_rwsem);
		up_write(&subject_rwsem);
	} else if (is_kind("rwlock-")) {
		write_lock(&subject_rwlock);
		write_unlock(&subject_rwlock);
	} else if (sysfs_streq(kind, "rwsem")) {
		down_read(&subject_rwsem);
		up_read(&subject_rwsem);
	} else if (sysfs_streq(kind, "rwlock")) {
		read_lock(&subject_rwlock);
		read_unlock(&subject_rwlock);
	} else {
		spin_lock(&subject_spinlock);
		spin_unlock(&subject_spinlock);
	}
	flush_work(&holder);
}

static int run(const char *word, const struct kernel_param *parameter __always_unused)
{
	kind = word;
	if (sysfs_streq(word, "add"))
		subject_add(1, 2, 3, 4, 5, 6, 7, 8);
	else
		contend();
	return 0;
}

static const struct kernel_param_ops run_operations = { .set = run };

module_param_cb(run, &run_operations, NULL, 0200);
MODULE_DESCRIPTION("Known work for Dowse's tests");
MODULE_LICENSE("Dual MIT/GPL");
