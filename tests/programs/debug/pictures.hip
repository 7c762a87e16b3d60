// Arrays to draw, and a program that talks to its terminal or never ends.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <hip/hip_runtime.h>
#include <vector>

constexpr int ROWS = 6, COLUMNS = 16, LARGE = 300 * 500;

__global__ void ramp(float *matrix, double *large) {
    __shared__ short tile[2][3][16];
    int id = threadIdx.x;
    float ratio = 1.0f / (id - 2);
    tile[id / 48][id / 16 % 3][id % 16] = -id;
    matrix[id] = id == 18 ? NAN : id == 37 ? INFINITY
                              : id == 95   ? -INFINITY
                                           : id;
    __syncthreads();
    if (id % 4 == 0) // BRANCH
        large[id] = ratio; // TAKEN
    __syncthreads(); // MEET
}

__global__ void spin(volatile float *matrix) {
    while (matrix[0] == 0) {
    }
}

int main(int, char **words) {
    std::vector<double> host(LARGE);
    for (int i = 0; i < LARGE; i++) host[i] = i == 123456 ? NAN : i / 500;
    float *matrix = nullptr;
    double *large = nullptr;
    if (hipMalloc(&matrix, ROWS * COLUMNS * sizeof(float)) || hipMalloc(&large, LARGE * sizeof(double)) ||
        hipMemcpy(large, host.data(), LARGE * sizeof(double), hipMemcpyHostToDevice))
        return 1;
    ramp<<<1, ROWS * COLUMNS>>>(matrix, large);
    if (hipDeviceSynchronize()) return 1;
    if (strcmp(words[1], "talk") == 0) { // DONE
        printf("\033[2J\033]0;title\a\xff é\nname?\n");
        char name[32];
        while (fgets(name, sizeof name, stdin)) fprintf(stderr, "hello %s", name);
        spin<<<1, 1>>>(matrix);
        puts("spinning");
    }
    return hipDeviceSynchronize() != hipSuccess;
}
