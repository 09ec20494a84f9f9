/* The hot loops of timekeeping.linux. native/build.py makes the bindings from this file.
 *
 * Every argument and field is 64 bits wide, so that Python can pass integers and pack structures without padding.
 * The caller owns all memory and sets every bound.
 */
#include <stdint.h>

typedef int (*tk_call_fn)(long first, void *second);
typedef long (*tk_syscall_fn)(long number, ...);

/* ---- The cost of a call ---- */

/* Repeats syscall(number, first, second), else function(first, second), else nothing. */
struct tk_loop {
    tk_syscall_fn syscall;
    tk_call_fn function;
    int64_t number;
    int64_t first;
    void *second;
};

/* A batch repeats a run of calls until the stopwatch has moved: once on a fine clock, for a tick on a coarse one. */
struct tk_batch {
    int64_t elapsed_ns;
    int64_t runs;
};

void tk_repeat(const struct tk_loop *loop, int64_t calls);

/* Returns how many batches it filled: fewer than asked if the stopwatch stands still. */
int64_t tk_time_batches(const struct tk_loop *loop, int64_t calls_per_run, tk_call_fn gettime, int64_t stopwatch,
                        struct tk_batch *batches, int64_t count);

/* The smallest advance between two calls that write seconds and a fraction of unit_ns to `time`; 0 if none is seen. */
int64_t tk_smallest_step(const struct tk_loop *loop, const int64_t *time, int64_t unit_ns);

/* ---- The warp test ---- */

/* Reads CLOCK_MONOTONIC through gettime, or the TSC if that is null. */
struct tk_reader {
    tk_call_fn gettime;
    int64_t has_rdtscp;
    /* A fault that tests inject: a reading gains offset, and drift / 2^24 for each tick since epoch. */
    int64_t offset;
    int64_t drift;
    int64_t epoch;
    /* With a stopwatch, a loop sets the stop flag once it has run for budget_ns. */
    tk_call_fn stopwatch;
    int64_t budget_ns;
};

/* What one side saw, in its reader's ticks. A least value stays INT64_MAX until there is one. */
struct tk_tally {
    int64_t handoffs;
    int64_t warps;
    int64_t least_lead; /* own reading minus the partner's earlier one */
    int64_t own_warps;
    int64_t least_own_step; /* own reading minus the one just before it */
};

/* The TSC at the instant that a clock stepped, give or take half the width. */
struct tk_mark {
    int64_t clock_ns;
    int64_t ticks;
    int64_t width;
};

int64_t tk_has_rdtscp(void);
int64_t tk_read(const struct tk_reader *reader);

/* Sides 0 and 1 pass readings through *baton, which starts at 0, until each has had its turns or *stop is set. */
void tk_exchange(const struct tk_reader *reader, int64_t side, uint64_t *baton, int64_t *stop, int64_t turns,
                 struct tk_tally *tally);

/* One CPU against itself. */
void tk_read_alone(const struct tk_reader *reader, int64_t *stop, int64_t turns, struct tk_tally *tally);

/* Returns 0 if the clock stands still. */
int64_t tk_mark_step(const struct tk_reader *tsc, tk_call_fn gettime, int64_t clock, struct tk_mark *mark);
