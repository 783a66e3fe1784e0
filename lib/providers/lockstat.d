/*
 * The lockstat provider's contention probes. Each fires when a wait for a lock ends, with its length
 * in nanoseconds. Waits nest, and an interrupt can wait too, so they are kept by thread and lock.
 */

inline int RW_WRITER = 0;
inline int RW_READER = 1;

/* The kernel's LCB_F_ flags. */
inline int __LOCKSTAT_SPIN = 1;
inline int __LOCKSTAT_READ = 2;
inline int __LOCKSTAT_WRITE = 4;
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

provider lockstat {
	probe adaptive-spin(struct mutex *lock, uint64_t time);
	probe adaptive-block(struct mutex *lock, uint64_t time);
	probe adaptive-acquire-error(struct mutex *lock, int error);
	probe spin-spin(spinlock_t *lock, uint64_t time);
	probe rw-spin(rwlock_t *lock, uint64_t time, int kind);
	probe rw-block(struct rw_semaphore *lock, uint64_t time, int kind);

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
};
