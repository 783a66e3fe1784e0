/* lives: goes through each event in the life of a process, one at a time and in a fixed order. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	RACING_THREADS = 4
};

static void *do_nothing(void *unused)
{
	return unused;
}

static void *wait_for_ever(void *unused)
{
	pause();
	return unused;
}

static void on_signal(int number)
{
	(void)number;
}

static void run_programs(void)
{
	execl("/no/such/program", "program", NULL);
	execl("/bin/true", "true", "one", "two words", NULL);
}

static void exit_with_threads(void)
{
	pthread_t thread;

	for (int i = 0; i < RACING_THREADS; i++)
		pthread_create(&thread, NULL, wait_for_ever, NULL);
	_exit(7);
}

static void be_killed(void)
{
	raise(SIGKILL);
}

static void in_child(void (*work)(void))
{
	if (fork() == 0) {
		work();
		_exit(1);
	}
	wait(NULL);
}

static void take_signals(void)
{
	sigset_t awaited;

	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	signal(SIGUSR2, SIG_IGN);
	raise(SIGUSR2);
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGHUP);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	raise(SIGHUP);
	sigwaitinfo(&awaited, NULL);
}

int main(void)
{
	pthread_t thread;

	in_child(run_programs);
	in_child(exit_with_threads);
	in_child(be_killed);
	take_signals();
	return pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL);
}
