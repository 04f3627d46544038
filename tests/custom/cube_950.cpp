// Kernels for the Ascend 950's cube, its paths to and from UB, and the Matmul object there.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;
using P = TPosition;

template <class T>
__aicore__ inline GlobalTensor<T> At(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)address);
    return tensor;
}

// A tensor that may reach 64 KiB, from that many KiB into its memory.
template <class T>
__aicore__ inline LocalTensor<T> In(P position, uint32_t kib = 0) {
    return LocalTensor<T>(position, kib << 10, (64 << 10) / sizeof(T));
}

__aicore__ inline int Parts(int count, int unit) { return (count + unit - 1) / unit; }
__aicore__ inline int Whole(int count, int unit) { return Parts(count, unit) * unit; }

enum Way : int32_t { kPlain, kTransposedLoad, kTransposedCopy, kWindows, kBackwards, kWords, kOlderNz, kOlderZz };

struct Sizes {
    int32_t m, n, k, a_way, b_way;
};

// Brings an `outer` by k matrix into L0. The two transposed ways take it as k by `outer`.
template <class T>
__aicore__ inline void Bring(const LocalTensor<T>& l0, const LocalTensor<T>& l1, GM_ADDR from, int outer, int k,
                             int way) {
    constexpr int lanes = 32 / sizeof(T), side = lanes > 16 ? lanes : 16;
    const int down = Parts(outer, 16), across = Parts(k, lanes);
    if (way == kTransposedLoad) {
        DataCopy(l1, At<T>(from), Nd2NzParams(1, k, outer, 0, outer, Whole(k, side), 1, 0));
    } else if (way == kTransposedCopy) {
        DataCopy(l1, At<T>(from), Dn2NzParams(1, outer, k, 0, outer, down * 16, 1, 0));
    } else {
        DataCopy(l1, At<T>(from), Nd2NzParams(1, outer, k, 0, k, down * 16, 1, 0));
    }
    PipeBarrier<PIPE_ALL>();
    LoadData2DParamsV2 p(0, 0, down, across, down, down, false, 0);
    if (way == kTransposedLoad) {
        p.srcStride = p.mStep = Whole(k, side) / 16, p.kStep = Whole(outer, side) / lanes, p.ifTranspose = true;
        LoadData(l0, l1, p);
    } else if (way == kWindows) {
        LoadData3DParamsV2<T> windows;
        windows.l1H = 1, windows.mExtension = windows.l1W = down * 16;
        windows.kExtension = windows.channelSize = across * lanes;
        SetLoadDataRepeatWithStride({0, 1, 0, uint16_t(down)});
        LoadDataWithStride(l0, l1, windows);
    } else if (way == kBackwards) {
        p.kStartPosition = across - 1, p.srcStride = -down;
        LoadData(l0, l1, p);
    } else if (way == kWords) {
        LoadData<P::A2, P::A1>(l0, l1, Load2DBitModeParam(p));
    } else if (way == kOlderNz || way == kOlderZz) {
        for (int row = 0; row < down; ++row) {
            const LoadData2DParams line(0, across, down, 0, way == kOlderNz ? down - 1 : 0, false, 0);
            LoadData(l0[row * (way == kOlderNz ? 1 : across) * 16 * lanes], l1[row * 16 * lanes], line);
        }
    } else {
        LoadData(l0, l1, p);
    }
}

template <class Sum, class T, class U = T>
__aicore__ inline void Multiply(GM_ADDR a, GM_ADDR b, const Sizes& s, bool with_bias = false) {
    Bring(In<T>(P::A2), In<T>(P::A1), a, s.m, s.k, s.a_way);
    Bring(In<U>(P::B2), In<U>(P::B1, 64), b, s.n, s.k, s.b_way);
    PipeBarrier<PIPE_ALL>();
    MmadParams p(s.m, s.n, s.k, 0, with_bias, !with_bias);
    p.disableGemv = true;
    s.a_way == kWords ? Mmad(In<Sum>(P::CO1), In<T>(P::A2), In<U>(P::B2), MmadBitModeParams(p))
                      : Mmad(In<Sum>(P::CO1), In<T>(P::A2), In<U>(P::B2), p);
    PipeBarrier<PIPE_ALL>();
}

template <CO2Layout layout = CO2Layout::ROW_MAJOR>
__aicore__ inline FixpipeParamsC310<layout> Whole(const Sizes& s, int pitch) {
    return FixpipeParamsC310<layout>(s.n, s.m, Whole(s.m, 16), pitch);
}

