/* Shared by the C files, and not exported. */
#include "timekeeping.h"

#define NS_PER_SECOND 1000000000
#define CLOCK_MONOTONIC 1

/* A clock counts as stopped after this many reads. At 2 ns a read, they outlast the longest tick, 10 ms. */
#define MAX_UNCHANGED_READS (1 << 23)

static inline int64_t clock_ns(tk_call_fn gettime, int64_t clock)
{
    int64_t time[2] = {0, 0};
    gettime(clock, time);
    return time[0] * NS_PER_SECOND + time[1];
}
