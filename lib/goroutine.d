/* The hidden keys of a goroutine-> variable. Go never reuses a goid, but each program starts anew. */

inline uint64_t __process_start = curthread->group_leader->start_time;
inline uint64_t __process_image =
    (uint64_t)curthread->tgid << 32 | (uint32_t)curthread->self_exec_id;

/* On a thread's own stack, where the scheduler runs, the goid is 0. */
inline int64_t __goroutine_or_thread[int64_t goid] = goid ? goid : -(int64_t)curthread->pid;
