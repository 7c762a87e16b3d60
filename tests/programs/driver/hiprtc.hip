// Builds a kernel as it runs. With an argument, it gives the kernel a null pointer.
#include <hip/hip_runtime.h>
#include <hip/hiprtc.h>

#include <vector>

#include "check.h"

static const char *SOURCE = "extern \"C\" __global__ void square(int *values) {\n"
                            "  values[threadIdx.x] = threadIdx.x * threadIdx.x;\n"
                            "}\n";

static void launch(hipFunction_t kernel, int *values) {
    void *arguments[] = {&values};
    OK(hipModuleLaunchKernel(kernel, 1, 1, 1, 100, 1, 1, 0, nullptr, arguments, nullptr));
    OK(hipDeviceSynchronize());
}

int main(int argument_count, char **) {
    hiprtcProgram program;
    size_t size;
    OK(hiprtcCreateProgram(&program, SOURCE, "square.hip", 0, nullptr, nullptr));
    OK(hiprtcCompileProgram(program, 0, nullptr));
    OK(hiprtcGetCodeSize(program, &size));
    std::vector<char> code(size);
    OK(hiprtcGetCode(program, code.data()));

    hipModule_t module;
    hipFunction_t kernel;
    int *values;
    OK(hipModuleLoadData(&module, code.data()));
    OK(hipModuleGetFunction(&kernel, module, "square"));
    OK(hipHostMalloc(&values, 100 * sizeof(int)));
    launch(kernel, argument_count > 1 ? nullptr : values);
    for (int i = 0; i < 100; i++) CHECK(values[i] == i * i);
    puts("hiprtc ok");
}
