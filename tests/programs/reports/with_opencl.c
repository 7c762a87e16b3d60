// with_opencl KERNEL FILE OPTIONS: builds FILE, which is kernels.cl, and runs one of its kernels.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#include "host.h"

int main(int count, char **arguments) {
    CHECK(count == 4);
    static char text[1 << 16];
    FILE *file = fopen(arguments[2], "rb");
    CHECK(file && fread(text, 1, sizeof text - 1, file));

    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    const char *source = text;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 1, &device, arguments[3], NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, arguments[1], NULL);

    static int numbers[ITEMS];
    cl_mem data = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, numbers, NULL); // ALLOCATE
    long far = far_for(arguments[1]);
    size_t items = ITEMS, group = GROUP;
    OK(clSetKernelArg(kernel, 0, sizeof data, &data));
    // This launch lacks an argument, and must not be taken for the next.
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL) != 0);
    OK(clSetKernelArg(kernel, 1, sizeof far, &far));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL)); // LAUNCH
    announce("launched");
    OK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, BYTES, numbers, 0, NULL, NULL));
    check_sums(numbers);
}
