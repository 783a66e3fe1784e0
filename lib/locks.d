/* The state of a kernel lock. */

/* The low bits of a mutex's owner are flags. */
inline struct task_struct *mutex_owner(struct mutex *lock) =
	(struct task_struct *)(lock->owner.counter & ~7L);
inline int mutex_owned(struct mutex *lock) = mutex_owner(lock) != NULL;

/* A Linux mutex spins while its owner runs, and then sleeps. */
inline int mutex_type_adaptive(struct mutex *lock) = 1;
inline int mutex_type_spin(struct mutex *lock) = 0;

/* A queued rwlock's low byte is set by its writer, the next bit by a waiting one; readers count above. */
inline int rw_write_held(rwlock_t *lock) = (lock->raw_lock.cnts.counter & 0xff) != 0;
inline int rw_iswriter(rwlock_t *lock) = (lock->raw_lock.cnts.counter & 0x1ff) != 0;
inline int rw_read_held(rwlock_t *lock) =
	(uint32_t)lock->raw_lock.cnts.counter >> 9 && !rw_write_held(lock);
