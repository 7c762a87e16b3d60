// A kernel that runs until a debugger sets *flag.
#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void spin(volatile int *flag, volatile int *has_started) {
    *has_started = 1;
    __threadfence_system();
    while (*flag == 0) {
        flag[1] = flag[1] + 1; // SPIN
    }
}

int main() {
    setlinebuf(stdout);
    int *flag = nullptr, *has_started = nullptr;
    if (hipMalloc(&flag, 8) || hipMemset(flag, 0, 8) || hipHostMalloc(&has_started, 4))
        return 1;
    *has_started = 0;
    spin<<<1, 1>>>(flag, has_started);
    while (!__atomic_load_n(has_started, __ATOMIC_ACQUIRE)) {
    }
    puts("spinning");
    if (hipDeviceSynchronize())
        return 2;
    puts("spun");
}