#define PARAMETERS GM_ADDR a, GM_ADDR b, GM_ADDR c, Sizes s
#define PRODUCT(name, Sum, ...)                              \
    __global__ __cube__ void name(PARAMETERS) {              \
        Multiply<Sum, __VA_ARGS__>(a, b, s);                 \
        Fixpipe(At<Sum>(c), In<Sum>(P::CO1), Whole(s, s.n)); \
    }
PRODUCT(float16, float, half)
PRODUCT(float32, float, float)
PRODUCT(int8, int32_t, int8_t)
PRODUCT(fp8, float, fp8_e4m3fn_t, fp8_e5m2_t)
PRODUCT(hif8, float, hifloat8_t)

__global__ __cube__ void with_bias(PARAMETERS, GM_ADDR bias) {
    DataCopy(In<bfloat16_t>(P::C1, 128), At<bfloat16_t>(bias), s.n);
    PipeBarrier<PIPE_ALL>();
    DataCopy(LocalTensor<float>(P::C2, 0, s.n), In<bfloat16_t>(P::C1, 128), DataCopyParams(1, s.n / 16, 0, 0));
    Multiply<float, half>(a, b, s, true);
    Fixpipe(At<float>(c), In<float>(P::CO1), Whole(s, s.n));
}

__global__ __cube__ void twice_without_a_barrier(PARAMETERS) {
    Multiply<float, half>(a, b, s);
    for (int again = 0; again < 2; ++again)
        Mmad(In<float>(P::CO1), In<half>(P::A2), In<half>(P::B2), MmadParams(s.m, s.n, s.k, 0, false, again == 0));
    PipeBarrier<PIPE_ALL>();
    Fixpipe(At<float>(c), In<float>(P::CO1), Whole(s, s.n));
}

// ---- The fixpipe

// Its result, in L1, overwrites its scales.
__global__ __mix__(1, 2) void over_the_scales(PARAMETERS, GM_ADDR scales) {
    if ASCEND_IS_AIC {
        DataCopy(In<uint64_t>(P::C1, 128), At<uint64_t>(scales), s.n);
        Multiply<float, half>(a, b, s);
        auto p = Whole(s, s.n);
        p.quantPre = VQF322F32_PRE;
        Fixpipe(In<float>(P::C1, 128), In<float>(P::CO1), In<uint64_t>(P::C1, 128), p);
        PipeBarrier<PIPE_ALL>();
        DataCopy(In<float>(P::VECOUT), In<float>(P::C1, 128), s.m * s.n);
    }
    SyncAll<false>();
    if (GetSubBlockIdx() == 0) DataCopy(At<float>(c), In<float>(P::VECOUT), s.m * s.n);
}

__global__ __cube__ void columns(PARAMETERS, int32_t row_step) {
    Multiply<float, half>(a, b, s);
    auto p = Whole<CO2Layout::COLUMN_MAJOR>(s, s.m / row_step);
    p.mSize = s.m / row_step, p.params = {1, 0, 0, uint16_t(row_step)};
    Fixpipe<float, float, CFG_COLUMN_MAJOR>(At<float>(c), In<float>(P::CO1), p);
}

__global__ __cube__ void fractals(PARAMETERS) {
    Multiply<float, half>(a, b, s);
    Fixpipe<float, float, CFG_NZ>(At<float>(c), In<float>(P::CO1), Whole<CO2Layout::NZ>(s, s.m * 16));
}

template <class T, class Sum>
__aicore__ inline void Scale(GM_ADDR a, GM_ADDR b, GM_ADDR c, const Sizes& s, GM_ADDR scales, QuantMode_t mode) {
    DataCopy(In<uint64_t>(P::C1, 128), At<uint64_t>(scales), s.n);
    Multiply<Sum, std::conditional_t<std::is_integral_v<Sum>, int8_t, half>>(a, b, s);
    auto p = Whole(s, s.n);
    p.quantPre = mode;
    Fixpipe(At<T>(c), In<Sum>(P::CO1), In<uint64_t>(P::C1, 128), p);
}

__global__ __cube__ void scaled(PARAMETERS, GM_ADDR scales, int32_t which) {
    if (which == 0) Scale<float, float>(a, b, c, s, scales, VQF322F32_PRE);
    if (which == 1) Scale<half, float>(a, b, c, s, scales, VQF322F16_PRE);
    if (which == 2) Scale<bfloat16_t, int32_t>(a, b, c, s, scales, VQS322BF16_PRE);
    if (which == 3) Scale<fp8_e4m3fn_t, float>(a, b, c, s, scales, VQF322FP8_PRE);
    if (which == 4) Scale<half, float>(a, b, c, s, scales, VQF322BF16_PRE);
}

