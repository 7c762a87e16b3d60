// Kernels for the debugger's tests: cases NAME runs one. Each value follows from a work-item's id.
#include <hip/hip_runtime.h>

#include <cassert>
#include <cstdio>
#include <cstring>

namespace shapes {
enum class Kind { Dot,
                  Line,
                  Square };
struct Point {
    float x, y;
};
struct Tagged : Point {
    int tag;
    __device__ int scaled(int factor) const {
        return tag * factor; // METHOD
    }
};
} // namespace shapes

enum Rights { READ = 1,
              WRITE = 2,
              RUN = 4 };
struct Packed {
    unsigned low : 3;
    int middle : 7;
    bool flag : 1;
};
struct Settings {
    char letter;
    double ratio;
    short steps[3];
};
struct Large {
    int cells[20];
};
typedef float Quad __attribute__((ext_vector_type(4)));

__device__ int bias = 1000;
__constant__ float weights[3] = {0.5f, 0.25f, 0.125f};

__global__ void variables(int *out, Settings settings, const char *label) {
    __shared__ char marks[3];
    __shared__ int tile[96];
    __shared__ double total;
    __shared__ short pair[2];
    extern __shared__ int spare[];
    int local = threadIdx.y * blockDim.x + threadIdx.x;
    int id = blockIdx.x * 96 + local;
    tile[local] = id * 2;
    spare[local] = -id;
    if (local == 0) {
        marks[0] = 'o', marks[1] = 'k', marks[2] = 0;
        total = blockIdx.x + 0.5;
        pair[0] = 7, pair[1] = -7;
    }
    __syncthreads();
    long long wide = id * -10000000000LL;
    unsigned char byte = id;
    float third = id / 3.0f;
    _Float16 small = 1.5f;
    int matrix[2][3] = {{id, 1, 2}, {3, 4, id + 5}};
    int zeros[40] = {};
    char text[16] = "a\033[b\n";
    shapes::Tagged tagged = {{1.0f * id, -2.5f}, id + 1};
    shapes::Kind kind = id % 2 ? shapes::Kind::Line : shapes::Kind::Square;
    Rights rights = Rights(READ | RUN);
    Packed packed = {unsigned(id) & 7, -(id % 64), true};
    Quad quad = {1, 2, 3, float(id)};
    int *to_private = &matrix[1][2];
    int *to_shared = &tile[local];
    int *to_global = out + id;
    int &alias = local;
    *to_global = tagged.scaled(3) + bias + int(weights[id % 3]);
    __syncthreads(); // VARIABLES
    asm volatile("" ::"v"(to_private), "v"(to_shared), "v"(&wide), "v"(&byte), "v"(&third), "v"(&small));
    asm volatile("" ::"v"(zeros), "v"(text), "v"(&kind), "v"(&rights), "v"(&packed), "v"(&quad), "v"(&alias));
    out[id] += marks[0] + int(total) + pair[0] + settings.letter + label[0];
}

__device__ int factorial(int n) {
    if (n <= 1)
        return 1; // BASE
    int rest = factorial(n - 1); // RECURSE
    return n * rest;
}

__device__ Settings describe(int id) {
    return {'q', id * 0.25, {1, 2, short(id)}}; // DESCRIBE
}

__device__ Large fill(int id) {
    Large large = {};
    large.cells[19] = id;
    return large; // FILL
}

__device__ double aligned(int id) {
    alignas(64) int buffer[4] = {id, 0, 0, 0};
    return factorial(buffer[0] % 3 + 1) / 4.0; // ALIGNED
}

__global__ void calls(int *out) {
    int id = threadIdx.x;
    int product = factorial(id % 4 + 1); // CALLS
    Settings settings = describe(id);
    Large large = fill(id);
    double quarter = aligned(id); // QUARTER
    out[id] = product + settings.steps[2] + large.cells[19] + int(quarter);
}

__device__ int neighbour(int value) {
    __shared__ int exchange[128];
    exchange[threadIdx.x] = value;
    __syncthreads(); // EXCHANGE
    return exchange[127 - threadIdx.x]; // NEIGHBOUR
}

__global__ void branches(int *out) {
    __shared__ int own[2];
    int id = threadIdx.x; // FIRST
    int sum = 0; // SUM
    if (id % 2) { // IF
        sum = 100; // ODD
    } else {
        sum = 200; // EVEN
    }
    own[id % 2] = sum; // JOIN
    for (int round = 0; round < id % 3; round++) { // LOOP
        sum += 1; // BODY
    }
    int other = neighbour(sum); // SWAP
    if (id == 70) // CHOOSE
        printf("work-item %d has %d\n", id, other); // PRINT
    out[id] = other + own[0]; // LAST
} // END

// The first work-group waits for the second.
__global__ void relay(volatile int *flag) {
    if (blockIdx.x == 1)
        *flag = 42;
    while (*flag == 0) { // WAIT
    }
    flag[1] = *flag; // WOKEN
}

__global__ void spin(volatile int *flag) {
    printf("spinning\n");
    while (*flag == 0) {
    }
}

__global__ void wild(int *out, int *bad) {
    int id = threadIdx.x;
    int *target = id == 9 ? bad : out;
    target[0] = id; // WILD
}

__global__ void failing(int limit) {
    assert(threadIdx.x < limit); // ASSERT
}

__device__ __forceinline__ int twice(int value, volatile int *log) {
    *log = value; // TWICE
    return 2 * value;
}

__device__ __noinline__ int outlined(int value, volatile int *log) {
    int doubled = twice(value + 1, log); // OUTLINED
    *log = doubled; // DOUBLED
    return doubled + 1;
}

__global__ void inlining(int *out) {
    int id = threadIdx.x;
    out[id] = outlined(id, out + 64 + id); // INLINING
}

int main(int argc, char **argv) {
    setlinebuf(stdout);
    const char *name = argc > 1 ? argv[1] : "";
    auto is = [=](const char *wanted) { return strcmp(name, wanted) == 0; };
    int *out = nullptr;
    char *label = nullptr;
    if (hipMalloc(&out, 4096) || hipMemset(out, 0, 4096) || hipMalloc(&label, 6) ||
        hipMemcpy(label, "hello", 6, hipMemcpyHostToDevice))
        return 1;
    if (is("variables")) // HOST
        variables<<<3, dim3(32, 3), 96 * sizeof(int)>>>(out, {'z', 0.1, {4, 5, 6}}, label);
    else if (is("calls"))
        calls<<<1, 16>>>(out);
    else if (is("branches"))
        branches<<<1, 128>>>(out);
    else if (is("relay"))
        relay<<<2, 1>>>(out);
    else if (is("spin"))
        spin<<<1, 1>>>(out);
    else if (is("wild"))
        wild<<<1, 16>>>(out, reinterpret_cast<int *>(0x1230));
    else if (is("failing"))
        failing<<<1, 16>>>(15);
    else if (is("inlining"))
        inlining<<<1, 16>>>(out);
    else
        return 3;
    return hipDeviceSynchronize() != hipSuccess;
}
