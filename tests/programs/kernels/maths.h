// The device maths library, against the host's.
#pragma once
#include "floats.h"

#include <hip/hip_fp16.h>

template <class T>
BOTH void maths_library(Thread &thread) {
    [[maybe_unused]] constexpr double ULPS_8 = 8 * double(std::numeric_limits<T>::epsilon());
    [[maybe_unused]] constexpr double TINY = std::numeric_limits<T>::min();
#define CLOSE(expression) NEAR(expression, ULPS_8, TINY)
    T x = operands<T>(thread.input())[0], y = operands<T>(thread.input())[1];
    CLOSE(sqrt(x)), CLOSE(cbrt(x)), CLOSE(hypot(x, y)), CLOSE(pow(x, y)), CLOSE(pow(fabs(x), y));
    CLOSE(exp(x)), CLOSE(exp2(x)), CLOSE(expm1(x)), CLOSE(log(x)), CLOSE(log2(x)), CLOSE(log10(x)), CLOSE(log1p(x));
    CLOSE(sin(x)), CLOSE(cos(x)), CLOSE(tan(x)), CLOSE(asin(x)), CLOSE(acos(x)), CLOSE(atan(x)), CLOSE(atan2(x, y));
    CLOSE(sinh(x)), CLOSE(cosh(x)), CLOSE(tanh(x)), CLOSE(asinh(x)), CLOSE(acosh(x)), CLOSE(atanh(x));
    CLOSE(erf(x)), CLOSE(erfc(x));
#undef CLOSE
    T moderate = fabs(x) > T(0.01) && fabs(x) < 20 ? fabs(x) : y > 0 ? 1
                                                                     : 2;
    NEAR(tgamma(moderate), 4 * ULPS_8, TINY), NEAR(lgamma(moderate), 4 * ULPS_8, 1);
    NEAR_AS(T(rsqrt(moderate)), T(1 / sqrt(moderate)), ULPS_8, TINY);
    NEAR_AS(T(sinpi(moderate)), T(sinl(acosl(-1) * moderate)), ULPS_8, 1);
}

CASE(single_maths, maths_library<float>)
CASE(double_maths, maths_library<double>)

// The quick forms, which are the hardware's own approximations.
BOTH inline void quick_maths(Thread &thread) {
    const Input &in = thread.input();
    float x = fabsf(in.floats[0]) < 10 ? in.floats[0] : 1, positive = fabsf(x) + 0.01f;
    NEAR_AS(__expf(x), expf(x), 1e-5, 0), NEAR_AS(__logf(positive), logf(positive), 1e-5, 1);
    NEAR_AS(__sinf(x), sinf(x), 1e-5, 1), NEAR_AS(__cosf(x), cosf(x), 1e-5, 1);
    NEAR_AS(__fdividef(x, positive), x / positive, 1e-6, 1), NEAR_AS(__frsqrt_rn(positive), 1 / sqrtf(positive), 1e-6, 0);
    NEAR_AS(__saturatef(x), fminf(fmaxf(x, 0), 1), 1e-9, 1);
    [[maybe_unused]] f16 half = positive;
    NEAR_AS(__ocml_sqrt_f16(half), f16(sqrtf(half)), 2e-3, 0), NEAR_AS(__ocml_rsqrt_f16(half), f16(1 / sqrtf(half)), 2e-3, 0);
    NEAR_AS(__ocml_exp2_f16(half), f16(exp2f(half)), 2e-3, 0), NEAR_AS(__ocml_log2_f16(half), f16(log2f(half)), 2e-3, 1);
    NEAR_AS(__ocml_exp_f16(half), f16(expf(half)), 2e-3, 0), NEAR_AS(__ocml_log_f16(half), f16(logf(half)), 2e-3, 1);
    NEAR_AS(__ocml_cos_f16(half), f16(cosf(half)), 2e-3, 1);
    // The library of ROCm 5.2 gives a NaN for every finite angle.
    if (!IS_ROCM_5_2) NEAR_AS(__ocml_sin_f16(half), f16(sinf(half)), 2e-3, 1);
}

CASE(approximate_maths, quick_maths)