// ---- Between the cores

enum Fault : int32_t { kNone, kNoWait, kWaitOnAnotherPipe, kSetOnAnotherPipe, kNoAnswer, kOtherMode, kTooMuch };
constexpr uint16_t kFull = 3, kFree = 5, kSecond = 16;

// Twice over, C goes to UB and from there to global memory. `split` 3 gives all of it to the second vector core.
__global__ __mix__(1, 2) void to_ub(PARAMETERS, int32_t split, int32_t fault) {
    const auto sums = In<float>(P::VECIN);
    const int count = split == 3 ? s.m * s.n : s.m * s.n / 2;
    if ASCEND_IS_AIC
        Multiply<float, half>(a, b, s);
    for (int round = 0; round < 2; ++round) {
        if ASCEND_IS_AIC {
            for (int id = kFree; round && fault != kNoAnswer && id < 2 * kSecond; id += kSecond)
                CrossCoreWaitFlag<4, PIPE_FIX>(id);
            auto p = Whole(s, split == 2 ? s.n / 2 : s.n);
            p.dualDstCtl = split % 3, p.subBlockId = true;
            Fixpipe<float, float, Impl::CFG_ROW_MAJOR_UB>(sums, In<float>(P::CO1), p);
            for (int id = kFull; id < 2 * kSecond; id += kSecond)
                fault == kSetOnAnotherPipe ? CrossCoreSetFlag<4, PIPE_MTE1>(id) : CrossCoreSetFlag<4, PIPE_FIX>(id);
            continue;
        }
        if (fault == kWaitOnAnotherPipe) {
            CrossCoreWaitFlag<4, PIPE_V>(kFull);
        } else if (fault == kOtherMode) {
            CrossCoreWaitFlag<2, PIPE_MTE3>(kFull);
        } else if (fault != kNoWait) {
            CrossCoreWaitFlag<4, PIPE_MTE3>(kFull);
        }
        const int start = split == 3 ? 0 : GetSubBlockIdx() * count;
        if (split != 3 || GetSubBlockIdx())
            DataCopy(At<float>(c)[round * s.m * s.n + start], sums, count + (fault == kTooMuch) * 16);
        CrossCoreSetFlag<4, PIPE_MTE3>(kFree);
    }
}

// Each vector core brings half of A's rows to L1. With `same`, both bring the first half, which is then all there is.
__global__ __mix__(1, 2) void from_ub(PARAMETERS, int32_t fault, bool same) {
    const int rows = same ? s.m : s.m / 2, first = same ? 0 : GetSubBlockIdx() * rows;
    if ASCEND_IS_AIV {
        const int copied = fault == kTooMuch ? rows - 1 : rows;
        DataCopy(In<half>(P::VECIN), At<half>(a)[first * s.k], copied * s.k);
        PipeBarrier<PIPE_ALL>();
        const int place = fault == kOtherMode ? 0 : first * 16;
        DataCopy(In<half>(P::A1)[place], In<half>(P::VECIN), Nd2NzParams(1, rows, s.k, 0, s.k, s.m, 1, 0));
        return CrossCoreSetFlag<4, PIPE_MTE3>(kFull);
    }
    Bring(In<half>(P::B2), In<half>(P::B1, 64), b, s.n, s.k, kPlain);
    CrossCoreWaitFlag<4, PIPE_MTE1>(kFull);
    if (fault != kNoWait) CrossCoreWaitFlag<4, PIPE_MTE1>(kFull + kSecond);
    LoadData(In<half>(P::A2), In<half>(P::A1), LoadData2DParamsV2(0, 0, s.m / 16, s.k / 16, s.m / 16, s.m / 16, 0, 0));
    PipeBarrier<PIPE_ALL>();
    Mmad(In<float>(P::CO1), In<half>(P::A2), In<half>(P::B2), MmadParams(s.m, s.n, s.k, 0, false, true));
    PipeBarrier<PIPE_ALL>();
    Fixpipe(At<float>(c), In<float>(P::CO1), Whole(s, s.n));
}

