/* Whether something belongs to what --cgroup, --unit or --container chose. Without those, all does. */

inline int task_inscope[struct task_struct *task] = !__has_scope || __cgroup_inscope(task->cgroups->dfl_cgrp);

/* A half-open connection has only a stub, which belongs with its listener. One in time-wait has no owner. */
inline struct sock *__scope_whole_socket[struct sock *socket] =
	!socket || socket->__sk_common.skc_state == TCP_STATE_TIME_WAIT ? NULL :
	socket->__sk_common.skc_state == __TCP_NEW_SYN_RECEIVED ? socket->__sk_common.skc_listener : socket;

/* A socket stays in the cgroup where it, or its listener, was made; but systemd makes some for its units. */
inline int __scope_has_socket[struct sock *socket] =
	socket && (__cgroup_inscope(socket->sk_cgrp_data.cgroup) || socket_owner[socket].is_in_scope);

inline int socket_inscope[struct sock *socket] = !__has_scope || __scope_has_socket[__scope_whole_socket[socket]];

/* A kernel thread writes dirty pages back in the name of the cgroup that dirtied them. */
inline int __scope_has_bio[struct bio *bio] = !__has_scope || inscope ||
	(__has_member(struct bio, bi_blkg) && bio->bi_blkg && __cgroup_inscope(bio->bi_blkg->blkcg->css.cgroup));
