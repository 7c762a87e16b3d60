// groups=512 local=256
// Powers modulo a number known only at run time: division of 32 and 64 bits.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    uint modulus = 1001 + (uint)(b[get_global_id(0)] * 1e9f), base = get_global_id(0) % modulus, result = 1;
    for (uint exponent = 65537; exponent != 0; exponent /= 2) {
        if (exponent & 1) result = (ulong)result * base % modulus;
        base = (ulong)base * base % modulus;
    }
    out[get_global_id(0)] = result % 1000;
}
