// Built twice with different values of BUILD, as if it had been edited between two runs.
#include <hip/hip_runtime.h>

__device__ int build = BUILD;

__global__ void bump() {
    build += 10; // BUMP
}

int main() {
    bump<<<1, 1>>>();
    return hipDeviceSynchronize();
}
