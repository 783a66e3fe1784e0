/*
 * Each argument is a letter and a number N. o opens N.so and calls it, n does so in a new
 * namespace, and c closes it. j maps as much code as a library has, u unmaps that, and e goes on
 * after exec().
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void *handles[1000];

static void open_and_call(int number, Lmid_t namespace)
{
	char path[32];

	snprintf(path, sizeof(path), "./%d.so", number);
	handles[number] = dlmopen(namespace, path, RTLD_NOW);
	if (!handles[number])
		abort();
	((int (*)(void))dlsym(handles[number], "work"))();
}

int main(int argc, char **argv)
{
	void *code = NULL;

	for (int i = 1; i < argc; i++) {
		int number = atoi(argv[i] + 1);

		switch (*argv[i]) {
		case 'o':
		case 'n':
			open_and_call(number, *argv[i] == 'o' ? LM_ID_BASE : LM_ID_NEWLM);
			break;
		case 'c':
			dlclose(handles[number]);
			break;
		case 'j':
			code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
				    0);
			break;
		case 'u':
			munmap(code, 1);
			break;
		default:
			execv("./load", argv + i);
			abort();
		}
	}
	return 0;
}
