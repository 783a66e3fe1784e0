/* Signals, and the codes of SIGCHLD. */

inline int SIGHUP = 1;
inline int SIGINT = 2;
inline int SIGQUIT = 3;
inline int SIGILL = 4;
inline int SIGTRAP = 5;
inline int SIGABRT = 6;
inline int SIGIOT = 6;
inline int SIGBUS = 7;
inline int SIGFPE = 8;
inline int SIGKILL = 9;
inline int SIGUSR1 = 10;
inline int SIGSEGV = 11;
inline int SIGUSR2 = 12;
inline int SIGPIPE = 13;
inline int SIGALRM = 14;
inline int SIGTERM = 15;
inline int SIGSTKFLT = 16;
inline int SIGCHLD = 17;
inline int SIGCLD = 17;
inline int SIGCONT = 18;
inline int SIGSTOP = 19;
inline int SIGTSTP = 20;
inline int SIGTTIN = 21;
inline int SIGTTOU = 22;
inline int SIGURG = 23;
inline int SIGXCPU = 24;
inline int SIGXFSZ = 25;
inline int SIGVTALRM = 26;
inline int SIGPROF = 27;
inline int SIGWINCH = 28;
inline int SIGIO = 29;
inline int SIGPOLL = 29;
inline int SIGPWR = 30;
inline int SIGSYS = 31;

/* The kernel's range of real-time signals; libc reserves the first two. */
inline int SIGRTMIN = 32;
inline int SIGRTMAX = 64;

/* A real-time signal is shown as its number, since libc and the kernel count them differently. */
inline string signal_name[int n] =
	n == 1 ? "SIGHUP" : n == 2 ? "SIGINT" : n == 3 ? "SIGQUIT" : n == 4 ? "SIGILL" :
	n == 5 ? "SIGTRAP" : n == 6 ? "SIGABRT" : n == 7 ? "SIGBUS" : n == 8 ? "SIGFPE" :
	n == 9 ? "SIGKILL" : n == 10 ? "SIGUSR1" : n == 11 ? "SIGSEGV" : n == 12 ? "SIGUSR2" :
	n == 13 ? "SIGPIPE" : n == 14 ? "SIGALRM" : n == 15 ? "SIGTERM" : n == 16 ? "SIGSTKFLT" :
	n == 17 ? "SIGCHLD" : n == 18 ? "SIGCONT" : n == 19 ? "SIGSTOP" : n == 20 ? "SIGTSTP" :
	n == 21 ? "SIGTTIN" : n == 22 ? "SIGTTOU" : n == 23 ? "SIGURG" : n == 24 ? "SIGXCPU" :
	n == 25 ? "SIGXFSZ" : n == 26 ? "SIGVTALRM" : n == 27 ? "SIGPROF" : n == 28 ? "SIGWINCH" :
	n == 29 ? "SIGIO" : n == 30 ? "SIGPWR" : n == 31 ? "SIGSYS" : lltostr(n);

inline int CLD_EXITED = 1;
inline int CLD_KILLED = 2;
inline int CLD_DUMPED = 3;
inline int CLD_TRAPPED = 4;
inline int CLD_STOPPED = 5;
inline int CLD_CONTINUED = 6;
