// Kernels for the tests of going back: history NAME runs one case.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

constexpr int N = 1024, GROUP = 256;

__global__ void first(const int *in, int *cells) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cells[i] = in[i] + 1; // FILL
}

__global__ void second(int *cells, int *other) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    other[i] = cells[i] * 2; // DOUBLE
    if (i == 700)
        cells[5] = -1; // CULPRIT
}

__global__ void third(const int *cells, const int *other, int *total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(total, cells[i] + other[i]); // TOTAL
}

__device__ __noinline__ int factorial(int n) {
    if (n <= 1) // TEST
        return 1; // BASE
    int below = factorial(n - 1); // RECURSE
    return n * below; // PRODUCT
}

__device__ __forceinline__ int twice(int n) {
    int sum = n + n; // SUM
    return sum; // GIVE
}

__global__ void calls(int *out) {
    int me = threadIdx.x; // START
    int value = factorial(3); // CALL
    value += twice(me); // INLINE
    for (int k = 0; k < 2; k++) { // LOOP
        if (me % 2) // BRANCH
            value += 100; // ODD
        else
            value -= 1; // EVEN
    }
    out[me] = value; // END
}

__global__ void tiles(int *out, bool has_barrier) {
    __shared__ int tile[GROUP + 1];
    int me = threadIdx.x;
    tile[me] = me * 3; // PUT
    if (has_barrier)
        __syncthreads(); // BARRIER
    int theirs = tile[GROUP - 1 - me]; // TAKE
    out[blockIdx.x * GROUP + me] = theirs; // STORE
}

// Everything here depends on the world outside the GPU.
struct Mailbox {
    int asked, answered, answer, seen[8];
};

__global__ void outside(Mailbox *box, long long *times) {
    long long began = clock64(); // CLOCK
    int sum = 0;
    for (int round = 1; round <= 3; round++) {
        __atomic_fetch_add(&box->asked, 1, __ATOMIC_SEQ_CST);
        int waits = 0;
        while (__atomic_load_n(&box->answered, __ATOMIC_ACQUIRE) < round) waits++;
        sum += box->answer;
        box->seen[round] = sum;
        printf("round %d has %d\n", round, sum); // SAY
        times[round] = clock64() - began + waits;
        times[0] = round; // ROUND
    }
    times[4] = sum; // DONE
}

__global__ void floats(float *out, double *wide, float zero) {
    float x = threadIdx.x, large = 1e37f;
    out[0] = zero / (x + 1) + sqrtf(zero) + expf(-200 * x);
    wide[0] = sqrt(double(zero)) + double(zero) / (x + 1);
    float quotient = 1 / (x - 7); // INFINITE
    float spread = quotient * 2 + 1;
    float root = sqrtf(x - 2); // NAN
    float product = large * x; // OVERFLOW
    wide[threadIdx.x] = 1e300 / (double(zero) + (threadIdx.x != 9)); // WIDE
    out[threadIdx.x] = spread + root + product;
}

__global__ void churn(int *cells, int count, int launch) {
    for (int i = threadIdx.x * 1024; i < count; i += blockDim.x * 1024) cells[i] += launch; // CHURN
}

__global__ void count(int *out) {
    for (int k = 0; k < 1 << 16; k++)
        out[0] += k; // COUNT
}

__global__ void wild(int *out, int *nowhere) {
    int *target = threadIdx.x == 3 ? nowhere : out; // CHOOSE
    *target = 1; // FAULT
}

template <class T>
T *allocate(size_t count) {
    T *pointer = nullptr;
    (void)hipMalloc(&pointer, count * sizeof(T));
    return pointer;
}

int three_kernels() {
    static int input[N];
    for (int i = 0; i < N; i++) input[i] = 10 * i;
    int *in = allocate<int>(1 << 20), *cells = allocate<int>(N), *other = allocate<int>(N);
    int *total = allocate<int>(2), sum = 0;
    if (hipMemcpy(in, input, sizeof input, hipMemcpyHostToDevice) || hipMemset(total, 0, 4)) return 1;
    first<<<N / GROUP, GROUP>>>(in, cells);
    if (hipFree(in)) return 1;
    second<<<N / GROUP, GROUP>>>(cells, other);
    third<<<N / GROUP, GROUP>>>(cells, other, total);
    if (hipMemcpy(&sum, total, 4, hipMemcpyDeviceToHost)) return 1;
    printf("total %d\n", sum); // HOST
    return 0;
}

int converse() {
    Mailbox *box = nullptr;
    if (hipHostMalloc(&box, sizeof *box, hipHostMallocCoherent)) return 1;
    *box = {};
    outside<<<1, 1>>>(box, allocate<long long>(5));
    for (int round = 1; round <= 3; round++) {
        while (__atomic_load_n(&box->asked, __ATOMIC_ACQUIRE) < round) (void)hipStreamQuery(0);
        box->answer = 100 * round;
        __atomic_store_n(&box->answered, round, __ATOMIC_RELEASE);
    }
    if (hipDeviceSynchronize()) return 1;
    printf("asked %d, seen %d\n", box->asked, box->seen[3]);
    return 0;
}

int main(int argc, char **argv) {
    auto is = [&](const char *name) { return argc > 1 && !strcmp(argv[1], name); };
    if (is("three")) return three_kernels();
    if (is("outside")) return converse();
    int *out = allocate<int>(1 << 20);
    if (is("calls")) calls<<<1, 128>>>(out);
    if (is("tiles") || is("race")) tiles<<<2, GROUP>>>(out, is("tiles"));
    if (is("floats")) floats<<<1, 64>>>(allocate<float>(64), allocate<double>(64), 0);
    if (is("count")) count<<<1, 1>>>(out);
    if (is("wild")) wild<<<1, 16>>>(out, reinterpret_cast<int *>(0x1230));
    for (int launch = 1; is("churn") && launch <= 200; launch++) churn<<<1, 64>>>(out, 1 << 20, launch);
    return hipDeviceSynchronize() != hipSuccess;
}
