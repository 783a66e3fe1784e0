/*
 * The lockstat provider. A contention probe fires when a wait for a lock ends, with its length in
 * nanoseconds. Waits nest, and an interrupt can wait too, so they are kept by thread and lock.
 *
 * There is no spin-acquire or spin-release. A clause takes spin locks to store its variables, so two
 * CPUs that ran one inside another would deadlock.
 */

inline int RW_WRITER = 0;
inline int RW_READER = 1;

/* The kernel's LCB_F_ flags. */
inline int __LOCKSTAT_SPIN = 1;
inline int __LOCKSTAT_READ = 2;
inline int __LOCKSTAT_WRITE = 4;
inline int __LOCKSTAT_RT = 8;
inline int __LOCKSTAT_MUTEX = 32;

struct __lockstat_wait {
	uint64_t since; /* the start of this spell of spinning or sleeping */
	uint64_t spun;
	uint64_t slept;
	uint32_t flags;
};

struct __lockstat_wait __lockstat_waits[uintptr_t, uintptr_t];
this struct __lockstat_wait __lockstat_now;
this uint32_t __lockstat_flags;
this int __lockstat_kind;
this int __lockstat_taken;
self struct mutex *__lockstat_wanted;

/*
 * On PREEMPT_RT the kernel reports a wait for any sleeping lock as one for an rt_mutex. A mutex or a
 * spinlock_t starts with its rt_mutex. That of a reader-writer lock lies further in: a reader reports a
 * wait for the lock around the one for it, and a writer reports only its wait for readers, afterwards.
 */
struct __lockstat_rt_wait {
	uint64_t since;
	uint64_t switches;
	uint32_t flags;
	uint32_t is_rtlock; /* a spinlock_t or a rwlock_t, which sleep in a state of their own */
};

inline int __LOCKSTAT_RTLOCK_WAIT = 0x1000; /* TASK_RTLOCK_WAIT */
inline uintptr_t __lockstat_rw_around[uintptr_t rt_mutex] = rt_mutex - offsetof(struct rwbase_rt, rtmutex);

self struct __lockstat_rt_wait __lockstat_rt_waits[uintptr_t];
self uintptr_t __lockstat_writing[int]; /* a stack of the locks that the thread is asking to write */
self int __lockstat_depth;
this struct __lockstat_rt_wait __lockstat_rt;
this uintptr_t __lockstat_rw;
this uint64_t __lockstat_time;

