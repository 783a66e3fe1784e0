/* The state of a kernel lock. */

/* On PREEMPT_RT, mutexes and rwlocks are built on an rt_mutex. */
inline int __LOCKS_ARE_RT = __has_member(struct mutex, rtmutex);

/* The low bits of a mutex's owner are flags. */
inline struct task_struct *mutex_owner(struct mutex *lock) =
	(struct task_struct *)((__LOCKS_ARE_RT ? (long)lock->rtmutex.owner : lock->owner.counter) & ~7L);
inline int mutex_owned(struct mutex *lock) = mutex_owner(lock) != NULL;

/* A Linux mutex spins while its owner runs, and then sleeps. */
inline int mutex_type_adaptive(struct mutex *lock) = 1;
inline int mutex_type_spin(struct mutex *lock) = 0;

/*
 * A queued rwlock's low byte is set by its writer, the next bit by a waiting one; readers count above.
 * s390x's own kind counts readers in its low half, and has those two above.
 */
inline uint32_t __rw_bits(rwlock_t *lock, uint32_t queued, uint32_t other) =
	*(uint32_t *)&lock->raw_lock & (__has_type(struct qrwlock) ? queued : other);

/* PREEMPT_RT's rwlock counts readers too. A writer clears the top bit, and sets the next once they are gone. */
inline uint32_t __RW_READER_BIAS = 1u << 31;
inline uint32_t __RW_WRITER_BIAS = 1u << 30;

inline int rw_write_held(rwlock_t *lock) = __LOCKS_ARE_RT
	? lock->rwbase.readers.counter == __RW_WRITER_BIAS : __rw_bits(lock, 0xff, 0x10000) != 0;
inline int rw_iswriter(rwlock_t *lock) = __LOCKS_ARE_RT
	? !(lock->rwbase.readers.counter & __RW_READER_BIAS) : __rw_bits(lock, 0x1ff, 0xffff0000) != 0;
inline int rw_read_held(rwlock_t *lock) = __LOCKS_ARE_RT
	? (lock->rwbase.readers.counter & __RW_WRITER_BIAS - 1) != 0
	: __rw_bits(lock, 0xfffffe00, 0xffff) && !rw_write_held(lock);

/* Bit 0 of a semaphore's count is set by a writer. */
inline int rwsem_write_held(struct rw_semaphore *lock) = __LOCKS_ARE_RT
	? lock->rwbase.readers.counter == __RW_WRITER_BIAS : lock->count.counter & 1;

/* The thread that holds it for writing. After a reader, `owner` is only a hint, and its low bits are flags. */
inline struct task_struct *rwsem_owner(struct rw_semaphore *lock) = (struct task_struct *)(
	!rwsem_write_held(lock) ? 0 :
	(__LOCKS_ARE_RT ? (long)lock->rwbase.rtmutex.owner : lock->owner.counter) & ~7L);
