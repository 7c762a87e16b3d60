// with_hip kernels | memory | streams | runtime: runs a set of cases, marked as in kernels.cl.
// with_hip NAME: runs one of the programs in ../bugs, which would take long to compile one by one.
#include <hip/hip_runtime.h>

#include "../bugs/gpu.h"
#include "sizes.h"

using Kernel = void (*)(int *, int *, int *, int);

struct Listed {
    static inline Kernel kernels[100];
    static inline int count;
    Listed(Kernel kernel) { kernels[count++] = kernel; }
};

#include "kernels.cl"
#include "memory.h"
#include "runtime.h"
#include "streams.h"

// clang-format off
namespace clean_last_block {
#include "../bugs/clean_last_block.hip"
}
namespace clean_reduce {
#include "../bugs/clean_reduce.hip"
}
namespace global_race {
#include "../bugs/global_race.hip"
}
namespace missing_barrier {
#include "../bugs/missing_barrier.hip"
}
namespace overrun_by_one {
#include "../bugs/overrun_by_one.hip"
}
namespace shared_overrun {
#include "../bugs/shared_overrun.hip"
}
namespace split_barrier {
#include "../bugs/split_barrier.hip"
}
namespace unset_global {
#include "../bugs/unset_global.hip"
}
namespace unset_shared {
#include "../bugs/unset_shared.hip"
}
namespace use_after_free {
#include "../bugs/use_after_free.hip"
}
// clang-format on

namespace kernels {
int main() {
    for (int index = 0; index < Listed::count; index++) {
        int *in = allocate<int>(N), *out = allocate<int>(N), *cleared = zeros<int>(N);
        OK(hipMemcpy(in, counting(), BYTES, hipMemcpyHostToDevice));
        Listed::kernels[index]<<<GROUPS, GROUP_SIZE>>>(in, out, cleared, N);
        for (int *buffer : {in, out, cleared}) OK(hipFree(buffer));
    }
    return finish();
}
} // namespace kernels

#define CASE(name) \
    if (!strcmp(arguments[index], #name)) status = name::main()

int main(int count, char **arguments) {
    for (int index = 1; index < count; index++) {
        int status = 2;
        CASE(kernels);
        CASE(memory);
        CASE(streams);
        CASE(runtime);
        CASE(crash);
        CASE(hang);
        CASE(clean_last_block);
        CASE(clean_reduce);
        CASE(global_race);
        CASE(missing_barrier);
        CASE(overrun_by_one);
        CASE(shared_overrun);
        CASE(split_barrier);
        CASE(unset_global);
        CASE(unset_shared);
        CASE(use_after_free);
        if (status != 0) return status;
    }
    puts("done");
}
