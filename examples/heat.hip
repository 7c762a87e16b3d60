// Heat spreads through a plate whose edges are insulated, so the total must stay the same.
// It does not: docs/tutorial.md finds the two bugs.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <hip/hip_runtime.h>
#include <numeric>
#include <utility>
#include <vector>

constexpr int WIDTH = 32, HEIGHT = 12, TILE = 8, STEPS = 4;

// Beyond an edge, the plate is as warm as at the edge.
__device__ float at(const float *plate, int x, int y) {
    int column = x < 0 ? 0 : (x < WIDTH ? x : WIDTH - 1);
    int row = y < 0 ? 0 : (y < HEIGHT ? y : HEIGHT - 1);
    return plate[row * WIDTH + column];
}

__global__ void spread(const float *before, float *after) {
    // The block's cells, with a border of their neighbours.
    __shared__ float tile[TILE + 2][TILE + 2];
    int x = blockIdx.x * TILE + threadIdx.x, i = threadIdx.x + 1;
    int y = blockIdx.y * TILE + threadIdx.y, j = threadIdx.y + 1;
    tile[j][i] = at(before, x, y);
    if (i == 1) tile[j][0] = at(before, x - 1, y);
    if (i == TILE) tile[j][TILE + 1] = at(before, x + 1, y);
    if (j == 1) tile[0][i] = at(before, x, y - 1);
    if (j == TILE) tile[TILE + 1][i] = at(before, y + 1, x);
    __syncthreads();

    float left = tile[j][i - 1], right = tile[j][i + 1];
    float above = tile[j - 1][i], below = tile[j + 1][i];
    after[y * WIDTH + x] = (left + right + above + below) / 4;
}

static void check(hipError_t status) {
    if (status == hipSuccess) return;
    fprintf(stderr, "heat: %s\n", hipGetErrorString(status));
    exit(2);
}

int main() {
    // Cold on the left and hot on the right, and the same in every row.
    std::vector<float> cells(WIDTH * HEIGHT);
    for (int k = 0; k < WIDTH * HEIGHT; k++) cells[k] = 4 * (k % WIDTH);
    double start = std::accumulate(cells.begin(), cells.end(), 0.0);

    float *plate, *spare;
    size_t bytes = cells.size() * sizeof(float);
    check(hipMalloc(&plate, bytes));
    check(hipMalloc(&spare, bytes));
    check(hipMemcpy(plate, cells.data(), bytes, hipMemcpyHostToDevice));
    dim3 blocks((WIDTH + TILE - 1) / TILE, (HEIGHT + TILE - 1) / TILE);
    for (int step = 0; step < STEPS; step++) {
        spread<<<blocks, dim3(TILE, TILE)>>>(plate, spare);
        std::swap(plate, spare);
    }
    check(hipMemcpy(cells.data(), plate, bytes, hipMemcpyDeviceToHost));

    double end = std::accumulate(cells.begin(), cells.end(), 0.0);
    printf("total heat: %.0f at the start, %.0f at the end\n", start, end);
    check(hipFree(plate));
    check(hipFree(spare));
    return std::abs(end - start) > 0.5;
}
