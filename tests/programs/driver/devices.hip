// Several GPUs, and the kinds of memory and of launch beyond the plain ones. A case checks its own
// results, then prints its name.
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "check.h"

using Ints = std::vector<int>;
constexpr int COUNT = 1000;
constexpr size_t BYTES = COUNT * sizeof(int);

static Ints counting(int first = 0) {
    Ints values(COUNT);
    std::iota(values.begin(), values.end(), first);
    return values;
}

static int *allocate() {
    int *device;
    OK(hipMalloc(&device, BYTES)); // ALLOCATE
    return device;
}

static int *upload(int *device = allocate()) {
    OK(hipMemcpy(device, counting().data(), BYTES, hipMemcpyHostToDevice));
    return device;
}

static Ints download(const int *device) {
    Ints values(COUNT, -1);
    OK(hipMemcpy(values.data(), device, BYTES, hipMemcpyDeviceToHost));
    return values;
}

__device__ int bias;

__global__ void add(int *values, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= COUNT) return;
    int sum = values[i] + amount + bias; // LOAD
    values[i] = sum; // STORE
}

static void launch_add(int *values, int amount, hipStream_t stream = nullptr) {
    add<<<(COUNT + 255) / 256, 256, 0, stream>>>(values, amount);
}

static void add_now(int *values, int amount) {
    launch_add(values, amount);
    OK(hipDeviceSynchronize());
}

static int gpus() {
    int count;
    OK(hipGetDeviceCount(&count));
    return count;
}

static int runtime_version() {
    int version;
    OK(hipRuntimeGetVersion(&version));
    return version;
}

static void describe() {
    for (int gpu = 0; gpu < gpus(); gpu++) {
        hipDeviceProp_t properties;
        OK(hipGetDeviceProperties(&properties, gpu));
        printf("bus %d: %d units, %zu MiB\n", properties.pciBusID, properties.multiProcessorCount, properties.totalGlobalMem >> 20);
    }
}

// Each GPU has its own memory to run out of.
static void exhaust() {
    std::vector<void *> blocks(gpus());
    for (int gpu = 0; gpu < gpus(); gpu++) {
        size_t free, total;
        OK(hipSetDevice(gpu));
        OK(hipMemGetInfo(&free, &total));
        CHECK(free > total / 4 * 3);
        OK(hipMalloc(&blocks[gpu], total / 2));
        void *more;
        CHECK(hipMalloc(&more, total / 2 + (2 << 20)) == hipErrorOutOfMemory);
    }
    for (void *block : blocks) OK(hipFree(block));
    OK(hipSetDevice(0));
}

// Each has its own copy of a device variable too.
static void each_gpu() {
    std::vector<int *> values;
    for (int gpu = 0; gpu < gpus(); gpu++) {
        OK(hipSetDevice(gpu));
        OK(hipMemcpyToSymbol(HIP_SYMBOL(bias), &gpu, sizeof gpu));
        values.push_back(upload());
    }
    for (int gpu = 0; gpu < gpus(); gpu++) {
        OK(hipSetDevice(gpu));
        add_now(values[gpu], 10);
        CHECK(download(values[gpu]) == counting(10 + gpu));
        const int zero = 0;
        OK(hipMemcpyToSymbol(HIP_SYMBOL(bias), &zero, sizeof zero));
    }
    OK(hipSetDevice(0));
}

static void peer_copies() {
    int *first = upload();
    hipStream_t stream, other;
    hipEvent_t event;
    OK(hipStreamCreate(&stream));
    OK(hipEventCreate(&event));
    OK(hipSetDevice(1));
    OK(hipStreamCreate(&other));
    int *second = allocate();
    OK(hipMemcpyPeer(second, 1, first, 0, BYTES));
    OK(hipDeviceSynchronize());
    CHECK(download(second) == counting());
    OK(hipSetDevice(0));
    launch_add(first, 1, stream);
    OK(hipMemcpyPeerAsync(second, 1, first, 0, BYTES, stream));
    OK(hipEventRecord(event, stream));
    OK(hipSetDevice(1));
    OK(hipStreamWaitEvent(other, event, 0));
    launch_add(second, 2, other);
    OK(hipStreamSynchronize(other));
    CHECK(download(second) == counting(3));
    OK(hipSetDevice(0));
}

