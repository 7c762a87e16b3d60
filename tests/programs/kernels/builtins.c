// Runs every kernel of builtins.cl, to save the results or to compare them with saved ones.
//
//   builtins save|compare RESULTS SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 256,
       GROUP = 64,
       MAX_RESULTS = 160 };

typedef struct {
    cl_ulong a, b, c;
    double p, q;
    float x, y;
} Input;

typedef struct {
    union {
        cl_ulong bits;
        double real;
    };
    float tolerance;
    int line;
} Result;

static cl_int status;

static void check(const char *what) {
    if (status == CL_SUCCESS) return;
    printf("%s failed with %d\n", what, status);
    exit(2);
}

static cl_ulong some_integer(void) {
    cl_ulong bits = (cl_ulong)mrand48() << 32 ^ mrand48(), power = 1ull << ((8 << lrand48() % 4) - 1);
    const cl_ulong choices[] = {bits % 5 - 2, power - bits % 2, -power, bits >> bits % 64, bits, bits};
    return choices[lrand48() % 6];
}

// Never a denormal, which a platform may flush.
static double some_real(void) {
    const double edges[] = {0, 0.5, 1.5, 2.5, 255.5, 65520, 0x1p31, 0x1p63, INFINITY, NAN};
    double fraction = drand48() + 0.01, scaled = ldexp(fraction, lrand48() % 100 - 30);
    const double choices[] = {edges[lrand48() % 10], scaled, fraction * 2, fraction * 300};
    double magnitude = choices[lrand48() % 4];
    return lrand48() % 2 ? magnitude : -magnitude;
}

static int agree(Result ours, Result theirs) {
    if (ours.line != theirs.line) return 0;
    if (ours.bits == theirs.bits) return 1;
    if (ours.tolerance < 0) return 0;
    if (isnan(ours.real) && isnan(theirs.real)) return 1;
    return ours.tolerance > 0 && fabs(ours.real - theirs.real) / fmax(fabs(theirs.real), 1e-3) <= ours.tolerance;
}

static cl_program build(cl_context context, cl_device_id device, const char *path) {
    static char text[1 << 16];
    const char *source = text;
    FILE *file = fopen(path, "r");
    status = file && fread(text, 1, sizeof text - 1, file) ? CL_SUCCESS : CL_INVALID_VALUE;
    check("reading the source");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
    check(text);
    return program;
}

int main(int argc, char **argv) {
    static Input inputs[THREADS];
    static Result results[MAX_RESULTS][THREADS], saved[MAX_RESULTS][THREADS];
    int is_saving = argc == 4 && strcmp(argv[1], "save") == 0, count = 0, wrong = 0;
    FILE *file = argc == 4 ? fopen(argv[2], is_saving ? "w" : "r") : NULL;
    if (!file) return 2;
    srand48(1);
    for (Input *in = inputs; in < inputs + THREADS; in++) {
        in->a = some_integer(), in->b = some_integer(), in->c = some_integer();
        in->p = some_real(), in->q = some_real(), in->x = some_real(), in->y = some_real();
    }

    cl_platform_id platform;
    cl_device_id device;
    status = clGetPlatformIDs(1, &platform, NULL);
    check("clGetPlatformIDs");
    status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    check("clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    cl_program program = build(context, device, argv[3]);

    const char *names[] = {"integers", "conversions", "vectors", "maths", "memory"};
    for (const char **name = names; name < names + sizeof names / sizeof *names; name++) {
        memset(results, 0, sizeof results);
        cl_kernel kernel = clCreateKernel(program, *name, &status);
        check(*name);
        cl_mem buffers[] = {
            clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof inputs, inputs, NULL),
            clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof results, results, NULL),
            clCreateBuffer(context, 0, THREADS * 64, NULL, NULL),
        };
        for (int i = 0; i < 3; i++) clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]);
        status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){THREADS}, &(size_t){GROUP}, 0, NULL, NULL);
        check("clEnqueueNDRangeKernel");
        status = clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, sizeof results, results, 0, NULL, NULL);
        check("clEnqueueReadBuffer");
        if ((is_saving ? fwrite(results, sizeof results, 1, file) : fread(saved, sizeof saved, 1, file)) != 1) return 2;

        for (int row = 0; row < MAX_RESULTS; row++) {
            count += results[row][0].line != 0;
            for (int thread = 0; thread < THREADS && !is_saving; thread++) {
                Result ours = results[row][thread], theirs = saved[row][thread];
                Input in = inputs[thread];
                if (agree(ours, theirs)) continue;
                printf("%s: result %d (line %d) is %#lx, not %#lx, for %#lx %#lx %#lx %a %a %a %a\n", *name, row, theirs.line,
                       ours.bits, theirs.bits, in.a, in.b, in.c, in.p, in.q, in.x, in.y);
                wrong++;
                break;
            }
        }
    }
    printf("%d expressions, %d wrong\n", count, wrong);
    return count == 0 || wrong != 0;
}
