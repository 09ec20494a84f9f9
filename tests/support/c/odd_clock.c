/* For LD_PRELOAD: makes CLOCK_MONOTONIC and CLOCK_MONOTONIC_RAW what ODD_CLOCK says.
 *   slow     a read takes 5 microseconds, as hpet's does in a guest
 *   coarse   steps once a tick, as on jiffies
 *   frozen   stands still, as under libfaketime
 *   ahead    is a second ahead of the system call, as a broken vDSO would be
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

#define SLOW_NS 5000

static int (*real)(clockid_t, struct timespec *);
static char kind;

__attribute__((constructor)) static void start(void)
{
    real = dlsym(RTLD_NEXT, "clock_gettime");
    kind = getenv("ODD_CLOCK")[0];
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW)
        return real(clock, time);
    if (kind == 'c')
        return real(CLOCK_MONOTONIC_COARSE, time);
    if (kind == 'a') {
        int failed = real(clock, time);
        time->tv_sec++;
        return failed;
    }
    if (kind == 'f') {
        *time = (struct timespec){1, 0};
        return 0;
    }
    struct timespec begun;
    real(clock, &begun);
    do
        real(clock, time);
    while ((time->tv_sec - begun.tv_sec) * 1000000000 + time->tv_nsec - begun.tv_nsec < SLOW_NS);
    return 0;
}
