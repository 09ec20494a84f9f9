/* Runs inside a guest, as /usr/local/bin/probe.
 *
 *   probe call RATE THREADS [forced]   read the clock RATE times a second in all, for ever, through libc or by syscall
 *   probe flood SECONDS SYSCALL        make clock_gettime or getppid syscalls flat out; print the ns that one took
 *   probe sabotage SECONDS             once tsc has been current that long, make the kernel's watchdog give it up
 */
#define _GNU_SOURCE
#include <cpuid.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { NS_PER_S = 1000000000, TICKS_PER_S = 50 };

struct pace {
    long calls_per_tick;
    bool forced;
};

static void die(const char *what)
{
    perror(what);
    exit(2);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + (double)now.tv_nsec / NS_PER_S;
}

/* Sleeps to absolute deadlines, so that pacing reads no clock and a late tick is made up for. */
static void *call_steadily(void *argument)
{
    const struct pace *pace = argument;
    struct timespec deadline, scratch;
    pthread_setname_np(pthread_self(), "worker");
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    for (;;) {
        for (long i = 0; i < pace->calls_per_tick; i++) {
            if (pace->forced)
                syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &scratch);
            else
                clock_gettime(CLOCK_MONOTONIC, &scratch);
        }
        deadline.tv_nsec += NS_PER_S / TICKS_PER_S;
        deadline.tv_sec += deadline.tv_nsec / NS_PER_S;
        deadline.tv_nsec %= NS_PER_S;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
    }
    return NULL;
}

static int call(long rate, long threads, bool forced)
{
    struct pace pace = {rate / threads / TICKS_PER_S, forced};
    for (long i = 0; i < threads; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, call_steadily, &pace))
            die("pthread_create");
    }
    return pause();
}

static int flood(double seconds, long number)
{
    struct timespec scratch;
    long calls = 0;
    double start = seconds_on(CLOCK_MONOTONIC), elapsed;
    do {
        for (int i = 0; i < 1000; i++, calls++)
            syscall(number, CLOCK_MONOTONIC, &scratch);
        elapsed = seconds_on(CLOCK_MONOTONIC) - start;
    } while (elapsed < seconds);
    printf("%.0f\n", elapsed * NS_PER_S / calls);
    return 0;
}

static bool tsc_is_current(void)
{
    char name[32];
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "r");
    if (!file || !fgets(name, sizeof name, file))
        die("current_clocksource");
    fclose(file);
    return strcmp(name, "tsc\n") == 0;
}

/* The watchdog compares the TSC with the HPET. Halting the HPET makes a sound TSC look as if it had jumped. */
static int sabotage(double delay_s)
{
    const off_t hpet_address = 0xfed00000;
    enum { CONFIGURATION = 0x10 / sizeof(unsigned), ENABLED = 1 };
    volatile unsigned *hpet =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open("/dev/mem", O_RDWR | O_SYNC), hpet_address);
    if (hpet == MAP_FAILED)
        die("/dev/mem");
    while (!tsc_is_current())
        usleep(50000);
    usleep(delay_s * 1e6);
    /* Again until it works: the watchdog skips a round whose own reads were slow. */
    while (tsc_is_current()) {
        hpet[CONFIGURATION] &= ~ENABLED;
        for (double end = seconds_on(CLOCK_MONOTONIC) + 0.05; seconds_on(CLOCK_MONOTONIC) < end;)
            continue;
        hpet[CONFIGURATION] |= ENABLED;
        usleep(600000);
    }
    return 0;
}

static bool is_emulated(void)
{
    unsigned leaves, vendor[3];
    __cpuid(0x40000000, leaves, vendor[0], vendor[1], vendor[2]);
    return memcmp(vendor, "TCGTCGTCGTCG", sizeof vendor) == 0;
}

int main(int count, char **words)
{
    if (count >= 4 && strcmp(words[1], "call") == 0)
        return call(atol(words[2]), atol(words[3]), count > 4);
    if (count == 4 && strcmp(words[1], "flood") == 0)
        return flood(atof(words[2]), strcmp(words[3], "getppid") == 0 ? SYS_getppid : SYS_clock_gettime);
    if (count == 3 && strcmp(words[1], "sabotage") == 0 && is_emulated())
        return sabotage(atof(words[2]));
    fputs("usage: probe call RATE THREADS [forced] | flood SECONDS SYSCALL | sabotage SECONDS (emulated guests only)\n",
          stderr);
    return 2;
}
