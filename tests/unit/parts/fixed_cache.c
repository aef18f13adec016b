/* A nursery's first size follows the processor's cache. The unit tests are linked with this call in
   place of the C library's, so that they take the same course on every machine. */
#include <unistd.h>

long __real_sysconf(int name), __wrap_sysconf(int name);

long __wrap_sysconf(int name) {
    return name == _SC_LEVEL2_CACHE_SIZE ? 1024L * 1024 : __real_sysconf(name);
}
