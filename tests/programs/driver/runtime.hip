// One use of the HIP runtime for each argument. A case checks its own results, then prints its name.
#include <hip/hip_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <cstring>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

using Ints = std::vector<int>;

static Ints counting(size_t count, int first = 0) {
    Ints values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

static int *upload(const Ints &values) {
    int *device;
    OK(hipMalloc(&device, values.size() * sizeof(int)));
    OK(hipMemcpy(device, values.data(), values.size() * sizeof(int), hipMemcpyHostToDevice));
    return device;
}

static Ints download(const int *device, size_t count) {
    Ints values(count, -1);
    OK(hipMemcpy(values.data(), device, count * sizeof(int), hipMemcpyDeviceToHost));
    return values;
}

__global__ void add(int *values, int count, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] += amount;
}

static void launch_add(int *values, int count, int amount, hipStream_t stream = nullptr) {
    add<<<(count + 255) / 256, 256, 0, stream>>>(values, count, amount);
}

static void vector_add() {
    int *values = upload(counting(10001));
    launch_add(values, 10001, 7);
    CHECK(download(values, 10001) == counting(10001, 7));
}

// Small copies are staged, and large ones pin the program's own pages.
static void copies() {
    for (size_t count : {1, 25001, 17 << 20}) {
        Ints values = counting(count);
        int *first = upload(values), *second;
        OK(hipMalloc(&second, count * sizeof(int)));
        OK(hipMemcpy(second, first, count * sizeof(int), hipMemcpyDeviceToDevice));
        OK(hipMemset(second, 0x11, sizeof(int)));
        values[0] = 0x11111111;
        CHECK(download(second, count) == values);
        OK(hipFree(first));
        OK(hipFree(second));
    }
}

static void host_memory() {
    const int count = 3000;
    Ints registered = counting(count);
    int *pinned, *managed, *mapped;
    OK(hipHostRegister(registered.data(), count * sizeof(int), hipHostRegisterMapped));
    OK(hipHostGetDevicePointer((void **)&mapped, registered.data(), 0));
    OK(hipHostMalloc(&pinned, count * sizeof(int)));
    OK(hipMallocManaged(&managed, count * sizeof(int)));
    launch_add(mapped, count, 1);
    OK(hipMemcpy(pinned, registered.data(), count * sizeof(int), hipMemcpyDefault));
    launch_add(pinned, count, 1);
    OK(hipMemcpy(managed, pinned, count * sizeof(int), hipMemcpyDefault));
    launch_add(managed, count, 1);
    OK(hipDeviceSynchronize());
    CHECK(registered == counting(count, 1));
    CHECK(Ints(managed, managed + count) == counting(count, 3));
    OK(hipHostUnregister(registered.data()));
}

// A window of pinned memory goes by the copy engine's rectangle packet.
static void rectangles() {
    const size_t host_width = 100, width = 37, height = 29, x = 5, y = 3, row = width * sizeof(int);
    int *host, *device;
    size_t pitch;
    OK(hipHostMalloc(&host, host_width * 40 * sizeof(int)));
    std::iota(host, host + host_width * 40, 0);
    OK(hipMallocPitch((void **)&device, &pitch, row, height));
    OK(hipMemcpy2D(device, pitch, host + y * host_width + x, host_width * sizeof(int), row, height, hipMemcpyHostToDevice));
    Ints pageable(width * height);
    OK(hipMemcpy2D(pageable.data(), row, device, pitch, row, height, hipMemcpyDeviceToHost));
    OK(hipMemcpy2D(host, row, device, pitch, row, height, hipMemcpyDeviceToHost));
    for (size_t i = 0; i < width * height; i++) {
        int expected = (y + i / width) * host_width + x + i % width;
        CHECK(pageable[i] == expected && host[i] == expected);
    }
    CHECK(host[width * height] == width * height);
}

__global__ void wait_for_host(volatile int *flag, int *values) {
    while (*flag == 0) __threadfence_system();
    values[threadIdx.x] *= 2;
}

