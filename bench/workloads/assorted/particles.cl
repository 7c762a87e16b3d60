// groups=2048 local=256
// Moves particles that are kept as structures of seven floats.
typedef struct {
    float position[3], velocity[3], mass;
} Particle;

kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    Particle own = ((global const Particle *)a)[get_global_id(0)];
    for (int axis = 0; axis < 3; axis++) {
        own.velocity[axis] += b[axis] / (own.mass + 1.0f);
        own.position[axis] += 0.1f * own.velocity[axis];
    }
    ((global Particle *)out)[get_global_id(0)] = own;
}
