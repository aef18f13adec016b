/* The C library lets a mutex be unlocked that nobody holds, which hides a missing lock until two
   threads happen to meet. The unit tests are linked with these stricter calls in its place. */
#include <pthread.h>

#include "runtime/base/platform.h"

int __real_pthread_mutex_unlock(pthread_mutex_t *), __wrap_pthread_mutex_unlock(pthread_mutex_t *);
int __real_pthread_mutex_destroy(pthread_mutex_t *),
    __wrap_pthread_mutex_destroy(pthread_mutex_t *);

int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex) {
    if (pthread_mutex_trylock(mutex) == 0) gc_fatal("a mutex that nobody holds was unlocked");
    return __real_pthread_mutex_unlock(mutex);
}

int __wrap_pthread_mutex_destroy(pthread_mutex_t *mutex) {
    if (__real_pthread_mutex_destroy(mutex) != 0) gc_fatal("a mutex that is held was destroyed");
    return 0;
}
