// groups=128 local=256
// Pair energies with a cut-off, in double precision: division, square roots and exp.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    double3 self = convert_double3(vload3(get_global_id(0), a));
    double energy = 0;
    for (int j = 0; j < 128; j++) {
        double3 d = convert_double3(vload3(get_group_id(0) * 128 + j, b)) - self;
        double r2 = dot(d, d) + 0.05;
        if (r2 > 0.6) continue;
        double r = sqrt(r2), s2 = 0.09 / r2, s6 = s2 * s2 * s2;
        energy += 4.0 * (s6 * s6 - s6) + exp(-2.0 * r) / r;
    }
    out[get_global_id(0)] = energy;
}
