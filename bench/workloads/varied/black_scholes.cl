// groups=2048 local=256
// Prices European call and put options: exp, log, erfc, square roots and division.
float normal_cdf(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }

kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    int i = get_global_id(0);
    float price = 5.0f + 25.0f * a[i], strike = 1.0f + 49.0f * b[i], years = 0.25f + 9.75f * a[n - 1 - i];
    float rate = 0.02f, volatility = 0.3f;
    float spread = volatility * sqrt(years);
    float d1 = (log(price / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    float discounted = strike * exp(-rate * years);
    float call = price * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    vstore2((float2)(call, call - price + discounted), i, out);
}
