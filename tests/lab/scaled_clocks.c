/* Preloaded into one QEMU. From its start, MONOTONIC_SPEED scales the guest's timers, and WALL_SPEED its RTC.
   The emulated TSC is this machine's own, and keeps its rate. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static struct { double speed; long long start_ns; } scales[2];

static long long true_ns(clockid_t clock)
{
    struct timespec now;
    syscall(SYS_clock_gettime, clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

__attribute__((constructor)) static void start(void)
{
    scales[CLOCK_REALTIME].speed = atof(getenv("WALL_SPEED"));
    scales[CLOCK_MONOTONIC].speed = atof(getenv("MONOTONIC_SPEED"));
    for (clockid_t clock = 0; clock < 2; clock++)
        scales[clock].start_ns = true_ns(clock);
}

static long long scaled_ns(clockid_t clock)
{
    long long now = true_ns(clock), from = scales[clock].start_ns;
    return from ? from + (long long)((now - from) * scales[clock].speed) : now;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (clock != CLOCK_MONOTONIC)
        return syscall(SYS_clock_gettime, clock, now);
    long long ns = scaled_ns(clock);
    *now = (struct timespec){ns / 1000000000, ns % 1000000000};
    return 0;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    long long us = scaled_ns(CLOCK_REALTIME) / 1000;
    *now = (struct timeval){us / 1000000, us % 1000000};
    return 0;
}
