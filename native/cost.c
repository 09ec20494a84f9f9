/* The cost of a call, and the smallest step of a clock. */
#include "clock.h"

/* A program reaches libc through a jump in its linkage table, which is a quarter of the cost of time(). */
__attribute__((noinline)) static int jump_to(long first, void *second, tk_call_fn function)
{
    return function(first, second);
}

/* The caller has made sure that the call succeeds, so that a fast error is not timed as a fast read. */
__attribute__((noinline)) static void repeat(const struct tk_loop *loop, int64_t calls)
{
    const struct tk_loop local = *loop; /* in registers, as a program's arguments would be */

    if (local.syscall) {
        for (int64_t i = 0; i < calls; i++)
            local.syscall(local.number, local.first, local.second, 0L);
    } else if (local.function) {
        for (int64_t i = 0; i < calls; i++)
            jump_to(local.first, local.second, local.function);
    } else {
#pragma nounroll
        for (int64_t i = 0; i < calls; i++)
            __asm__ volatile("");
    }
}

void tk_repeat(const struct tk_loop *loop, int64_t calls)
{
    repeat(loop, calls);
}

int64_t tk_time_batches(const struct tk_loop *loop, int64_t calls_per_run, tk_call_fn gettime, int64_t stopwatch,
                        struct tk_batch *batches, int64_t count)
{
    int64_t start = clock_ns(gettime, stopwatch);

    for (int64_t i = 0; i < count; i++) {
        int64_t runs = 0, end;
        do {
            if (++runs > MAX_UNCHANGED_READS)
                return i;
            repeat(loop, calls_per_run);
            end = clock_ns(gettime, stopwatch);
        } while (end <= start);
        batches[i] = (struct tk_batch){end - start, runs};
        start = end;
    }
    return count;
}

int64_t tk_smallest_step(const struct tk_loop *loop, const int64_t *time, int64_t unit_ns)
{
    /* A fine clock shows many steps at once. A coarse one gets a few ticks, in case we were preempted in one. */
    const int64_t fine_steps = 300, coarse_steps = 3, coarse_ns = 500000;
    int64_t smallest = 0, steps = 0, previous = 0;

    for (int64_t reads = 0, unchanged = 0; unchanged < MAX_UNCHANGED_READS; reads++) {
        loop->function(loop->first, loop->second);
        int64_t now = time[0] * NS_PER_SECOND + time[1] * unit_ns;
        int64_t step = now - previous;
        previous = now;
        if (reads == 0 || step <= 0) {
            unchanged++;
            continue;
        }
        unchanged = 0;
        if (smallest == 0 || step < smallest)
            smallest = step;
        if (++steps >= (smallest < coarse_ns ? fine_steps : coarse_steps))
            break;
    }
    return smallest;
}
