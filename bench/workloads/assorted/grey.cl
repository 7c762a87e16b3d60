// groups=8192 local=256
// Turns pixels of three bytes into one: narrow, strided loads and narrow stores.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    global const uchar *pixel = (global const uchar *)a + 3 * get_global_id(0);
    uchar grey = (77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8;
    // The checksum reads four of them as a float, whose exponent must stay small.
    ((global uchar *)out)[get_global_id(0)] = grey >> 2;
}
