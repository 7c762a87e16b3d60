// With optimisation, the test for the early return moves above the barrier, and the first
// instruction of the line after the loop moves into the branch that guards the loop.
#include <hip/hip_runtime.h>

__device__ int factorial(int n) {
    if (n <= 1) {
        return 1;
    }
    return n * factorial(n - 1);
}

__global__ void reordered(float *out) {
    __shared__ float tile[64];
    int id = threadIdx.x;
    tile[id] = id;
    __syncthreads();
    if (id == 3) { // LEAVE
        return;
    }
    int sum = 0;
    for (int round = 0; round < 10; round++) {
        if (round == id % 5) {
            break;
        }
        sum += round + 1;
    }
    int product = factorial(id % 4 + 1); // AFTER
    out[id] = tile[63 - id] + sum + product;
}

int main() {
    float *out;
    if (hipMalloc(&out, 64 * sizeof(float)) != hipSuccess) {
        return 1;
    }
    reordered<<<1, 64>>>(out);
    return hipDeviceSynchronize();
}
