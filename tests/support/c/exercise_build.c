/* Loads one architecture's build, runs each loop, and prints what it saw as JSON.
 * Usage: exercise_build LIBRARY
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "timekeeping.h"

#define LOADED(name) ((__typeof__(name) *)dlsym(library, #name))
#define GETTIME ((tk_call_fn)clock_gettime)
#define TURNS 50

static void *library;
static long calls;
static uint64_t baton;
static int64_t stop;

static int count_call(long first, void *second)
{
    calls += first == 7 && second == &calls;
    return 0;
}

static void *ten_seconds_ahead(void *tally)
{
    struct tk_reader reader = {.gettime = GETTIME, .offset = 10000000000};
    LOADED(tk_exchange)(&reader, 1, &baton, &stop, TURNS, tally);
    return NULL;
}

int main(int count, char **arguments)
{
    if (count != 2 || !(library = dlopen(arguments[1], RTLD_NOW)))
        errx(2, "%s", dlerror());

    LOADED(tk_repeat)(&(struct tk_loop){.function = count_call, .first = 7, .second = &calls}, 1000);
    printf("{\"calls\": %ld", calls);

    int64_t now[2] = {0, 0};
    struct tk_batch batches[5];
    struct tk_loop raw = {.syscall = syscall, .number = SYS_clock_gettime, .first = CLOCK_REALTIME, .second = now};
    printf(", \"batches\": %ld", LOADED(tk_time_batches)(&raw, 100, GETTIME, CLOCK_MONOTONIC, batches, 5));
    printf(", \"batch_ns\": %ld, \"realtime_s\": %ld", batches[4].elapsed_ns, now[0]);

    struct tk_loop coarse = {.function = GETTIME, .first = CLOCK_MONOTONIC_COARSE, .second = now};
    printf(", \"coarse_step_ns\": %ld", LOADED(tk_smallest_step)(&coarse, now, 1));

    struct tk_reader reader = {.gettime = GETTIME};
    struct tk_tally alone, behind, ahead;
    pthread_t partner;
    LOADED(tk_read_alone)(&reader, &stop, TURNS, &alone);
    pthread_create(&partner, NULL, ten_seconds_ahead, &ahead);
    LOADED(tk_exchange)(&reader, 0, &baton, &stop, TURNS, &behind);
    pthread_join(partner, NULL);
    printf(", \"alone\": [%ld, %ld]", alone.handoffs, alone.own_warps);
    printf(", \"behind\": [%ld, %ld], \"ahead\": [%ld, %ld]", behind.handoffs, behind.warps, ahead.handoffs, ahead.warps);

    printf(", \"numbers\": {\"clock_gettime\": %d, \"gettimeofday\": %d", SYS_clock_gettime, SYS_gettimeofday);
#ifdef SYS_time
    printf(", \"time\": %d", SYS_time);
#endif
    printf(", \"adjtimex\": %d, \"syslog\": %d", SYS_adjtimex, SYS_syslog);
    printf(", \"getcpu\": %d, \"prctl\": %d, \"memfd_create\": %d}}\n", SYS_getcpu, SYS_prctl, SYS_memfd_create);
    return 0;
}