// The second vector core takes its tensor from a queue only after the cube core has filled it.
__global__ __mix__(1, 2) void l1_to_ub(GM_ADDR from, GM_ADDR to) {
    constexpr int kCount = 256;
    TPipe pipe;
    TQue<P::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 1, kCount * sizeof(float));
    const int64_t start = get_block_idx() * kCount;
    if ASCEND_IS_AIC {
        DataCopy(In<float>(P::A1), At<float>(from)[start], kCount);
        PipeBarrier<PIPE_ALL>();
        DataCopyL1ToUB<float, 1>(In<float>(P::VECOUT), In<float>(P::A1), kCount);
    }
    SyncAll<false>();
    if (GetSubBlockIdx() == 0) return;
    auto arrived = queue.AllocTensor<float>();
    DataCopy(At<float>(to)[start], arrived, kCount);
    queue.FreeTensor(arrived);
}

__global__ __cube__ void gone(GM_ADDR memory, int32_t which) {
    if (which == 0) LoadData(In<half>(P::A2), At<half>(memory), LoadData2DParams(0, 1, 1, 0, 0, false, 0));
    if (which == 1) DataCopy(At<half>(memory), In<half>(P::A1), 256);
    if (which == 2) Fill(In<half>(P::B2), {1, 1, 0, half(0)});
    if (which == 3) LoadDataWithTranspose(In<half>(P::A2), In<half>(P::A1), LoadData2dTransposeParams(0, 1, 1, 0, 0));
    if (which == 4) LoadData(In<float>(P::A2), In<float>(P::A1), LoadData2DParamsV2(0, 0, 1, 3, 1, 1, true, 0));
    if (which == 5) Fixpipe(In<float>(P::VECIN), In<float>(P::CO1), FixpipeParamsC310<>(16, 16, 16, 16));
    if (which == 6)
        Fixpipe<float, float, Impl::CFG_ROW_MAJOR_UB>(In<float>(P::VECIN), In<float>(P::CO1),
                                                      FixpipeParamsC310<>(16, 16, 16, 16));
}

// Two things that the vendor forbids, and that its own operators do.
__global__ __vector__ void as_shipped(GM_ADDR from, GM_ADDR to) {
    const auto in = In<float>(P::VECIN), out = In<float>(P::VECOUT, 64);
    DataCopy(in, At<float>(from), 256);
    PipeBarrier<PIPE_ALL>();
    auto *source = (__ubuf__ float*)in.GetPhyAddr(), *target = (__ubuf__ float*)out.GetPhyAddr();
    __VEC_SCOPE__ {
        Reg::RegTensor<float> loaded;
        Reg::UnalignRegForLoad ahead;
        Reg::MaskReg all = Reg::CreateMask<float>();
        Reg::LoadUnAlignPre(ahead, source);
        Reg::LoadUnAlign(loaded, ahead, source + 100);
        Reg::StoreAlign(target, loaded, all);
    }
    PipeBarrier<PIPE_ALL>();
    DataCopy(At<float>(to), out, 64);
    SetFlag<HardEvent::MTE3_V>(0);
}

// ---- The Matmul object

#define OBJECT_PARAMETERS GM_ADDR a, GM_ADDR b, GM_ADDR c, TCubeTiling t, bool transpose_a, bool transpose_b
template <class T, CubeFormat format = CubeFormat::ND, bool shared = false>
using InGm = MatmulType<P::GM, format, T, true, LayoutMode::NONE, shared>;

#define OBJECT(name, A, B, C, format, scale)                                                    \
    __global__ __cube__ void name(OBJECT_PARAMETERS) {                                          \
        TPipe pipe;                                                                             \
        MatmulImpl<InGm<A, format>, InGm<B, format>, InGm<C, format>, InGm<float>, CFG_MDL> mm; \
        mm.Init(&t, &pipe);                                                                     \
        mm.SetTensorA(At<A>(a), transpose_a);                                                   \
        mm.SetTensorB(At<B>(b), transpose_b);                                                   \
        if (scale) mm.SetQuantScalar(scale);                                                    \
        mm.IterateAll(At<C>(c));                                                                \
        mm.End();                                                                               \
    }
constexpr uint64_t kOneHalf = 0x3f000000;
OBJECT(object_float16, half, half, float, CubeFormat::ND, 0)
OBJECT(object_float32, float, float, float, CubeFormat::ND, 0)
OBJECT(object_int8, int8_t, int8_t, int32_t, CubeFormat::ND, 0)
OBJECT(object_fp8, fp8_e4m3fn_t, fp8_e5m2_t, float, CubeFormat::ND, kOneHalf)
OBJECT(object_columns, half, half, float, CubeFormat::COLUMN_MAJOR, 0)

