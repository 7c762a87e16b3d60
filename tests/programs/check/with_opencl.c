// with_opencl FILE OPTIONS: runs each kernel of FILE as kernels.cl describes, after naming it.
// with_opencl FILE OPTIONS buffers: runs the kernels of buffers.cl on each kind of buffer.
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "sizes.h"

static cl_context context;
static cl_command_queue queue, other_queue;
static cl_program program;

static cl_mem buffer(cl_mem_flags flags, const void *host) {
    cl_mem made = clCreateBuffer(context, flags, BYTES, (void *)host, NULL); // ALLOCATE
    CHECK(made);
    return made;
}

static cl_mem cleared(void) {
    cl_mem made = buffer(0, NULL);
    OK(clEnqueueFillBuffer(queue, made, &(int){0}, sizeof(int), 0, BYTES, 0, NULL, NULL));
    return made;
}

static void launch(cl_command_queue on, cl_kernel kernel, const cl_event *after, cl_event *done) {
    size_t items = GROUPS * GROUP_SIZE, group = GROUP_SIZE;
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, &group, after != NULL, after, done));
    OK(clFlush(on));
}

static void run_each(void) {
    cl_kernel kernels[200];
    cl_uint count;
    OK(clCreateKernelsInProgram(program, 200, kernels, &count));
    for (cl_uint index = 0; index < count; index++) {
        char name[100];
        OK(clGetKernelInfo(kernels[index], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
        fprintf(stderr, "running %s\n", name);
        cl_mem buffers[] = {buffer(CL_MEM_COPY_HOST_PTR, counting()), buffer(0, NULL), cleared()};
        for (int i = 0; i < 3; i++) OK(clSetKernelArg(kernels[index], i, sizeof(cl_mem), &buffers[i]));
        OK(clSetKernelArg(kernels[index], 3, sizeof(int), &(int){N}));
        launch(queue, kernels[index], NULL, NULL);
        OK(clFinish(queue));
        for (int i = 0; i < 3; i++) OK(clReleaseMemObject(buffers[i]));
    }
}

// A kernel of buffers.cl, which takes so many numbers. Its first argument may be yet to come.
static cl_kernel taking(const char *name, cl_mem data, int count) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    cl_mem sink = clCreateBuffer(context, 0, 2 * BYTES, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof data, &data));
    OK(clSetKernelArg(kernel, 1, sizeof sink, &sink));
    OK(clSetKernelArg(kernel, 2, sizeof count, &count));
    return kernel;
}

static void take(const char *name, cl_mem data, int count) {
    launch(queue, taking(name, data, count), NULL, NULL);
    OK(clFinish(queue));
}

static void take_shared(const char *name, void *data, int count) {
    cl_kernel kernel = taking(name, NULL, count);
    OK(clSetKernelArgSVMPointer(kernel, 0, data));
    launch(queue, kernel, NULL, NULL);
    OK(clFinish(queue));
}

static cl_mem written_by_mapping(cl_mem_flags flags) {
    cl_mem made = buffer(flags, NULL);
    void *mapped = clEnqueueMapBuffer(queue, made, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
    memcpy(mapped, counting(), BYTES);
    OK(clEnqueueUnmapMemObject(queue, made, mapped, 0, NULL, NULL));
    return made;
}

static void use_buffers(void) {
    take("used_in_place", buffer(CL_MEM_USE_HOST_PTR, counting()), N + 1);
    take("allocated_on_the_host", written_by_mapping(CL_MEM_ALLOC_HOST_PTR), N + 1);
    take("correct", written_by_mapping(0), N);

    cl_mem half = buffer(0, NULL), copy = cleared();
    OK(clEnqueueWriteBuffer(queue, half, CL_TRUE, 0, BYTES / 2, counting(), 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(queue, half, copy, 0, 0, BYTES, 0, NULL, NULL));
    take("half_copied", copy, N);
    cl_buffer_region last_part = {2048, BYTES - 2048};
    take("last_part", clCreateSubBuffer(cleared(), 0, CL_BUFFER_CREATE_TYPE_REGION, &last_part, NULL), N - 511);

    int *coarse = clSVMAlloc(context, 0, BYTES, 0), *fine = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, coarse, BYTES, 0, NULL, NULL));
    memcpy(coarse, counting(), BYTES);
    memcpy(fine, counting(), BYTES);
    OK(clEnqueueSVMUnmap(queue, coarse, 0, NULL, NULL));
    take_shared("coarse_grained", coarse, N + 1);
    take_shared("fine_grained", fine, N + 1);
    cl_kernel stale = taking("released", NULL, N);
    clSVMFree(context, coarse);
    OK(clSetKernelArgSVMPointer(stale, 0, coarse));
    launch(queue, stale, NULL, NULL);
    OK(clFinish(queue));

    cl_mem data = cleared();
    cl_event produced;
    launch(queue, taking("produce", data, N), NULL, &produced);
    launch(other_queue, taking("correct", data, N), &produced, NULL);
    OK(clFinish(other_queue));
}

int main(int count, char **arguments) {
    CHECK(count >= 3);
    static char text[1 << 18];
    FILE *file = fopen(arguments[1], "rb");
    CHECK(file && fread(text, 1, sizeof text - 1, file));

    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    other_queue = clCreateCommandQueue(context, device, 0, NULL);
    const char *source = text;
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, arguments[2], NULL, NULL) != CL_SUCCESS) {
        OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL));
        fputs(text, stderr);
        return 1;
    }
    if (count > 3) use_buffers();
    else run_each();
    puts("done");
}