static void peer_access() {
    int *earlier = upload(), can = 0;
    add_now(earlier, 1);
    OK(hipSetDevice(1));
    OK(hipDeviceCanAccessPeer(&can, 1, 0));
    CHECK(can);
    OK(hipDeviceEnablePeerAccess(0, 0));
    OK(hipSetDevice(0));
    OK(hipDeviceEnablePeerAccess(1, 0));
    int *later = upload();
    OK(hipSetDevice(1));
    add_now(earlier, 2);
    add_now(later, 5);
    OK(hipSetDevice(0));
    CHECK(download(earlier) == counting(3) && download(later) == counting(5));
}

static void no_peer_access() {
    int *values = upload();
    OK(hipSetDevice(1));
    add_now(values, 1);
}

// Two GPUs write the same memory, and nothing orders them.
static void peer_race() {
    int *values;
    OK(hipMallocManaged(&values, BYTES));
    for (int gpu : {0, 1}) {
        OK(hipSetDevice(gpu));
        add_now(upload(), 0);
    }
    for (int gpu : {0, 1}) {
        OK(hipSetDevice(gpu));
        launch_add(values, 1);
    }
    for (int gpu : {0, 1}) {
        OK(hipSetDevice(gpu));
        OK(hipDeviceSynchronize());
    }
}

static void add_on_every_gpu(int *host, int *(*for_gpu)(int *)) {
    std::iota(host, host + COUNT, 0);
    for (int gpu = gpus() - 1; gpu >= 0; gpu--) {
        OK(hipSetDevice(gpu));
        add_now(for_gpu(host), 2);
    }
    CHECK(Ints(host, host + COUNT) == counting(2 * gpus()));
}

static void managed() {
    int *values;
    OK(hipMallocManaged(&values, BYTES));
    OK(hipMemAdvise(values, BYTES, hipMemAdviseSetPreferredLocation, 0));
    OK(hipMemAdvise(values, BYTES, hipMemAdviseSetReadMostly, 0));
    add_on_every_gpu(values, [](int *same) {
        int gpu;
        OK(hipGetDevice(&gpu));
        OK(hipMemPrefetchAsync(same, BYTES, gpu));
        return same;
    });
    OK(hipMemPrefetchAsync(values, BYTES, hipCpuDeviceId));
    OK(hipDeviceSynchronize());
    OK(hipFree(values));
}

static void registered() {
    Ints values(COUNT);
    OK(hipHostRegister(values.data(), BYTES, hipHostRegisterPortable | hipHostRegisterMapped));
    add_on_every_gpu(values.data(), [](int *host) {
        void *device;
        OK(hipHostGetDevicePointer(&device, host, 0));
        return static_cast<int *>(device);
    });
    OK(hipHostUnregister(values.data()));
}

static void graphs() {
    int *values = allocate(), *host;
    OK(hipHostMalloc(&host, BYTES));
    std::iota(host, host + COUNT, 0);
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphExec_t ready;
    OK(hipStreamCreate(&stream));
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    OK(hipMemcpyAsync(values, host, BYTES, hipMemcpyHostToDevice, stream));
    launch_add(values, 1, stream);
    launch_add(values, 2, stream);
    OK(hipMemcpyAsync(host, values, BYTES, hipMemcpyDeviceToHost, stream));
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
    for (int round = 1; round <= 3; round++) {
        OK(hipGraphLaunch(ready, stream));
        OK(hipStreamSynchronize(stream));
        CHECK(Ints(host, host + COUNT) == counting(3 * round));
    }
    OK(hipGraphExecDestroy(ready));
}

