// Prints what a launch and each kind of transfer cost, a name and a figure on each line.
#include <hip/hip_runtime.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define OK(call) \
    if ((call) != hipSuccess) abort()

constexpr size_t BYTES = 256 << 20;

template <class Work>
static std::vector<double> sorted_seconds(int rounds, Work work) {
    std::vector<double> all;
    for (int round = 0; round < rounds; round++) {
        auto start = std::chrono::steady_clock::now();
        work();
        all.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(all.begin(), all.end());
    return all;
}

// In gigabytes a second. The first round touches the pages.
template <class Work>
static void print_rate(const char *name, Work work) {
    printf("%s %f\n", name, BYTES / 1e9 / sorted_seconds(4, [&] { work(); OK(hipDeviceSynchronize()); })[0]);
}

__global__ void nothing() {}

static void launch_and_wait() {
    nothing<<<1, 1>>>();
    OK(hipDeviceSynchronize());
}

static void transfers() {
    std::vector<char> host(BYTES, 1), other(BYTES, 2);
    char *pinned, *first, *second;
    OK(hipHostMalloc(&pinned, BYTES));
    OK(hipMalloc(&first, BYTES));
    OK(hipMalloc(&second, BYTES));
    memset(pinned, 3, BYTES);
    print_rate("memcpy", [&] { memcpy(other.data(), host.data(), BYTES); });
    print_rate("to-device", [&] { OK(hipMemcpy(first, host.data(), BYTES, hipMemcpyHostToDevice)); });
    print_rate("from-pinned", [&] { OK(hipMemcpy(first, pinned, BYTES, hipMemcpyHostToDevice)); });
    print_rate("on-device", [&] { OK(hipMemcpy(second, first, BYTES, hipMemcpyDeviceToDevice)); });
    print_rate("to-host", [&] { OK(hipMemcpy(host.data(), second, BYTES, hipMemcpyDeviceToHost)); });
    print_rate("fill", [&] { OK(hipMemset(second, 4, BYTES)); });
    OK(hipMemcpy(other.data(), second, BYTES, hipMemcpyDeviceToHost));
    if (std::count(host.begin(), host.end(), 3) != BYTES || std::count(other.begin(), other.end(), 4) != BYTES) abort();
}

int main(int count, char **arguments) {
    launch_and_wait();
    if (count > 1 && !strcmp(arguments[1], "idle")) {
        puts("idle");
        fflush(stdout);
        return getchar() != EOF;
    }
    printf("launch %f\n", sorted_seconds(5001, launch_and_wait)[2500] * 1e6);
    transfers();
}
