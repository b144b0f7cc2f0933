// ---- The timers of the second build. The first warp of each warpgroup leaves a mark whenever it
// enters a phase. kernels/profile/Marks.h reads them.

enum Phase {
    START_UP = 1,
    LOADING,
    MULTIPLYING,
    EPILOGUE,
    TRADING,
    WAIT_OPERANDS,
    WAIT_TURN,
    WAIT_STAGE,
    IDLE,
};

// Each warpgroup of the grid has a column.
struct Log {
    uint2* marks;
    unsigned long long size;
};

// It takes two registers, of which the kernels have few to spare.
struct Timer {
    const Log log;
    unsigned next;        // past the log's end in a warp that leaves no marks
    unsigned waited = 0;  // the cycles of all waits within phases, which are too many for marks

    DEVICE explicit Timer(Log log)
        : log(log),
          next(threadIdx.x % 128 < 32 ? blockIdx.x * (blockDim.x / 128) + threadIdx.x / 128
                                      : 1u << 31) {
        mark_wall_clock();
        enter(START_UP);
    }

    static DEVICE unsigned cycles() {
        unsigned now;
        asm volatile("mov.u32 %0, %%clock;" : "=r"(now)::"memory");
        return now;
    }

    DEVICE void enter(Phase phase) { append(cycles(), waited << 4 | phase); }
    DEVICE void begin_wait() { waited -= cycles(); }
    DEVICE void end_wait() { waited += cycles(); }

    DEVICE void stop() {
        enter(IDLE);
        mark_wall_clock();
    }

    // Each multiprocessor counts its own cycles, at a rate that varies. They share this clock.
    DEVICE void mark_wall_clock() {
        unsigned nanoseconds;
        asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(nanoseconds)::"memory");
        append(nanoseconds, 0);
    }

    DEVICE void append(unsigned time, unsigned state) {
        asm volatile(
            "{ .reg .pred fits; setp.lt.u32 fits, %0, %1;"
            "@fits st.global.v2.u32 [%2], {%3, %4}; }" ::"r"(next),
            "r"(unsigned(log.size)), "l"(log.marks + next), "r"(time), "r"(state));
        next += gridDim.x * (blockDim.x / 128);
    }
};

#if HOPPER
DEVICE bool would_wait(unsigned barrier, unsigned parity) {
    unsigned waits;
    asm volatile(
        "{ .reg .pred done; mbarrier.test_wait.parity.shared::cta.b64 done, [%1], %2;"
        "selp.u32 %0, 0, 1, done; }"
        : "=r"(waits)
        : "r"(barrier), "r"(parity)
        : "memory");
    return waits;
}

// Reads the clock only if it has to wait, so that a main loop that is fed in time pays nothing.
DEVICE void barrier_wait(unsigned barrier, unsigned parity, Timer& timer) {
    asm volatile(
        "{ .reg .pred done; .reg .u32 now;"
        "mbarrier.test_wait.parity.shared::cta.b64 done, [%1], %2; @done bra ready;"
        "mov.u32 now, %%clock; sub.u32 %0, %0, now;"
        "retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2; @!done bra retry;"
        "mov.u32 now, %%clock; add.u32 %0, %0, now; ready: }"
        : "+r"(timer.waited)
        : "r"(barrier), "r"(parity)
        : "memory");
}
#endif