// Each round, every group takes what its neighbour wrote in the last.
__global__ void pass_along(int *cells, int rounds, bool is_careful) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    int held = blockIdx.x;
    for (int round = 0; round < rounds; round++) {
        if (threadIdx.x == 0) cells[blockIdx.x] = held;
        grid.sync();
        held = cells[(blockIdx.x + 1) % gridDim.x];
        if (is_careful) grid.sync();
    }
    if (threadIdx.x == 0) cells[blockIdx.x] = held;
}

// The grid is as large as the runtime allows, and runs on every GPU at once.
template <bool IS_CAREFUL>
static void cooperative() {
    hipDeviceProp_t properties;
    int per_unit, rounds = 3;
    bool is_careful = IS_CAREFUL;
    OK(hipGetDeviceProperties(&properties, 0));
    CHECK(properties.cooperativeLaunch);
    OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, pass_along, 256, 0));
    const int groups = per_unit * properties.multiProcessorCount;
    CHECK(groups > 1 && groups <= COUNT);
    std::vector<int *> cells(gpus());
    for (int gpu = 0; gpu < gpus(); gpu++) {
        OK(hipSetDevice(gpu));
        cells[gpu] = upload();
        void *arguments[] = {&cells[gpu], &rounds, &is_careful};
        OK(hipLaunchCooperativeKernel(pass_along, groups, 256, arguments, 0, nullptr));
    }
    for (int gpu = gpus() - 1; gpu >= 0; gpu--) {
        OK(hipSetDevice(gpu));
        OK(hipDeviceSynchronize());
        Ints found = download(cells[gpu]);
        for (int group = 0; group < groups; group++) CHECK(!is_careful || found[group] == (group + rounds) % groups);
    }
}

// Runs another case in a new process, whose standard input is the other end of the returned socket.
static int start_helper(const char *name) {
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    if (fork() == 0) {
        dup2(ends[1], 0);
        dup2(ends[1], 1);
        execl("/proc/self/exe", "helper", name, nullptr);
        _exit(1);
    }
    close(ends[1]);
    return ends[0];
}

static void await_helper() {
    int status;
    CHECK(wait(&status) > 0 && status == 0);
}

// Only the other process sets the values.
static void share_by_name() {
    allocate();
    int *values = allocate();
    hipIpcMemHandle_t handle;
    OK(hipIpcGetMemHandle(&handle, values));
    CHECK(write(start_helper("open-by-name"), &handle, sizeof handle) == sizeof handle);
    await_helper();
    add_now(values, 1);
    CHECK(download(values) == counting(5));
    OK(hipFree(values));
}

static void open_by_name() {
    hipIpcMemHandle_t handle;
    void *values;
    CHECK(read(0, &handle, sizeof handle) == sizeof handle);
    // The only flag has had the value 1 since HIP 6, and the headers may be older.
    OK(hipIpcOpenMemHandle(&values, handle, runtime_version() >= 60000000));
    add_now(upload(static_cast<int *>(values)), 4);
    OK(hipIpcCloseMemHandle(values));
}

#if HIP_VERSION_MAJOR > 5 || HIP_VERSION_MINOR > 2
constexpr size_t PIECE = 2 << 20;

static hipMemGenericAllocationHandle_t make_piece() {
    hipMemAllocationProp properties = {};
    properties.type = hipMemAllocationTypePinned;
    properties.location = {hipMemLocationTypeDevice, 0};
    properties.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
    hipMemGenericAllocationHandle_t piece;
    OK(hipMemCreate(&piece, PIECE, &properties, 0));
    return piece;
}