// Each vector core has its own rows of A in UB, which it sets before it fills them, and gets its rows of C there.
__global__ __mix__(1, 2) void object_in_ub(OBJECT_PARAMETERS) {
    TPipe pipe;
    Matmul<MatmulType<P::VECOUT, CubeFormat::ND, half>, InGm<half>, MatmulType<P::VECIN, CubeFormat::ND, float>> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t);
    const uint32_t padded_k = Whole(t.Ka, 16), rows = t.singleCoreM, first = GetBlockIdx() * rows;
    const LocalTensor<half> left(P::VECOUT, 0, rows * padded_k);
    mm.SetTensorA(left);
    mm.SetTensorB(At<half>(b));
    DataCopyPad(left, At<half>(a)[first * t.Ka], DataCopyExtParams(rows, t.Ka * sizeof(half), 0, 0, 0), {});
    PipeBarrier<PIPE_ALL>();
    mm.IterateAll(In<float>(P::VECIN, 64));
    DataCopy(At<float>(c)[first * t.N], In<float>(P::VECIN, 64), rows * t.N);
    mm.End();
}

// Each vector core gets half of every base block, and stores its halves one after another.
template <template <const auto&, class...> class Policy>
__aicore__ inline void Halves(GM_ADDR a, GM_ADDR b, GM_ADDR c, TCubeTiling& t) {
    using Shared = InGm<half, CubeFormat::ND, true>;
    TPipe pipe;
    Matmul<Shared, Shared, MatmulType<P::VECIN, CubeFormat::ND, float>, InGm<float>, CFG_NORM, MatmulCallBackFunc<>,
           Policy>
        mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t);
    mm.SetTensorA(At<half>(a));
    mm.SetTensorB(At<half>(b));
    const int count = t.baseM * t.baseN / 2;
    for (int start = GetSubBlockIdx() * t.M * t.N / 2; mm.Iterate(); start += count) {
        mm.GetTensorC(In<float>(P::VECIN), 0, true);
        DataCopy(At<float>(c)[start], In<float>(P::VECIN), count);
    }
    mm.End();
}

__global__ __mix__(1, 2) void object_halves(GM_ADDR a, GM_ADDR b, GM_ADDR c, TCubeTiling t, bool by_rows) {
    by_rows ? Halves<Impl::Detail::SplitMMatmulPolicy>(a, b, c, t)
            : Halves<Impl::Detail::SplitNMatmulPolicy>(a, b, c, t);
}

// A module of the kernel's own, which writes the base blocks' columns in the reverse order.
template <class IMPL, class A, class C, const auto& config>
struct Mirrored {
    using Out =
        Impl::Detail::FixpipeParamsUtil<A, C, config, Impl::Detail::MatmulFeatureTrait<config>::GetFixpipeParamsType()>;
    MATMUL_USE_MODULE(MatmulShapeInfo);

    template <bool sequential>
    __aicore__ inline void Copy(const GlobalTensor<half>& c, const LocalTensor<float>& sums, int row, int col, int rows,
                                int cols, int fractals_down, int fractals_across) {
        const auto tiling = MATMUL_MODULE(MatmulShapeTiling)->GetTiling();
        const int pitch = MATMUL_MODULE(MatmulShapeInfo)->GetOrgN();
        Out out(cols, rows, fractals_across, fractals_down, tiling.GetBaseM(), pitch);
        out.SetCastMode();
        out.FixpipeOut(c[row * tiling.GetBaseM() * pitch + pitch - (col + 1) * tiling.GetBaseN()], sums);
    }
};

template <const auto& config, class IMPL, class A, class B, class C, class Bias>
struct MirroredPolicy : Impl::Detail::MatmulPolicy<config, IMPL, A, B, C, Bias> {
    using CopyCubeOut = Mirrored<IMPL, A, C, config>;
};

__global__ __cube__ void object_mirrored(GM_ADDR a, GM_ADDR b, GM_ADDR c, TCubeTiling t) {
    TPipe pipe;
    MatmulImpl<InGm<half>, InGm<half>, InGm<half>, InGm<float>, CFG_NORM, MatmulCallBackFunc<>, MirroredPolicy> mm;
    mm.Init(&t, &pipe);
    mm.SetTensorA(At<half>(a));
    mm.SetTensorB(At<half>(b), true);
    mm.IterateAll(At<half>(c));
    mm.End();
}
