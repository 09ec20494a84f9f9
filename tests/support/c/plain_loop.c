/* The yardstick: a call in a plain loop, as a program makes it. Prints nanoseconds of CPU time for each call.
 * Usage: plain_loop gettimeofday|time|getcpu|CLOCK_NAME CALLS
 */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define NAMED(clock) {#clock, clock}

static clockid_t clock_named(const char *name)
{
    static const struct {
        const char *name;
        clockid_t id;
    } clocks[] = {
        NAMED(CLOCK_REALTIME), NAMED(CLOCK_MONOTONIC), NAMED(CLOCK_MONOTONIC_RAW), NAMED(CLOCK_BOOTTIME),
        NAMED(CLOCK_TAI), NAMED(CLOCK_REALTIME_COARSE), NAMED(CLOCK_MONOTONIC_COARSE), NAMED(CLOCK_REALTIME_ALARM),
        NAMED(CLOCK_BOOTTIME_ALARM), NAMED(CLOCK_PROCESS_CPUTIME_ID), NAMED(CLOCK_THREAD_CPUTIME_ID),
    };
    for (size_t i = 0; i < sizeof clocks / sizeof *clocks; i++)
        if (!strcmp(clocks[i].name, name))
            return clocks[i].id;
    errx(2, "no clock is named %s", name);
}

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    const char *name = arguments[1];
    const long calls = atol(arguments[2]);
    const clockid_t clock = strncmp(name, "CLOCK_", 6) ? 0 : clock_named(name);
    struct timespec timespec;
    struct timeval timeval;
    unsigned cpu;

    double start = cpu_ns();
    getppid(); /* a landmark for strace, on each side of the loop */
    if (!strcmp(name, "gettimeofday"))
        for (long i = 0; i < calls; i++)
            gettimeofday(&timeval, NULL);
    else if (!strcmp(name, "time"))
        for (long i = 0; i < calls; i++)
            time(NULL);
    else if (!strcmp(name, "getcpu"))
        for (long i = 0; i < calls; i++)
            getcpu(&cpu, NULL);
    else
        for (long i = 0; i < calls; i++)
            clock_gettime(clock, &timespec);
    getppid();
    printf("%f\n", (cpu_ns() - start) / calls);
    return 0;
}
