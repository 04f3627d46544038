// One small matrix product, with each way to load its operands and to store its result.
#include "bench.h"

constexpr uint16_t M = 32, N = 64, K = 128;
enum Load { kPlain, kTransposed, kWindows };  // A is M × K; B is N × K when plain, else K × N

template <class T>
constexpr uint16_t kDepth = IsSameType<T, int4b_t>::value ? 64 : 32 / sizeof(T);

template <class T>
__aicore__ inline void ToL1(const LocalTensor<T>& target, GM_ADDR source, uint16_t rows, uint16_t cols) {
    const uint16_t bytes = cols * 32 / kDepth<T>;
    DataCopy(target.template ReinterpretCast<int8_t>(), Global<int8_t>(source), {1, rows, bytes, 0, bytes, rows, 1, 0});
}

template <class T>
__aicore__ inline LoadData3DParamsV2<T> Whole(uint16_t rows, uint16_t cols) {
    LoadData3DParamsV2<T> p;
    p.l1H = 1, p.l1W = p.mExtension = rows, p.channelSize = p.kExtension = cols;
    return p;
}

template <class T, class Sum>
struct Cube {
    __aicore__ inline Cube(GM_ADDR a, GM_ADDR b, Load load) {
        constexpr uint16_t depth = kDepth<T>, fractal = 16 * depth, side = depth > 16 ? depth : 16;
        ToL1(a1, a, M, K);
        load == kPlain ? ToL1(b1, b, N, K) : ToL1(b1, b, K, N);
        Order<HardEvent::MTE2_MTE1>();
        if (load == kWindows) {
            LoadData(a2, a1, Whole<T>(M, K));
            LoadData(b2, b1, Whole<T>(K, N));
            return;
        }
        for (uint16_t row = 0; row < M / 16; ++row)
            LoadData(a2[row * 16 * K], a1, {row, K / depth, M / 16, 0, 0, false, 0});
        if (load == kPlain) LoadData(b2, b1, {0, N * K / fractal, 1, 0, 0, false, 0});
        for (uint16_t k = 0; load == kTransposed && k < K / side; ++k) {
            LoadDataWithTranspose(b2[k * side * N], b1, {k, N / side, K / side, side / 16 - 1, 0});
        }
    }
    __aicore__ inline void Multiply() {
        Order<HardEvent::MTE1_M>();
        Mmad(c, a2, b2, {M, N, K, 0, false, true});
        Order<HardEvent::M_FIX>();
    }

    LocalMemAllocator<Hardware::L1> l1;
    LocalTensor<T> a1 = l1.Alloc<T, M * K>(), b1 = l1.Alloc<T>(N * K);
    LocalTensor<T> a2{TPosition::A2, 0, M* K}, b2{TPosition::B2, 0, N* K};
    LocalTensor<Sum> c{TPosition::CO1, 0, M* N};
};

template <class T, class Sum>
__aicore__ inline void Product(GM_ADDR a, GM_ADDR b, GM_ADDR c, int load) {
    Cube<T, Sum> cube(a, b, Load(load));
    cube.Multiply();
    Fixpipe(Global<Sum>(c), cube.c, {N, M, M, N, false});
}

#define CUBE(name, ...) extern "C" __global__ __cube__ void name(GM_ADDR a, GM_ADDR b, GM_ADDR c, __VA_ARGS__)
CUBE(product_float16, int load) { Product<half, float>(a, b, c, load); }
CUBE(product_bfloat16, int load) { Product<bfloat16_t, float>(a, b, c, load); }
CUBE(product_float32, int load) { Product<float, float>(a, b, c, load); }
CUBE(product_int8, int load) { Product<int8_t, int32_t>(a, b, c, load); }
CUBE(product_int4, int load) { Product<int4b_t, int32_t>(a, b, c, load); }

