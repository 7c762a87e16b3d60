// Does one thing on a chosen scale, and then runs the kernel `last`, which traps if asked to.
//   scale kernels|launches|mebibytes COUNT [trap]
// Compile it with -DKERNELS=N for so many different kernels.
#include <cstdlib>
#include <cstring>
#include <utility>

#include "../../tests/programs/bugs/gpu.h"

#ifndef KERNELS
#define KERNELS 1
#endif

constexpr int GROUP = 256;
constexpr size_t MEBIBYTE = 1 << 20;

template <int NUMBER>
__global__ void numbered(int *cells) {
    int sum = cells[__builtin_amdgcn_workitem_id_x()] + NUMBER;
    cells[__builtin_amdgcn_workitem_id_x()] = sum;
}

__global__ void stream(int4 *cells) { cells[(size_t)blockIdx.x * GROUP + threadIdx.x] = {1, 2, 3, 4}; }

__global__ __attribute__((optnone)) void last(int *cells, bool traps) {
    int cell = cells[threadIdx.x];
    cells[threadIdx.x] = cell + 1;  // LAST
    if (traps) __builtin_trap();
}

template <int... NUMBERS>
static void launch_each(std::integer_sequence<int, NUMBERS...>, int count, int *cells) {
    static void (*const all[])(int *) = {numbered<NUMBERS>...};
    for (int launch = 0; launch < count; launch++) all[launch % KERNELS]<<<1, 64>>>(cells);
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    int count = atoi(argv[2]), *cells = zeros<int>(GROUP);
    if (strcmp(argv[1], "mebibytes")) {
        launch_each(std::make_integer_sequence<int, KERNELS>(), count, cells);
    } else {
        for (int buffer = 0; buffer < 8; buffer++) {
            size_t elements = count * MEBIBYTE / 8 / sizeof(int4);
            stream<<<elements / GROUP, GROUP>>>(allocate<int4>(elements));
        }
    }
    last<<<1, GROUP>>>(cells, argc > 3);
    return finish();
}
