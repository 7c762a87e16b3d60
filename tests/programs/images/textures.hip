// Texture and surface objects, against values that the host works out. With an argument, one misuse of them.
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstring>

constexpr int WIDTH = 13, HEIGHT = 7, DEPTH = 5, POINTS = 256, PITCH = 512;

#define CHECKED(call) \
    if (hipError_t error = call) exit((printf("%s: %s\n", #call, hipGetErrorName(error)), 2))

__host__ __device__ float texel(int x, int y, int z) { return (x * 37 + y * 101 + z * 59) % 251; }

// In texels. Some lie outside the image, and none on a texel's edge.
__host__ __device__ float3 point(int index) {
    return make_float3(index * 29 % 304 / 16.f - 3 + 1 / 32.f, index * 43 % 208 / 16.f - 3 + 1 / 32.f, index * 11 % 144 / 16.f - 2 + 1 / 32.f);
}

enum Way { FETCH,
           LINE,
           PLANE,
           SCALED,
           LAYERS,
           VOLUME,
           LEVEL,
           GRADIENT,
           GATHER };

__global__ void look_up(float *results, hipTextureObject_t texture, Way way) {
    int index = threadIdx.x;
    float3 at = point(index);
    float &result = results[index];
    if (way == FETCH) result = tex1Dfetch<float>(texture, index);
    if (way == LINE) result = tex1D<float>(texture, at.x);
    if (way == PLANE) result = tex2D<float>(texture, at.x, at.y); // SAMPLE
    if (way == SCALED) result = tex2D<float>(texture, at.x / WIDTH, at.y / HEIGHT);
    if (way == LAYERS) result = tex2DLayered<float>(texture, at.x, at.y, index % DEPTH);
    if (way == VOLUME) result = tex3D<float>(texture, at.x, at.y, at.z);
#ifndef __gfx90a__
    if (way == LEVEL) result = tex2DLod<float>(texture, at.x, at.y, index);
    // HIP 5.7's headers lack the first of these, and take the wrong component for the second.
    auto image = (unsigned __attribute__((address_space(4))) *)texture, sampler = image + HIP_SAMPLER_OBJECT_OFFSET_DWORD;
    auto position = float2(at.x, at.y).data;
    if (way == GRADIENT) result = __ockl_image_sample_grad_2D(image, sampler, position, float2(at.z, 1).data, float2(2, at.z).data).x;
    if (way == GATHER) {
        auto corners = __ockl_image_gather4r_2D(image, sampler, position);
        result = corners.x + 2 * corners.y + 4 * corners.z + 8 * corners.w;
    }
#endif
}

__global__ void double_surface(hipSurfaceObject_t surface) {
    float value;
    surf2Dread(&value, surface, 4 * threadIdx.x, threadIdx.y);
    surf2Dwrite(2 * value, surface, 4 * threadIdx.x, threadIdx.y);
}

struct Model {
    hipTextureAddressMode mode;
    hipTextureFilterMode filter;

    float at(int x, int y, int z) const {
        int index[] = {x, y, z}, axis = 0;
        for (int size : {WIDTH, HEIGHT, DEPTH}) {
            int &i = index[axis++], folded = (i + 4 * size) % (2 * size);
            if (mode == hipAddressModeBorder && (i < 0 || i >= size)) return 0;
            i = mode == hipAddressModeWrap ? folded % size : mode == hipAddressModeMirror ? std::min(folded, 2 * size - 1 - folded)
                                                                                          : std::max(0, std::min(i, size - 1));
        }
        return texel(index[0], index[1], index[2]);
    }

    float sample(float x, float y, float z) const {
        if (filter == hipFilterModePoint) return at(floorf(x), floorf(y), floorf(z));
        double sum = 0;
        for (int corner = 0; corner < 8; corner++) {
            int i = floorf(x - .5f) + corner % 2, j = floorf(y - .5f) + corner / 2 % 2, k = floorf(z - .5f) + corner / 4;
            sum += (1 - fabs(x - .5 - i)) * (1 - fabs(y - .5 - j)) * (1 - fabs(z - .5 - k)) * at(i, j, k);
        }
        return sum;
    }

    float expected(Way way, int index) const {
        float3 p = point(index);
        int i = floorf(p.x - .5f), j = floorf(p.y - .5f);
        switch (way) {
        case FETCH: return texel(index, 0, 0) / 255;
        case LINE: return sample(p.x, .5, .5);
        case LAYERS: return sample(p.x, p.y, index % DEPTH + .5);
        case VOLUME: return sample(p.x, p.y, p.z);
        case GATHER: return at(i, j + 1, 0) + 2 * at(i + 1, j + 1, 0) + 4 * at(i + 1, j, 0) + 8 * at(i, j, 0);
        default: return sample(p.x, p.y, .5);
        }
    }
};

float texels[DEPTH][HEIGHT][WIDTH];
const hipChannelFormatDesc FLOATS = hipCreateChannelDesc<float>();
int cases, wrong;

hipResourceDesc array(size_t height, size_t depth, unsigned flags) {
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeArray;
    CHECKED(hipMalloc3DArray(&resource.res.array.array, &FLOATS, make_hipExtent(WIDTH, height, depth), flags));
    hipMemcpy3DParms copy = {};
    copy.srcPtr = make_hipPitchedPtr(texels, sizeof texels[0][0], WIDTH, HEIGHT);
    copy.dstArray = resource.res.array.array;
    copy.extent = make_hipExtent(WIDTH, height ? height : 1, depth ? depth : 1);
    copy.kind = hipMemcpyHostToDevice;
    CHECKED(hipMemcpy3D(&copy));
    return resource;
}

hipResourceDesc pitched(int rows) {
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypePitch2D;
    resource.res.pitch2D = {nullptr, FLOATS, WIDTH, HEIGHT, PITCH};
    CHECKED(hipMalloc(&resource.res.pitch2D.devPtr, PITCH * HEIGHT));
    CHECKED(hipMemcpy2D(resource.res.pitch2D.devPtr, PITCH, texels, sizeof texels[0][0], sizeof texels[0][0], rows, hipMemcpyHostToDevice));
    return resource;
}

hipTextureObject_t texture_of(const hipResourceDesc &resource, Way way, Model model) {
    hipTextureDesc description = {};
    for (auto &mode : description.addressMode) mode = model.mode;
    description.filterMode = model.filter;
    description.normalizedCoords = way == SCALED;
    description.readMode = way == FETCH ? hipReadModeNormalizedFloat : hipReadModeElementType;
    hipTextureObject_t texture;
    CHECKED(hipCreateTextureObject(&texture, &resource, &description, nullptr));
    return texture;
}

void compare(hipTextureObject_t texture, Way way, Model model) {
    static float *results, found[POINTS];
    if (!results) CHECKED(hipMalloc(&results, sizeof found));
    look_up<<<1, POINTS>>>(results, texture, way);
    CHECKED(hipMemcpy(found, results, sizeof found, hipMemcpyDeviceToHost));
    cases++;
    for (int index = 0; index < POINTS; index++) {
        if (fabsf(found[index] - model.expected(way, index)) < 1e-4) continue;
        printf("way %d, mode %d, filter %d: result %d is %g, not %g\n", way, model.mode, model.filter, index, found[index], model.expected(way, index));
        wrong++;
        return;
    }
}

void compare(const hipResourceDesc &resource, Way way, Model model) { compare(texture_of(resource, way, model), way, model); }

void write_surface() {
    static float doubled[HEIGHT][WIDTH];
    hipResourceDesc resource = array(HEIGHT, 0, hipArraySurfaceLoadStore);
    hipSurfaceObject_t surface;
    CHECKED(hipCreateSurfaceObject(&surface, &resource));
    // The lanes beyond the image write nothing.
    double_surface<<<1, dim3(16, 8)>>>(surface);
    CHECKED(hipMemcpy2DFromArray(doubled, sizeof doubled[0], resource.res.array.array, 0, 0, sizeof doubled[0], HEIGHT, hipMemcpyDeviceToHost));
    cases++;
    for (int i = 0; i < WIDTH * HEIGHT; i++) wrong += doubled[i / WIDTH][i % WIDTH] != 2 * texels[0][i / WIDTH][i % WIDTH];
}

void fetch_bytes() {
    unsigned char bytes[POINTS];
    for (int index = 0; index < POINTS; index++) bytes[index] = texel(index, 0, 0);
    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeLinear;
    resource.res.linear = {nullptr, hipCreateChannelDesc<unsigned char>(), POINTS};
    CHECKED(hipMalloc(&resource.res.linear.devPtr, POINTS));
    CHECKED(hipMemcpy(resource.res.linear.devPtr, bytes, POINTS, hipMemcpyHostToDevice));
    compare(resource, FETCH, {hipAddressModeClamp, hipFilterModePoint});
}

float *first_row;

// A texture object points to its descriptor, in memory that the host shares.
void misuse(const char *how) {
    Model model = {hipAddressModeClamp, hipFilterModePoint};
    hipResourceDesc resource = pitched(strcmp(how, "unset") == 0 ? HEIGHT - 1 : HEIGHT);
    hipTextureObject_t texture = texture_of(resource, PLANE, model);
    first_row = (float *)resource.res.pitch2D.devPtr;
    unsigned *descriptor = (unsigned *)texture;
    if (strcmp(how, "tall") == 0) descriptor[2] += 1 << 14;
    if (strcmp(how, "wild") == 0) descriptor[1] &= ~0xffu;
    if (strcmp(how, "mipmaps") == 0) descriptor[3] |= 1 << 16;
    compare(texture, PLANE, model); // LAUNCH
}

int main(int argc, char **argv) {
    for (int i = 0; i < WIDTH * HEIGHT * DEPTH; i++) (&texels[0][0][0])[i] = texel(i % WIDTH, i / WIDTH % HEIGHT, i / WIDTH / HEIGHT);
    if (argc > 1) return misuse(argv[1]), 0;
    hipDeviceProp_t device;
    CHECKED(hipGetDeviceProperties(&device, 0));
    bool can_do_all = strncmp(device.gcnArchName, "gfx90a", 6) != 0;
    write_surface();
    fetch_bytes();
    hipResourceDesc line = array(0, 0, 0), plane = array(HEIGHT, 0, 0), rows = pitched(HEIGHT);
    hipResourceDesc layers = array(HEIGHT, DEPTH, hipArrayLayered), volume = array(HEIGHT, DEPTH, 0);
    for (auto filter : {hipFilterModePoint, hipFilterModeLinear}) {
        for (auto mode : {hipAddressModeWrap, hipAddressModeMirror, hipAddressModeClamp, hipAddressModeBorder}) {
            Model model = {mode, filter};
            compare(plane, SCALED, model);
            // The first two need normalised coordinates.
            if (mode == hipAddressModeWrap || mode == hipAddressModeMirror) continue;
            compare(line, LINE, model), compare(plane, PLANE, model), compare(rows, PLANE, model);
            if (can_do_all || filter == hipFilterModePoint) compare(layers, LAYERS, model), compare(volume, VOLUME, model);
            if (!can_do_all) continue;
            compare(plane, LEVEL, model), compare(plane, GRADIENT, model);
            if (filter == hipFilterModeLinear) compare(plane, GATHER, model);
        }
    }
    printf("%d cases, %d wrong\n", cases, wrong);
    return wrong != 0;
}
