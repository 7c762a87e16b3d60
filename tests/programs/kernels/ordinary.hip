// Ordinary kernels of every kind. Runs the cases that the arguments name, or all of them.
#include <algorithm>
#include <cstdlib>
#include <random>
#include <set>
#include <string>

#include "atomics.h"
#include "calls.h"
#include "floats.h"
#include "fused.h"
#include "integers.h"
#include "maths.h"
#include "memory.h"
#include "waves.h"

static const char *current_case;
static std::mt19937_64 random_bits(1);

void Thread::report(const char *text, size_t size, u64 found, u64 wanted) {
    static std::set<std::pair<const char *, const char *>> reported;
    failures++;
    if (!reported.insert({current_case, text}).second) return;
    const Input &in = input();
    printf("%s: %s (%zu bytes) is %#llx, not %#llx, in thread %d\n", current_case, text, size, found, wanted, index);
    printf("    integers %#llx %#llx %#llx", in.a, in.b, in.c);
    for (int i = 0; i < 3; i++) printf(" | %a %a %a", in.doubles[i], in.floats[i], (double)in.halves[i]);
    printf("\n");
}

static u64 some_integer() {
    u64 power = 1ull << ((8 << random_bits() % 4) - 1);
    switch (random_bits() % 8) {
    case 0: return random_bits() % 5 - 2;
    case 1: return power - random_bits() % 2;
    case 2: return -power;
    case 3: return random_bits() >> random_bits() % 64;
    case 4: return -(random_bits() >> random_bits() % 64);
    default: return random_bits();
    }
}

template <class T>
static T some_float(double least, double least_normal, double greatest) {
    const double edges[] = {0, 0.5, 1, 1.5, 2.5, least, least_normal, greatest, INFINITY, NAN};
    double sign = random_bits() % 2 ? 1 : -1, fraction = std::ldexp(random_bits() >> 11, -53);
    T any = bits_as<T>(random_bits());
    switch (random_bits() % 8) {
    case 0: return sign * edges[random_bits() % std::size(edges)];
    case 1: return sign * fraction * least_normal;
    // Arithmetic quietens a signalling NaN, on which the two maths libraries need not agree.
    case 2: return any == any ? any : (T)NAN;
    case 3: return sign * fraction * 1000;
    case 4: return sign * fraction * 10;
    default: return sign * fraction * 2;
    }
}

static void check(hipError_t status) {
    if (status == hipSuccess) return;
    printf("%s\n", hipGetErrorString(status));
    exit(2);
}

int main(int argc, char **argv) {
    std::vector<Input> inputs(THREADS);
    for (Input &input : inputs) {
        input = {some_integer(), some_integer(), some_integer(), {}, {}, {}};
        for (double &value : input.doubles) value = some_float<double>(0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023);
        for (float &value : input.floats) value = some_float<float>(0x1p-149, 0x1p-126, 0x1.fffffep127);
        for (f16 &value : input.halves) value = some_float<f16>(0x1p-24, 0x1p-14, 65504);
    }
    std::vector<u64> results(THREADS * MAX_RESULTS), cells(THREADS * 8);
    Input *gpu_inputs;
    u64 *gpu_results, *gpu_cells;
    int wave_size;
    check(hipDeviceGetAttribute(&wave_size, hipDeviceAttributeWarpSize, 0));
#if HIP_VERSION >= 50700000
    check(hipDeviceSetLimit(hipLimitStackSize, 8192));
#endif
    check(hipMalloc(&gpu_inputs, THREADS * sizeof(Input)));
    check(hipMalloc(&gpu_results, results.size() * sizeof(u64)));
    check(hipMalloc(&gpu_cells, cells.size() * sizeof(u64)));
    check(hipMemcpy(gpu_inputs, inputs.data(), THREADS * sizeof(Input), hipMemcpyHostToDevice));

    std::set<std::string> chosen(argv + 1, argv + argc);
    int count = 0, failures = 0;
    for (const Case &one : cases) {
        if (!chosen.empty() && !chosen.count(one.name)) continue;
        current_case = one.name;
        check(hipMemset(gpu_results, 0xa5, results.size() * sizeof(u64)));
        one.kernel<<<THREADS / GROUP, GROUP>>>(gpu_inputs, gpu_results, gpu_cells);
        check(hipGetLastError());
        check(hipMemcpy(results.data(), gpu_results, results.size() * sizeof(u64), hipMemcpyDeviceToHost));
        for (int index = 0; index < THREADS; index++) {
            Thread thread{inputs.data(), &results[index], cells.data(), index, wave_size, 0};
            one.on_host(thread);
            failures += thread.failures;
        }
        count++;
        fflush(stdout);
    }
    printf("%d cases, %d wrong results\n", count, failures);
    return count == 0 || failures != 0;
}
