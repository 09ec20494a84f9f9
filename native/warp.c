/* Readings passed between two CPUs. One that is lower than the reading that caused it proves a warp. */
#include "clock.h"

/* A side stops waiting after this many polls, or a few seconds, in case nobody is left to set the stop flag. */
#define MAX_POLLS (1 << 28)
/* A slow stopwatch takes microseconds to read, and would widen the bound if every hand-off paid that. */
#define POLLS_PER_STOPWATCH_READ 16

#if defined(__x86_64__)

int64_t tk_has_rdtscp(void)
{
    uint32_t eax = 0x80000001, ebx, ecx = 0, edx; /* every x86-64 CPU has this leaf */
    __asm__ volatile("cpuid" : "+a"(eax), "=b"(ebx), "+c"(ecx), "=d"(edx));
    return edx >> 27 & 1;
}

/* A bare rdtsc may run before the load that fetched the partner's reading, and so shows false warps.
 * Without rdtscp, lfence orders it on Intel and mfence on older AMD. */
static inline int64_t read_tsc(int64_t has_rdtscp)
{
    uint32_t low, high;
    if (has_rdtscp)
        __asm__ volatile("rdtscp" : "=a"(low), "=d"(high) : : "rcx", "memory");
    else
        __asm__ volatile("mfence; lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
    return (int64_t)((uint64_t)high << 32 | low);
}

static inline void relax(void)
{
    __asm__ volatile("pause");
}

#else /* There is no TSC, and Python never asks for it. */

int64_t tk_has_rdtscp(void)
{
    return 0;
}

static inline int64_t read_tsc(int64_t has_rdtscp)
{
    (void)has_rdtscp;
    return 0;
}

static inline void relax(void) {}

#endif

static inline int64_t take_reading(const struct tk_reader *reader)
{
    int64_t now = reader->gettime ? clock_ns(reader->gettime, CLOCK_MONOTONIC) : read_tsc(reader->has_rdtscp);
    if (__builtin_expect(reader->drift != 0, 0))
        now += (now - reader->epoch) * reader->drift >> 24;
    return now + reader->offset;
}

int64_t tk_read(const struct tk_reader *reader)
{
    return take_reading(reader);
}

static inline void count(int64_t difference, int64_t *warps, int64_t *least)
{
    *warps += difference < 0;
    if (difference < *least)
        *least = difference;
}

/* The loop limits its own time, since the process that sets the stop flag may be waiting for this very CPU. */
struct limit {
    int64_t *stop;
    tk_call_fn stopwatch;
    int64_t end_ns;
    uint64_t polls;
};

static inline struct limit start_limit(const struct tk_reader *reader, int64_t *stop)
{
    int64_t end_ns = reader->stopwatch ? clock_ns(reader->stopwatch, CLOCK_MONOTONIC) + reader->budget_ns : 0;
    return (struct limit){stop, reader->stopwatch, end_ns, 0};
}

static inline int must_stop(struct limit *limit)
{
    if (limit->stopwatch && ++limit->polls % POLLS_PER_STOPWATCH_READ == 0 &&
        clock_ns(limit->stopwatch, CLOCK_MONOTONIC) >= limit->end_ns)
        __atomic_store_n(limit->stop, 1, __ATOMIC_RELAXED);
    return __atomic_load_n(limit->stop, __ATOMIC_RELAXED) != 0;
}

/* Polling by a write takes exclusive ownership of the cache line, so the answer needs no second transfer. */
static inline int await_turn(uint64_t *baton, uint64_t side, struct limit *limit, uint64_t *word)
{
    for (int64_t polls = 0; polls < MAX_POLLS && !must_stop(limit); polls++) {
        uint64_t zero = 0;
        __asm__("" : "+r"(zero)); /* or the compiler makes a plain load of it */
        *word = __atomic_fetch_add(baton, zero, __ATOMIC_ACQUIRE);
        if ((*word & 1) == side)
            return 1;
        relax();
    }
    return 0;
}

/* The baton's lowest bit says whose turn it is, and the rest is the last reading: one word, so one transfer. */
void tk_exchange(const struct tk_reader *reader, int64_t side, uint64_t *baton, int64_t *stop, int64_t turns,
                 struct tk_tally *tally)
{
    const struct tk_reader local = *reader;
    struct tk_tally seen = {0, 0, INT64_MAX, 0, INT64_MAX};
    struct limit limit = start_limit(reader, stop);
    uint64_t word;

    for (int64_t turn = 0; turn < turns && await_turn(baton, side, &limit, &word); turn++) {
        int64_t now = take_reading(&local);
        uint64_t shifted = (uint64_t)now << 1;
        __atomic_store_n(baton, shifted | (side ^ 1), __ATOMIC_RELEASE);

        /* While the baton travels, so that none of this widens the bound. */
        count(take_reading(&local) - now, &seen.own_warps, &seen.least_own_step);
        if (turn > 0 || side == 1) {
            count((int64_t)(shifted - (word & ~1ULL)) >> 1, &seen.warps, &seen.least_lead);
            seen.handoffs++;
        }
    }
    *tally = seen;
}

void tk_read_alone(const struct tk_reader *reader, int64_t *stop, int64_t turns, struct tk_tally *tally)
{
    struct tk_tally seen = {0, 0, INT64_MAX, 0, INT64_MAX};
    struct limit limit = start_limit(reader, stop);
    int64_t previous = take_reading(reader);

    for (; seen.handoffs < turns && !must_stop(&limit); seen.handoffs++) {
        int64_t now = take_reading(reader);
        count(now - previous, &seen.own_warps, &seen.least_own_step);
        previous = now;
    }
    *tally = seen;
}

/* Only at its step does a coarse clock tell the exact time. */
int64_t tk_mark_step(const struct tk_reader *tsc, tk_call_fn gettime, int64_t clock, struct tk_mark *mark)
{
    int64_t before = take_reading(tsc);
    const int64_t old_ns = clock_ns(gettime, clock);

    for (int64_t reads = 0; reads < MAX_UNCHANGED_READS; reads++) {
        int64_t before_this_read = take_reading(tsc);
        int64_t now_ns = clock_ns(gettime, clock);
        if (now_ns != old_ns) {
            int64_t width = take_reading(tsc) - before;
            *mark = (struct tk_mark){now_ns, before + width / 2, width};
            return 1;
        }
        before = before_this_read;
    }
    return 0;
}