// The second stream must wait for the first, which waits for the host.
static void streams() {
    hipStream_t first, second;
    hipEvent_t start, doubled;
    int *flag, *values = upload(counting(64));
    OK(hipHostMalloc(&flag, sizeof(int), hipHostMallocCoherent));
    *flag = 0;
    OK(hipStreamCreateWithFlags(&first, hipStreamNonBlocking));
    OK(hipStreamCreateWithFlags(&second, hipStreamNonBlocking));
    OK(hipEventCreate(&start));
    OK(hipEventCreate(&doubled));
    OK(hipEventRecord(start, first));
    OK(hipEventSynchronize(start));
    wait_for_host<<<1, 64, 0, first>>>(flag, values);
    OK(hipEventRecord(doubled, first));
    OK(hipStreamWaitEvent(second, doubled, 0));
    launch_add(values, 64, 1, second);
    usleep(20000);
    CHECK(hipEventQuery(doubled) == hipErrorNotReady && hipStreamQuery(second) == hipErrorNotReady);
    __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
    OK(hipStreamSynchronize(second));
    float milliseconds;
    OK(hipEventSynchronize(doubled));
    OK(hipEventElapsedTime(&milliseconds, start, doubled));
    CHECK(milliseconds >= 19);
    Ints result = download(values, 64);
    for (int i = 0; i < 64; i++) CHECK(result[i] == 2 * i + 1);
    OK(hipStreamDestroy(first));
    OK(hipStreamDestroy(second));
}

// More streams than hardware queues, and more packets than a ring holds.
static void threads() {
    std::vector<std::thread> threads;
    for (int t = 0; t < 6; t++)
        threads.emplace_back([] {
            hipStream_t stream;
            OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
            int *values = upload(counting(10));
            for (int i = 0; i < 9000; i++) launch_add(values, 10, 1, stream);
            OK(hipStreamSynchronize(stream));
            CHECK(download(values, 10) == counting(10, 9000));
        });
    for (auto &thread : threads) thread.join();
}

template <int size>
__global__ void private_table(int *values) {
    volatile int table[size];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int k = 0; k < size; k += size / 16) table[k] = i + k;
    values[i] = table[values[i] % 16 * (size / 16)];
}

template <int size>
static void use_scratch() {
    const int count = 20480;
    int *values = upload(counting(count));
    private_table<size><<<count / 256, 256>>>(values);
    Ints result = download(values, count);
    for (int i = 0; i < count; i++) CHECK(result[i] == i + i % 16 * (size / 16));
}

// The queue's scratch grows, and the largest is lent for one dispatch at a time.
static void scratch() {
    use_scratch<16>();
    use_scratch<256>();
    use_scratch<8192>();
    use_scratch<8192>();
    use_scratch<16>();
}

__global__ void reverse_twice(int *values) {
    __shared__ int fixed[256];
    extern __shared__ int dynamic[];
    int *own = values + blockIdx.x * 256 + threadIdx.x;
    fixed[threadIdx.x] = *own;
    __syncthreads();
    dynamic[threadIdx.x] = fixed[255 - threadIdx.x] + 5;
    __syncthreads();
    *own = dynamic[255 - threadIdx.x];
}

static void lds() {
    int *values = upload(counting(4096));
    reverse_twice<<<16, 256, 256 * sizeof(int)>>>(values);
    CHECK(download(values, 4096) == counting(4096, 5));
}

__global__ void count_up(int *counter) { atomicAdd_system(counter + threadIdx.x % 2, 1); }

// The host adds to the same counters while the kernel runs.
static void atomics() {
    int *counters, added = 0;
    OK(hipHostMalloc(&counters, 2 * sizeof(int), hipHostMallocCoherent));
    counters[0] = counters[1] = 0;
    count_up<<<1000, 256>>>(counters);
    for (; hipStreamQuery(nullptr) == hipErrorNotReady; added++) __atomic_add_fetch(counters, 1, __ATOMIC_SEQ_CST);
    CHECK(counters[0] == 128000 + added && counters[1] == 128000);
}

__global__ void greet() {
    if (threadIdx.x == 70) printf("work-item %d of group %d: %s %.2f\n", (int)threadIdx.x, (int)blockIdx.x, "hello", 1.5);
}

