/* What the ready tools share. Any script may use it. */

/* Whether the current thread, or another, is of the target or its descendants. With no target, all but Dowse is. */
/* A scope holds back the clauses that test only the current thread. */
inline int tool_traces = $target ? progenyof($target) : pid != $pid;
inline int tool_traces_task[struct task_struct *task] =
	$target ? progenyof($target, task) : task_pid[task] != $pid && task_inscope[task];

/* The same for the owner of a socket, which may not be known. */
inline int tool_traces_socket[struct sock *socket] = $target ? socket_owner[socket].is_traced : socket_inscope[socket];

inline int tool_is_wide = __prints_wide;
inline int tool_draws_stacks = __prints_stacks;

/* JSON needs no heading. The first tools gave it one all the same, which only --wide takes away. */
inline int tool_has_heading = __prints_text;
inline int tool_keeps_heading = __prints_text || !__prints_wide;

inline string tool_result[int error] = error ? errno_name[error] : "OK";

/* The addresses and ports of a TCP socket. */
inline tcpsinfo_t *tool_connection[struct sock *socket] = xlate <tcpsinfo_t *> (__net_describe[0, (uintptr_t)socket, 0, 0]);

/* The same for a packet, as its receiver sees them. */
inline tcpsinfo_t *tool_packet[struct sk_buff *packet] = xlate <tcpsinfo_t *> (__net_describe[(uintptr_t)packet, 0, 1, 0]);

/* The IP protocol of a packet, or 0 if it is not an IP packet whose headers are known yet. */
inline int tool_protocol[struct sk_buff *packet] = packet->transport_header == 0xffff ||
	packet->transport_header <= packet->network_header ? 0 :
	packet->protocol == htons(0x800) ? __net_ipv4[packet]->protocol :
	packet->protocol == htons(0x86dd) ? __net_ipv6[packet]->nexthdr : 0;

inline int tool_is_regular[struct file *file] = __has_format(file, S_IFREG);
