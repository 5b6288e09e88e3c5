// Preloaded, this shifts the clocks by the two numbers of seconds in the file SHIFT: how far the time of day was set,
// and how long the machine slept. As in the kernel, sleep counts for the time of day and for the time since boot,
// but not for the monotonic clock.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (syscall(SYS_clock_gettime, clock, now) != 0) return -1;
    if (clock != CLOCK_REALTIME && clock != CLOCK_BOOTTIME) return 0;
    int earlier_error = errno;
    long set = 0, slept = 0;
    FILE *shift = fopen(SHIFT, "re");
    if (shift) {
        if (fscanf(shift, "%ld %ld", &set, &slept) == 2) now->tv_sec += clock == CLOCK_REALTIME ? set + slept : slept;
        fclose(shift);
    }
    errno = earlier_error;
    return 0;
}
