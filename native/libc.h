/* What Python calls in the host's libc, or hands to the loops. Only native/build.py reads this file. */
int clock_gettime(int clock, void *time);
int gettimeofday(void *time, void *zone);
long time(void *seconds);
int getcpu(void *cpu, void *node);
int sched_getcpu(void);
unsigned long getauxval(unsigned long type);
long syscall(long number, ...);