provider lockstat {
	probe adaptive-spin(struct mutex *lock, uint64_t time);
	probe adaptive-block(struct mutex *lock, uint64_t time);
	probe adaptive-acquire-error(struct mutex *lock, int error);
	probe spin-spin(spinlock_t *lock, uint64_t time);
	probe rw-spin(rwlock_t *lock, uint64_t time, int kind);
	probe rw-block(struct rw_semaphore *lock, uint64_t time, int kind);
	probe adaptive-acquire, adaptive-release(struct mutex *lock);
	probe rw-acquire, rw-release(rwlock_t *lock, int kind);

	for adaptive-spin, adaptive-block, adaptive-acquire-error, spin-spin, rw-spin, rw-block {
		/* A mutex's waiter begins anew each time that it turns from spinning to sleeping. */
		rawtp:lock::contention_begin, rawtp:lock::contention_end
		{
			this->__lockstat_now = __lockstat_waits[(uintptr_t)curthread, arg0];
			if (this->__lockstat_now.flags & __LOCKSTAT_SPIN)
				this->__lockstat_now.spun += timestamp - this->__lockstat_now.since;
			else if (this->__lockstat_now.flags)
				this->__lockstat_now.slept += timestamp - this->__lockstat_now.since;
		}

		rawtp:lock::contention_begin
		{
			this->__lockstat_now.since = timestamp;
			this->__lockstat_now.flags = arg1;
			__lockstat_waits[(uintptr_t)curthread, arg0] = this->__lockstat_now;
		}

		rawtp:lock::contention_end
		/this->__lockstat_now.since/
		{
			__lockstat_waits[(uintptr_t)curthread, arg0] = 0;
			this->__lockstat_flags = this->__lockstat_now.flags;
			this->__lockstat_kind = this->__lockstat_flags & __LOCKSTAT_READ ? RW_READER : RW_WRITER;

			if (this->__lockstat_flags & __LOCKSTAT_MUTEX) {
				if (this->__lockstat_now.spun)
					fire adaptive-spin(args[0], this->__lockstat_now.spun);
				if (this->__lockstat_now.slept)
					fire adaptive-block(args[0], this->__lockstat_now.slept);
				if (args[1])
					fire adaptive-acquire-error(args[0], -args[1]);
			} else if (this->__lockstat_flags == __LOCKSTAT_SPIN) {
				fire spin-spin(args[0], this->__lockstat_now.spun);
			} else if (this->__lockstat_flags & __LOCKSTAT_SPIN) {
				fire rw-spin(args[0], this->__lockstat_now.spun, this->__lockstat_kind);
			} else if (this->__lockstat_flags == __LOCKSTAT_READ ||
				   this->__lockstat_flags == __LOCKSTAT_WRITE) {
				fire rw-block(args[0], this->__lockstat_now.slept, this->__lockstat_kind);
			}
		}
	}

	for adaptive-spin, adaptive-block, adaptive-acquire-error, spin-spin, rw-spin, rw-block
	if (__LOCKS_ARE_RT) {
		fbt:vmlinux:rt_write_lock:entry, fbt:vmlinux:down_write:entry,
		fbt:vmlinux:down_write_killable:entry
		{
			self->__lockstat_writing[++self->__lockstat_depth] = arg0;
		}

		fbt:vmlinux:rt_write_lock:return, fbt:vmlinux:down_write:return,
		fbt:vmlinux:down_write_killable:return
		/self->__lockstat_depth/
		{
			self->__lockstat_writing[self->__lockstat_depth--] = 0;
		}

		rawtp:lock::contention_begin
		/arg1 & __LOCKSTAT_RT/
		{
			this->__lockstat_rt.since = timestamp;
			this->__lockstat_rt.switches = curthread->nvcsw;
			this->__lockstat_rt.flags = arg1;
			this->__lockstat_rt.is_rtlock = curthread->__state & __LOCKSTAT_RTLOCK_WAIT;
			self->__lockstat_rt_waits[arg0] = this->__lockstat_rt;
		}

		rawtp:lock::contention_end
		/self->__lockstat_rt_waits[arg0].since/
		{
			this->__lockstat_rt = self->__lockstat_rt_waits[arg0];
			self->__lockstat_rt_waits[arg0] = 0;
			this->__lockstat_time = timestamp - this->__lockstat_rt.since;
			this->__lockstat_rw = __lockstat_rw_around[arg0];
			this->__lockstat_kind = RW_WRITER;

			if (this->__lockstat_rt.flags & __LOCKSTAT_WRITE)
				this->__lockstat_rw = arg0;
			else if (self->__lockstat_rt_waits[this->__lockstat_rw].flags & __LOCKSTAT_READ)
				this->__lockstat_kind = RW_READER;
			else if (self->__lockstat_writing[self->__lockstat_depth] != this->__lockstat_rw)
				this->__lockstat_rw = 0;

			if (this->__lockstat_rt.flags & __LOCKSTAT_READ) {
				/* A reader was already reported, by its wait for the rt_mutex. */
			} else if (this->__lockstat_rw && this->__lockstat_rt.is_rtlock) {
				fire rw-spin((rwlock_t *)this->__lockstat_rw, this->__lockstat_time, this->__lockstat_kind);
			} else if (this->__lockstat_rw) {
				fire rw-block((struct rw_semaphore *)this->__lockstat_rw, this->__lockstat_time,
					      this->__lockstat_kind);
			} else if (this->__lockstat_rt.is_rtlock) {
				fire spin-spin(args[0], this->__lockstat_time);
			} else {
				if (curthread->nvcsw == this->__lockstat_rt.switches)
					fire adaptive-spin(args[0], this->__lockstat_time);
				else
					fire adaptive-block(args[0], this->__lockstat_time);
				if (args[1])
					fire adaptive-acquire-error(args[0], -args[1]);
			}
		}
	}

	for adaptive-acquire {
		fbt:vmlinux:mutex_lock:entry, fbt:vmlinux:mutex_lock_io:entry, fbt:vmlinux:mutex_trylock:entry,
		fbt:vmlinux:mutex_lock_interruptible:entry, fbt:vmlinux:mutex_lock_killable:entry
		{
			self->__lockstat_wanted = args[0];
		}

		fbt:vmlinux:mutex_lock:return, fbt:vmlinux:mutex_lock_io:return
		{
			this->__lockstat_taken = 1;
		}

		fbt:vmlinux:mutex_trylock:return
		{
			this->__lockstat_taken = arg1;
		}

		fbt:vmlinux:mutex_lock_interruptible:return, fbt:vmlinux:mutex_lock_killable:return
		{
			this->__lockstat_taken = !arg1;
		}

		fbt:vmlinux:mutex_lock:return, fbt:vmlinux:mutex_lock_io:return, fbt:vmlinux:mutex_trylock:return,
		fbt:vmlinux:mutex_lock_interruptible:return, fbt:vmlinux:mutex_lock_killable:return
		/self->__lockstat_wanted/
		{
			if (this->__lockstat_taken)
				fire adaptive-acquire(self->__lockstat_wanted);
			self->__lockstat_wanted = NULL;
		}
	}

	for adaptive-release {
		fbt:vmlinux:mutex_unlock:entry
		{
			fire adaptive-release(args[0]);
		}
	}

	/* An interrupt can take the same lock, so the probe fires on the request, and keeps no state. */
	for rw-acquire if (!__LOCKS_ARE_RT) {
		fbt:vmlinux:_raw_read_lock:entry, fbt:vmlinux:_raw_read_lock_bh:entry,
		fbt:vmlinux:_raw_read_lock_irq:entry, fbt:vmlinux:_raw_read_lock_irqsave:entry
		{
			fire rw-acquire((rwlock_t *)arg0, RW_READER);
		}

		fbt:vmlinux:_raw_write_lock:entry, fbt:vmlinux:_raw_write_lock_bh:entry,
		fbt:vmlinux:_raw_write_lock_irq:entry, fbt:vmlinux:_raw_write_lock_irqsave:entry
		{
			fire rw-acquire((rwlock_t *)arg0, RW_WRITER);
		}
	}

	for rw-release if (!__LOCKS_ARE_RT) {
		fbt:vmlinux:_raw_read_unlock:entry, fbt:vmlinux:_raw_read_unlock_bh:entry,
		fbt:vmlinux:_raw_read_unlock_irq:entry,
		fbt:vmlinux:_raw_read_unlock_irqrestore:entry
		{
			fire rw-release((rwlock_t *)arg0, RW_READER);
		}

		fbt:vmlinux:_raw_write_unlock:entry, fbt:vmlinux:_raw_write_unlock_bh:entry,
		fbt:vmlinux:_raw_write_unlock_irq:entry,
		fbt:vmlinux:_raw_write_unlock_irqrestore:entry
		{
			fire rw-release((rwlock_t *)arg0, RW_WRITER);
		}
	}

	for rw-acquire if (__LOCKS_ARE_RT) {
		fbt:vmlinux:rt_read_lock:entry
		{
			fire rw-acquire((rwlock_t *)arg0, RW_READER);
		}

		fbt:vmlinux:rt_write_lock:entry
		{
			fire rw-acquire((rwlock_t *)arg0, RW_WRITER);
		}
	}

	for rw-release if (__LOCKS_ARE_RT) {
		fbt:vmlinux:rt_read_unlock:entry
		{
			fire rw-release((rwlock_t *)arg0, RW_READER);
		}

		fbt:vmlinux:rt_write_unlock:entry
		{
			fire rw-release((rwlock_t *)arg0, RW_WRITER);
		}
	}
};
