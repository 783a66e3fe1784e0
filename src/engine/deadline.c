#include "engine/deadline.h"

#include "base/thread.h"

struct deadline {
	struct trace_control *control;
	uint64_t time;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t wakeup;
	bool is_called_off;
};

uint64_t deadline_time_left(const struct deadline *deadline)
{
	uint64_t now = monotonic_time();

	return deadline ? deadline->time - MIN(now, deadline->time) : UINT64_MAX;
}

static void *close_when_due(void *argument)
{
	struct deadline *deadline = argument;

	pthread_mutex_lock(&deadline->lock);
	for (uint64_t left; !deadline->is_called_off && (left = deadline_time_left(deadline));)
		condition_wait_for(&deadline->wakeup, &deadline->lock, left);
	pthread_mutex_unlock(&deadline->lock);
	__atomic_store_n(&deadline->control->closed, true, __ATOMIC_SEQ_CST);
	return NULL;
}

struct error *deadline_start(const struct loaded_image *loaded, struct deadline **result)
{
	uint64_t duration = loaded->image->options->duration;

	if (!duration)
		return NULL;

	AUTO_FREE struct deadline *deadline = xcalloc(1, sizeof(*deadline));

	*deadline = (struct deadline){ loaded_image_control(loaded), monotonic_time() + duration,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .wakeup = PTHREAD_COND_INITIALIZER };

	int code = thread_start(&deadline->thread, close_when_due, deadline);

	if (code)
		return error_system(code, "cannot start the thread that times -d");
	*result = TAKE(deadline);
	return NULL;
}

void deadline_destroy(struct deadline *deadline)
{
	if (!deadline)
		return;
	pthread_mutex_lock(&deadline->lock);
	deadline->is_called_off = true;
	pthread_cond_signal(&deadline->wakeup);
	pthread_mutex_unlock(&deadline->lock);
	pthread_join(deadline->thread, NULL);
	free(deadline);
}
