// Smooths a signal: each sample becomes the mean of itself and its two neighbours, and the signal's
// first and last samples are repeated beyond its ends. Exactly one result comes out wrong.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <hip/hip_runtime.h>
#include <vector>

constexpr int TILE = 64;

__device__ int nearest_sample(int index, int count) {
    if (index < 0) return 0;
    if (index > count) return count;
    return index;
}

__global__ void smooth(const int *signal, int *smoothed, int count) {
    // The block's samples, with one more on each side.
    __shared__ int tile[TILE + 2];
    int i = blockIdx.x * TILE + threadIdx.x;
    int slot = threadIdx.x + 1;
    int source = nearest_sample(i, count);
    tile[slot] = signal[source];
    if (slot == 1) tile[0] = signal[nearest_sample(i - 1, count)];
    if (slot == TILE) tile[TILE + 1] = signal[nearest_sample(i + 1, count)];
    __syncthreads();

    int left = tile[slot - 1];
    int centre = tile[slot];
    int right = tile[slot + 1];
    int mean = (left + centre + right) / 3;
    if (i < count) smoothed[i] = mean; // STORE
}

static void check(hipError_t status) {
    if (status == hipSuccess) return;
    fprintf(stderr, "smooth: %s\n", hipGetErrorString(status));
    exit(2);
}

int main() {
    constexpr int count = 1000, blocks = (count + TILE - 1) / TILE;
    constexpr size_t bytes = blocks * TILE * sizeof(int);
    std::vector<int> signal(blocks * TILE), smoothed(blocks * TILE);
    for (int i = 0; i < count; i++) signal[i] = 3 * i;

    int *input, *output;
    check(hipMalloc(&input, bytes));
    check(hipMalloc(&output, bytes));
    check(hipMemcpy(input, signal.data(), bytes, hipMemcpyHostToDevice));
    smooth<<<blocks, TILE>>>(input, output, count);
    check(hipMemcpy(smoothed.data(), output, bytes, hipMemcpyDeviceToHost));
    check(hipFree(input));
    check(hipFree(output));

    int wrong = 0;
    for (int i = 0; i < count; i++) {
        int expected = (signal[std::max(i - 1, 0)] + signal[i] + signal[std::min(i + 1, count - 1)]) / 3;
        if (smoothed[i] == expected) continue;
        printf("smoothed[%d] is %d, but should be %d\n", i, smoothed[i], expected);
        wrong++;
    }
    printf("%d of %d results are right\n", count - wrong, count);
    return wrong != 0;
}
