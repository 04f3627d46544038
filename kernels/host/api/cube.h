// The matrix product.
#pragma once

#include "load_params.h"

namespace AscendC {

struct MmadParams {
    MmadParams() = default;
    MmadParams(uint16_t m, uint16_t n, uint16_t k, uint8_t unit_flag, bool from_table, bool from_zero)
        : m(m), n(n), k(k), unitFlag(unit_flag), cmatrixSource(from_table), cmatrixInitVal(from_zero) {}
    // The chip ignores the last four.
    MmadParams(uint16_t m, uint16_t n, uint16_t k, bool accumulate, int32_t, bool, bool, bool)
        : m(m), n(n), k(k), isBias(accumulate) {}
    uint16_t m = 0, n = 0, k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixSource = false, cmatrixInitVal = true, isBias = false, kDirectionAlign = false, disableGemv = false;
    int32_t fmOffset = 0;
    bool enSsparse = false, enWinogradA = false, enWinogradB = false;
};

}  // namespace AscendC

namespace mhclab {

// On Atlas A2 the names of the 8-bit floats stand for plain bytes.
template <class T>
constexpr bool is_fp8 = type_of<T>() == Type::F8E4M3 || type_of<T>() == Type::F8E5M2;

template <class Sum, class T, class U>
Product product_of(const Call& call, const AscendC::MmadParams& p) {
    constexpr bool mx = is_mx<T> || is_mx<U>, eight_bits = (is_fp8<T> && is_fp8<U>) || type_of<T>() == Type::HiF8;
    static_assert(!mx, "Mmad: mhclab does not support MX types and their matmuls");
    MHCLAB_REQUIRE(T, kCompiledFor.int4_products || type_of<T>() != Type::I4, "Mmad of int4b_t");
    // The vendor's compiles for half into half too, and kernels have that in branches that they never take.
    constexpr bool reals = (eight_bits || one_of<T, half, bfloat16_t, float>) && one_of<Sum, float, half>;
    constexpr bool integers = one_of<T, int8_t, Int4> && one_of<Sum, int32_t>;
    static_assert(mx || ((one_of<T, U> || (is_fp8<T> && is_fp8<U>)) && (reals || integers)),
                  "Mmad takes half, bfloat16_t or float into float, and int8_t or int4b_t into int32_t. Only the "
                  "Ascend 950 has Mmad of fp8 and hifloat8_t, into float");
    if (one_of<Sum, half>) fail(call, "%s sums in float or int32_t, not in half", kCompiledFor.name);
    require_range(call, "m", p.m, 0, 4095);
    require_range(call, "n", p.n, 0, 4095);
    require_range(call, "k", p.k, 0, 4095);
    Product product{p.m, p.n, p.k, type_of<T>(), type_of<U>(), !p.cmatrixInitVal || p.isBias, p.unitFlag != 0};
    if constexpr (kCompiledFor.l0a_holds_nz) {
        product.a_layout = p.m == 1 && !p.disableGemv ? LeftLayout::Row : LeftLayout::NZ;
    } else {
        require_feature(call, !p.disableGemv, "disableGemv");
        product.a_layout = p.m == 1 ? LeftLayout::Row : LeftLayout::ZZ;
        product.k_aligned = p.kDirectionAlign;
    }
    product.sets_unit_flag = p.unitFlag == 3;
    if (product.accumulate && p.cmatrixSource) product.bias = {0, kCompiledFor.bias_table_bytes, Memory::Bias};
    return product;
}

}  // namespace mhclab

namespace AscendC {

template <class Sum, class T, class U>
void Mmad(const LocalTensor<Sum>& c, const LocalTensor<T>& a, const LocalTensor<U>& b, const MmadParams& p,
          MHCLAB_SITE) {
    const mhclab::Call call{"Mmad", site};
    mhclab::multiply(call, c.at, a.at, b.at, mhclab::product_of<Sum, T, U>(call, p));
}

template <class Sum, class T, class U, class Bias>
void Mmad(const LocalTensor<Sum>& c, const LocalTensor<T>& a, const LocalTensor<U>& b, const LocalTensor<Bias>& bias,
          const MmadParams& p, MHCLAB_SITE) {
    static_assert(mhclab::one_of<Bias, Sum>, "Mmad: the bias must have the type of the result");
    const mhclab::Call call{"Mmad", site};
    mhclab::Product product = mhclab::product_of<Sum, T, U>(call, p);
    if (product.accumulate) product.bias = bias.at;
    mhclab::multiply(call, c.at, a.at, b.at, product);
}

template <class Sum = int32_t, class T = int8_t>
void MmadWithSparse(const LocalTensor<Sum>& c, const LocalTensor<T>& a, const LocalTensor<T>& b, const MmadParams& p,
                    MHCLAB_SITE) {
    MHCLAB_REQUIRE(T, mhclab::kCompiledFor.sparse_products, "MmadWithSparse");
    static_assert(mhclab::one_of<T, int8_t>, "MmadWithSparse takes int8_t");
    const mhclab::Call call{"MmadWithSparse", site};
    mhclab::Product product = mhclab::product_of<Sum, T, T>(call, p);
    product.sparse = true;
    mhclab::multiply(call, c.at, a.at, b.at, product);
}

template <class Sum, class... Rest>
void MmadMx(const LocalTensor<Sum>&, const Rest&...) {
    static_assert(mhclab::once_used<false, Sum>, "MmadMx: mhclab does not support MX types and their matmuls");
}

}  // namespace AscendC