CUBE(with_bias, GM_ADDR bias) {
    Cube<half, float> cube(a, b, kPlain);
    const LocalTensor<half> staged = cube.l1.Alloc<half, N>();
    const LocalTensor<float> table(TPosition::C2, 0, N);
    DataCopy(staged, Global<half>(bias), N);
    Order<HardEvent::MTE2_MTE1>();
    DataCopy(table, staged, {1, N * sizeof(half) / 64, 0, 0});
    Order<HardEvent::MTE1_M>();
    Mmad(cube.c, cube.a2, cube.b2, table, {M, N, K, 0, false, false});
    Order<HardEvent::M_FIX>();
    SetAtomicAdd<float>();
    Fixpipe(Global<float>(c), cube.c, {N, M, M, N, true});
    SetAtomicNone();
}

CUBE(fractal_output, bool split) {
    Cube<half, float> cube(a, b, kPlain);
    cube.Multiply();
    FixpipeParamsV220 p(N, M, M, split ? M : 2 * M, false);
    p.isChannelSplit = split;
    Fixpipe<float, float, CFG_NZ>(Global<float>(c), cube.c, p);
}

CUBE(dequantised, GM_ADDR scales) {
    Cube<int8_t, int32_t> cube(a, b, kPlain);
    const LocalTensor<uint64_t> staged = cube.l1.Alloc<uint64_t, N>();
    DataCopy(staged, Global<uint64_t>(scales), N);
    Order<HardEvent::MTE2_FIX>();
    cube.Multiply();
    Fixpipe(Global<half>(c), cube.c, staged, {N, M, M, N, false, VDEQF16});
}

// 48 columns go to L1 as a group of 32 and one of 16.
CUBE(requantised_through_l1, uint64_t scale) {
    Cube<int8_t, int32_t> cube(a, b, kPlain);
    const LocalTensor<int8_t> staged = cube.l1.Alloc<int8_t, M * 48>();
    cube.Multiply();
    SetFixpipePreQuantFlag(scale);
    DataCopy(staged, cube.c, DataCopyCO12DstParams(48, M, M, M, REQ8, 0, false, false));
    Order<HardEvent::FIX_MTE3>();
    DataCopy(Global<int8_t>(c), staged, M * 48);
}

// A 3 × 3 filter over a 6 × 8 picture with 16 channels, padded with ones, and every weight 2.
CUBE(convolution, int) {
    const LocalTensor<half> picture(TPosition::A1, 0, 48 * 16), a2(TPosition::A2, 0, 32 * 144),
        b2(TPosition::B2, 0, 144 * 16);
    const LocalTensor<float> sums(TPosition::CO1, 0, 32 * 16);
    DataCopy(picture, Global<half>(a), 48 * 16);
    Order<HardEvent::MTE2_MTE1>();
    const uint8_t padding[] = {1, 1, 1, 1};
    LoadData(a2, picture,
             LoadData3DParamsV2<half>(padding, 6, 8, 16, 144, 24, 0, 0, 1, 2, 3, 3, 1, 1, false, false, 1));
    Fill(b2, {1, 9, 0, 2});
    Order<HardEvent::MTE1_M>();
    Mmad(sums, a2, b2, {24, 16, 144, 0, false, true});
    Order<HardEvent::M_FIX>();
    Fixpipe(Global<float>(c), sums, {16, 24, 32, 16, false});
}

// B is N × K / 2, with two bits of index for each element.
CUBE(sparse, GM_ADDR indices) {
    Cube<int8_t, int32_t> cube(a, a, kPlain);
    const LocalTensor<uint8_t> staged = cube.l1.Alloc<uint8_t, N * K / 8>();
    PipeBarrier<PIPE_ALL>();
    ToL1(cube.b1, b, N, K / 2);
    DataCopy(staged, Global<uint8_t>(indices), N * K / 8);
    Order<HardEvent::MTE2_MTE1>();
    LoadDataWithSparse(cube.b2, cube.b1, staged, {0, N * K / 1024, 0, 0, 0, false, 0});
    Order<HardEvent::MTE1_M>();
    MmadWithSparse(cube.c, cube.a2, cube.b2, {M, N, K, 0, false, true});
    Order<HardEvent::M_FIX>();
    Fixpipe(Global<int32_t>(c), cube.c, {N, M, M, N, false});
}
