// Every format that the device offers, against the conversions that OpenCL's specification gives.

// For each channel in memory, the components that it stands for.
static const struct {
    cl_channel_order order;
    const char *channels[4];
} ORDERS[] = {
    {CL_R, {"r"}},
    {CL_A, {"a"}},
    {CL_RG, {"r", "g"}},
    {CL_RA, {"r", "a"}},
    {CL_RGB, {"b", "g", "r"}},
    {CL_RGBA, {"r", "g", "b", "a"}},
    {CL_sRGBA, {"r", "g", "b", "a"}},
    {CL_BGRA, {"b", "g", "r", "a"}},
    {CL_ARGB, {"a", "r", "g", "b"}},
    {CL_INTENSITY, {"rgba"}},
    {CL_LUMINANCE, {"rgb"}},
};

typedef enum { UNORM,
               SNORM,
               SIGNED,
               UNSIGNED,
               REAL } Number;

static const struct {
    cl_channel_type type;
    Number number;
    int bits;
} TYPES[] = {
    {CL_UNORM_INT8, UNORM, 8},
    {CL_UNORM_INT16, UNORM, 16},
    {CL_UNORM_SHORT_555, UNORM, 5},
    {CL_UNORM_SHORT_565, UNORM, 5},
    {CL_UNORM_INT_101010, UNORM, 10},
    {CL_SNORM_INT8, SNORM, 8},
    {CL_SNORM_INT16, SNORM, 16},
    {CL_SIGNED_INT8, SIGNED, 8},
    {CL_SIGNED_INT16, SIGNED, 16},
    {CL_SIGNED_INT32, SIGNED, 32},
    {CL_UNSIGNED_INT8, UNSIGNED, 8},
    {CL_UNSIGNED_INT16, UNSIGNED, 16},
    {CL_UNSIGNED_INT32, UNSIGNED, 32},
    {CL_HALF_FLOAT, REAL, 16},
    {CL_FLOAT, REAL, 32},
};

static cl_uint bits_of(float value) {
    return (union { float value; cl_uint bits; }){value}.bits;
}

// Makes up a channel's bits, and gives what a kernel sees of them.
static cl_uint some_channel(Number number, int bits, int is_srgb, cl_uint *stored) {
    cl_uint most = ~0u >> (32 - bits);
    *stored = mrand48() & most;
    cl_int as_signed = (cl_int)(*stored << (32 - bits)) >> (32 - bits);
    double level = (double)*stored / most;
    switch (number) {
    case UNORM: return bits_of(!is_srgb ? level : level <= 0.04045 ? level / 12.92
                                                                   : pow((level + 0.055) / 1.055, 2.4));
    case SNORM: *stored += as_signed == -(int)(most / 2) - 1; return bits_of(fmax(-1, (double)as_signed / (most / 2)));
    case SIGNED: return as_signed;
    case UNSIGNED: return *stored;
    default: break;
    }
    _Float16 half = (drand48() - 0.5) * 1000;
    *stored = bits == 32 ? bits_of(half / 3.f) : (union { _Float16 value; cl_ushort bits; }){half}.bits;
    return bits == 32 ? *stored : bits_of(half);
}

static int is_close(cl_uint ours, cl_uint wanted, int kind) { return ours == wanted || (kind == 'f' && labs((long)ours - wanted) <= 2); }

static void convert_format(cl_image_format format, const char *const channels[4], Number number, int width) {
    enum { TEXELS = WIDTH * HEIGHT };
    static unsigned char stored[TEXELS * 16], written[TEXELS * 16];
    static cl_uint values[TEXELS][4], results[3][TEXELS][4];
    int kind = number == SIGNED ? 'i' : number == UNSIGNED ? 'u'
                                                           : 'f',
        is_srgb = format.image_channel_order == CL_sRGBA, size = 0;
    cl_uint border[4] = {0, 0, 0, kind == 'f' ? bits_of(1) : 1};
    for (int texel = 0; texel < TEXELS; texel++) {
        unsigned __int128 packed = 0;
        int start = 0;
        memcpy(values[texel], border, sizeof border);
        for (int channel = 0; channel < 4 && channels[channel]; channel++) {
            int bits = width + (format.image_channel_data_type == CL_UNORM_SHORT_565 && channel == 1);
            cl_uint raw, value = some_channel(number, bits, is_srgb && channel < 3, &raw);
            for (const char *name = channels[channel]; *name; name++) values[texel][strchr("rgba", *name) - "rgba"] = value;
            if (strchr(channels[channel], 'a')) border[3] = 0;
            packed |= (unsigned __int128)raw << start;
            start += bits;
        }
        size = (start + 7) / 8;
        memcpy(stored + texel * size, &packed, size);
    }

    // No runtime of AMD's lets a kernel write sRGB.
    cl_mem from = image(CL_MEM_OBJECT_IMAGE2D, format, CL_MEM_READ_ONLY, stored);
    cl_mem to = image(CL_MEM_OBJECT_IMAGE2D, is_srgb ? FLOATS : format, CL_MEM_WRITE_ONLY, NULL);
    cl_mem given = buffer(sizeof values, values);
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, &status);
    LAUNCH("convert", 1, (size_t[]){TEXELS}, ARGUMENT(output), ARGUMENT(given), ARGUMENT(from), ARGUMENT(to), ARGUMENT(sampler), ARGUMENT(kind));
    CHECKED(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof results, results, 0, NULL, NULL));
    read_image(to, written);

    const char *fault = is_srgb || memcmp(stored, written, TEXELS * size) == 0 ? NULL : "write";
    for (int texel = 0; texel < TEXELS; texel++) {
        for (int component = 0; component < 4; component++) {
            // PoCL gives integers without alpha the wrong one.
            if (is_saving && kind != 'f' && !channels[component]) continue;
            if (!is_close(results[0][texel][component], values[texel][component], kind)) fault = "read";
            if (!is_close(results[1][texel][component], values[texel][component], kind)) fault = "sample";
            // PoCL forgets that the border of an image without alpha is opaque.
            if (results[2][texel][component] != border[component] && !is_saving) fault = "border";
        }
    }
    if (fault) printf("order %#x, type %#x: wrong %s\n", format.image_channel_order, format.image_channel_data_type, fault);
    wrong += fault != NULL;
    clReleaseMemObject(from), clReleaseMemObject(to), clReleaseMemObject(given), clReleaseSampler(sampler);
}

static void convert_formats(void) {
    cl_image_format formats[256];
    cl_uint count, converted = 0;
    CHECKED(clGetSupportedImageFormats(context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D, COUNT(formats), formats, &count));
    for (cl_image_format *format = formats; format < formats + count; format++) {
        for (size_t order = 0; order < COUNT(ORDERS); order++) {
            for (size_t type = 0; type < COUNT(TYPES); type++) {
                if (ORDERS[order].order != format->image_channel_order || TYPES[type].type != format->image_channel_data_type) continue;
                convert_format(*format, ORDERS[order].channels, TYPES[type].number, TYPES[type].bits);
                converted++;
            }
        }
    }
    printf("%u of %u formats\n", converted, count);
}
