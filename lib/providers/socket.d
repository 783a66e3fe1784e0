/*
 * Who owns a socket. Linux does not record that, and much of a connection's life passes in
 * interrupts. So while a script uses socket_owner[] or cs_pid, each socket is claimed by the process
 * that makes it, accepts it or else first uses it.
 */

struct socket_owner {
	pid_t pid;
	char command[16];
	int is_traced; /* as tool_traces was */
	int is_in_scope;
};

/* By socket; and for a listener by its network namespace and port too, for what it has yet to accept. */
struct socket_owner __socket_owners[uintptr_t, int];
this struct socket_owner __socket_claim;
this struct sock *__socket_claimed;

inline struct sock *__socket_in[struct file *file] =
	file && __has_format(file, S_IFSOCK) && file->private_data ? ((struct socket *)file->private_data)->sk : NULL;

/* NULL unless the descriptor is a socket. */
inline struct sock *socket_of_fd[int fd] = __socket_in[__open_file(curthread->files, fd)];

inline int __socket_is_internet[struct sock *socket] =
	socket && (socket->__sk_common.skc_family == AF_INET || socket->__sk_common.skc_family == AF_INET6);

inline uintptr_t __socket_net[struct sock *socket] = (uintptr_t)socket->__sk_common.skc_net.net;

inline struct socket_owner socket_owner[struct sock *socket] =
	!socket || __socket_owners[(uintptr_t)socket, 0].pid || !socket->__sk_common.skc_num
		? __socket_owners[(uintptr_t)socket, 0]
		: __socket_owners[__socket_net[socket], socket->__sk_common.skc_num];

/* Sets the entry of a socket, and gives 1. */
inline int __socket_take[uintptr_t key, int port] = (
	this->__socket_claim.pid = pid, this->__socket_claim.command = execname,
	this->__socket_claim.is_traced = tool_traces, this->__socket_claim.is_in_scope = inscope,
	__socket_owners[key, port] = this->__socket_claim, 1);

provider socket {
	probe claim(struct sock *socket);

	for claim {
		syscall::socket:return, syscall::accept*:return
		/!errno && __socket_is_internet[this->__socket_claimed = socket_of_fd[arg0]]/
		{
			__socket_take[(uintptr_t)this->__socket_claimed, 0];
			fire claim(this->__socket_claimed);
		}

		syscall::connect:entry, syscall::send[tm]*:entry, syscall::sendfile:entry, syscall::recv*:entry,
		syscall::read:entry, syscall::readv:entry, syscall::write:entry, syscall::writev:entry
		/__socket_is_internet[this->__socket_claimed = socket_of_fd[arg0]] &&
		 !__socket_owners[(uintptr_t)this->__socket_claimed, 0].pid/
		{
			__socket_take[(uintptr_t)this->__socket_claimed, 0];
			fire claim(this->__socket_claimed);
		}

		syscall::listen:entry, syscall::accept*:entry
		/__socket_is_internet[this->__socket_claimed = socket_of_fd[arg0]] &&
		 this->__socket_claimed->__sk_common.skc_num/
		{
			__socket_take[__socket_net[this->__socket_claimed], this->__socket_claimed->__sk_common.skc_num];
		}

		/* The entry of a UDP socket stays until another gets its address. */
		rawtp:tcp::tcp_destroy_sock
		{
			__socket_owners[arg0, 0] = 0;
		}
	}
};
