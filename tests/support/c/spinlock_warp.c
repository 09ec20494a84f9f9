/* The yardstick for the warp test: two threads read a fenced TSC under one spinlock, and compare it with the last
 * reading. The second thread adds OFFSET to its own. Prints the number of warps.
 * Usage: spinlock_warp CPU CPU OFFSET SECONDS
 */
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <x86intrin.h>

static _Alignas(128) struct {
    atomic_int lock;
    long long last; /* in the lock's cache line, so that a hand-off is one transfer */
} shared;
static _Alignas(128) atomic_int stop;

struct reader {
    pthread_t thread;
    int cpu;
    long long offset, warps;
};

static void *read_until_stopped(void *argument)
{
    struct reader *reader = argument;
    const long long offset = reader->offset;
    long long warps = 0;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(reader->cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus))
        err(2, "CPU %d", reader->cpu);

    while (!atomic_load_explicit(&stop, memory_order_relaxed)) {
        unsigned unused;
        while (atomic_exchange_explicit(&shared.lock, 1, memory_order_acquire))
            _mm_pause();
        long long previous = shared.last, now = __rdtscp(&unused) + offset;
        shared.last = now;
        atomic_store_explicit(&shared.lock, 0, memory_order_release);
        warps += now < previous;
    }
    reader->warps = warps;
    return NULL;
}

int main(int count, char **arguments)
{
    if (count != 5)
        errx(2, "usage: spinlock_warp CPU CPU OFFSET SECONDS");
    struct reader readers[] = {{.cpu = atoi(arguments[1])}, {.cpu = atoi(arguments[2]), .offset = atoll(arguments[3])}};
    for (int i = 0; i < 2; i++)
        pthread_create(&readers[i].thread, NULL, read_until_stopped, &readers[i]);
    usleep(atof(arguments[4]) * 1e6);
    stop = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(readers[i].thread, NULL);
    printf("%lld\n", readers[0].warps + readers[1].warps);
    return 0;
}
