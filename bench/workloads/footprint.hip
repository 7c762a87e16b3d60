// Touches a given amount of GPU memory, for measuring what the checkers add to it.
//
//   footprint MEBIBYTES STRIDE
//
// One half is written in order. The other is then written from it, STRIDE numbers apart.
#include <hip/hip_runtime.h>

#include <cstdlib>

__global__ void number(unsigned *out) {
    size_t i = blockIdx.x * 256ul + threadIdx.x;
    out[i] = i;
}

__global__ void spread(const unsigned *in, unsigned *out, size_t rows, size_t stride) {
    size_t i = blockIdx.x * 256ul + threadIdx.x;
    out[i % rows * stride + i / rows] = in[i];
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    size_t numbers = (atol(arguments[1]) << 20) / 2 / sizeof(unsigned), stride = atol(arguments[2]);
    unsigned *in, *out;
    if (hipMalloc(&in, numbers * sizeof *in) || hipMalloc(&out, numbers * sizeof *out)) return 1;
    number<<<numbers / 256, 256>>>(in);
    spread<<<numbers / 256, 256>>>(in, out, numbers / stride, stride);
    return hipDeviceSynchronize();
}