static void print() {
    greet<<<3, 128>>>();
    OK(hipDeviceSynchronize());
}

__global__ void through_heap(int *values) {
    volatile int *cell = (int *)malloc(40);
    cell[9] = values[threadIdx.x];
    values[threadIdx.x] = cell[9] + 3;
    free((void *)cell);
}

static void heap() {
    int *values = upload(counting(64));
    through_heap<<<1, 64>>>(values);
    CHECK(download(values, 64) == counting(64, 3));
}

// A child of a process that uses the GPU, which then replaces itself by another that does.
static void children() {
    vector_add();
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) execl("/proc/self/exe", "child", "vector-add", "replace", nullptr);
    vector_add();
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void replace() {
    fflush(stdout);
    CHECK(execl("/proc/self/exe", "replacement", "lds", nullptr) != -1);
}

static void memset_only() {
    int *values = upload(counting(1000));
    OK(hipMemset(values, 0, 4000));
    CHECK(download(values, 1000) == Ints(1000));
}

static void large_allocation() {
    int *values;
    CHECK(hipMalloc(&values, 1 << 30) == hipErrorOutOfMemory);
}

static void load_module() {
    hipModule_t module;
    OK(hipModuleLoad(&module, "kernel.co"));
}

// Never ends by itself.
static void hang() {
    wait_for_host<<<1, 1>>>(upload({0}), nullptr);
    puts("hanging");
    fflush(stdout);
    OK(hipDeviceSynchronize());
}

__global__ void store(int *values, long index) {
    if (blockIdx.x == 2) values[index] = 1; // STORE
}

static void wild_pointer() {
    int *values;
    OK(hipMalloc(&values, (64 << 20) - 100)); // ALLOCATE
    store<<<4, 64>>>(values, 16 << 20); // LAUNCH
    OK(hipDeviceSynchronize());
}

static void freed_pointer() {
    int *values = upload(counting(1 << 20));
    store<<<1, 1>>>(values, 0);
    OK(hipFree(values)); // FREE
    store<<<4, 64>>>(values, 10);
    OK(hipDeviceSynchronize());
}

static void host_pointer() {
    int on_the_stack = 0;
    launch_add(upload(counting(1001)), 1001, 1);
    store<<<4, 64>>>(&on_the_stack, 0);
    OK(hipDeviceSynchronize());
}

__global__ void insist(int limit) { assert((int)threadIdx.x < limit); }

static void assertion() {
    insist<<<1, 64>>>(63);
    OK(hipDeviceSynchronize());
}

__global__ void odd_instruction(bool illegal) {
    if (illegal) asm volatile(".long 0xffffffff"); // ILLEGAL
    // s_cbranch_g_fork, which no compiler emits.
    else asm volatile(".long 0x94800200");
}

static void illegal_instruction() {
    odd_instruction<<<1, 1>>>(true);
    OK(hipDeviceSynchronize());
}

static void unimplemented_instruction() {
    odd_instruction<<<1, 1>>>(false);
    OK(hipDeviceSynchronize());
}

int main(int count, char **names) {
    const std::map<std::string, void (*)()> cases = {
        {"vector-add", vector_add}, {"copies", copies}, {"host-memory", host_memory}, {"rectangles", rectangles}, {"streams", streams}, {"threads", threads}, {"scratch", scratch}, {"lds", lds}, {"atomics", atomics}, {"print", print}, {"heap", heap}, {"children", children}, {"replace", replace}, {"memset-only", memset_only}, {"large-allocation", large_allocation}, {"load-module", load_module}, {"hang", hang}, {"wild-pointer", wild_pointer}, {"freed-pointer", freed_pointer}, {"host-pointer", host_pointer}, {"assertion", assertion}, {"illegal-instruction", illegal_instruction}, {"unimplemented-instruction", unimplemented_instruction}};
    for (int i = 1; i < count; i++) {
        cases.at(names[i])();
        printf("%s ok\n", names[i]);
        fflush(stdout);
    }
}
