// A grid with far more work-groups than the GPU holds at once.
#include <hip/hip_runtime.h>

__device__ void meet(int *arrived) {
    *arrived = 1;
    __syncthreads(); // MEET
}

__global__ void plane(int *out) {
    __shared__ int arrived;
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (threadIdx.y == 11)
        out[0] = x; // LATE
    meet(&arrived); // CALL
    out[1] = x + y;
}

static void launch(int *out) {
    plane<<<dim3(40, 50), dim3(16, 12)>>>(out); // LAUNCH
}

int main() {
    int *out = nullptr;
    if (hipMalloc(&out, 8))
        return 1;
    launch(out); // MAIN
    return hipDeviceSynchronize() != hipSuccess;
}