static char *map_pieces(const std::vector<hipMemGenericAllocationHandle_t> &pieces) {
    void *start;
    OK(hipMemAddressReserve(&start, pieces.size() * PIECE, 0, nullptr, 0));
    char *place = static_cast<char *>(start);
    for (auto piece : pieces) {
        OK(hipMemMap(place, PIECE, 0, piece, 0));
        for (int gpu = 0; gpu < gpus(); gpu++) {
            hipMemAccessDesc access = {{hipMemLocationTypeDevice, gpu}, hipMemAccessFlagsProtReadWrite};
            OK(hipMemSetAccess(place, PIECE, &access, 1));
        }
        place += PIECE;
    }
    return static_cast<char *>(start);
}

// The values straddle two pieces, and show again where the same two are mapped a second time.
static void virtual_memory() {
    auto first = make_piece(), second = make_piece();
    char *start = map_pieces({first, second, first, second});
    int *values = reinterpret_cast<int *>(start + PIECE) - COUNT / 2;
    int *again = values + 2 * PIECE / sizeof(int);
    add_now(values, 3);
    OK(hipSetDevice(gpus() - 1));
    add_now(again, 4);
    OK(hipSetDevice(0));
    int found[2];
    for (int side : {0, 1}) OK(hipMemcpy(&found[side], values + side * (COUNT - 1), sizeof(int), hipMemcpyDeviceToHost));
    CHECK(found[0] == 7 && found[1] == 7);
    for (int piece = 0; piece < 4; piece++) OK(hipMemUnmap(start + piece * PIECE, PIECE));
    OK(hipMemRelease(first));
    OK(hipMemRelease(second));
    OK(hipMemAddressFree(start, 4 * PIECE));
}

static void unmapped_piece() {
    char *start = map_pieces({make_piece()});
    OK(hipMemUnmap(start, PIECE));
    add_now(reinterpret_cast<int *>(start), 1);
}

// The descriptor alone keeps the memory while the helper starts.
static void share_by_descriptor() {
    auto piece = make_piece();
    char *start = map_pieces({piece});
    upload(reinterpret_cast<int *>(start));
    int exported;
    OK(hipMemExportToShareableHandle(&exported, piece, hipMemHandleTypePosixFileDescriptor, 0));
    const int inherited = dup(exported);
    close(exported);
    OK(hipMemUnmap(start, PIECE));
    OK(hipMemRelease(piece));
    CHECK(write(start_helper("open-descriptor"), &inherited, sizeof inherited) == sizeof inherited);
    await_helper();
}

static void open_descriptor() {
    int descriptor;
    CHECK(read(0, &descriptor, sizeof descriptor) == sizeof descriptor);
    // Older runtimes take its address.
    void *shared = runtime_version() < 70100000 ? &descriptor : reinterpret_cast<void *>(static_cast<intptr_t>(descriptor));
    hipMemGenericAllocationHandle_t piece;
    OK(hipMemImportFromShareableHandle(&piece, shared, hipMemHandleTypePosixFileDescriptor));
    int *values = reinterpret_cast<int *>(map_pieces({piece}));
    add_now(values, 6);
    CHECK(download(values) == counting(6));
}
#endif

int main(int count, char **names) {
    std::map<std::string, void (*)()> cases = {{"describe", describe}, {"exhaust", exhaust}, {"each-gpu", each_gpu}, {"peer-copies", peer_copies}, {"peer-access", peer_access}, {"no-peer-access", no_peer_access}, {"peer-race", peer_race}, {"managed", managed}, {"registered", registered}, {"graphs", graphs}, {"cooperative", cooperative<true>}, {"one-sync-too-few", cooperative<false>}, {"share-by-name", share_by_name}, {"open-by-name", open_by_name}};
#if HIP_VERSION_MAJOR > 5 || HIP_VERSION_MINOR > 2
    cases.insert({{"virtual-memory", virtual_memory}, {"unmapped-piece", unmapped_piece}, {"share-by-descriptor", share_by_descriptor}, {"open-descriptor", open_descriptor}});
#endif
    for (int i = 1; i < count; i++) {
        cases.at(names[i])();
        printf("%s ok\n", names[i]);
        fflush(stdout);
    }
}
