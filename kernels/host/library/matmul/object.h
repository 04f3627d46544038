// The Matmul object, as kernels see it. These templates only note what is set; engine.h and service.h do the work.
// Names: MatmulImpl REGIST_MATMUL_OBJ REGIST_MATMUL_OBJ_STATIC REGIST_CUBE_OBJ
// Names: MatmulType SparseMatmulType MatmulTypeWithScale MatmulCallBackFunc MatmulApiStaticTiling GetMatmulApiTiling
// Names: MatmulPolicy SplitMMatmulPolicy SplitNMatmulPolicy MATMUL_USE_MODULE GetMmDstType GetL0DataType
// DataCopyOutParams
#pragma once

#include "../../kernel_operator.h"
#include "modules.h"
#include "service.h"

namespace mhclab::matmul {

template <class T>
InUb in_ub(const AscendC::LocalTensor<T>& tensor) {
    return {tensor.at, bytes_in<T>(tensor.GetSize())};
}

template <class T>
Place place_of(const AscendC::GlobalTensor<T>& tensor) {
    return {tensor.at};
}

// The calls that only change the problem. `Core` is an Engine or a Client.
template <class Core, class A, class B, class C, class Bias>
class Setters : public ModuleHost {
    template <class T>
    using Global = AscendC::GlobalTensor<T>;
    template <class T>
    using Local = AscendC::LocalTensor<T>;
    static constexpr bool kIsClient = std::is_same_v<Core, Client>;

  public:
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;

    explicit Setters(const Description& description) : mhclab_core(description) {}

    void Init(const TCubeTiling* tiling, AscendC::TPipe* = nullptr, MHCLAB_SITE) {
        problem().reset(mhclab_core.description, tiling);
        if constexpr (kIsClient) {
            mhclab_core.send_setting();
        } else {
            mhclab_core.init({"Init", site});
        }
    }

    void SetOrgShape(int m, int n, int k) { SetOrgShape(m, n, k, k); }
    void SetOrgShape(int m, int n, int ka, int kb, int kc = 0) {
        Problem& p = problem();
        p.org_m = m, p.org_n = n, p.org_ka = ka, p.org_kb = kb, p.org_kc = kc;
        if constexpr (kIsClient) mhclab_core.send_setting();
    }
    void SetSingleShape(int m, int n, int k) { SetTail(m, n, k); }
    void SetTail(int m = -1, int n = -1, int k = -1) {
        Problem& p = changed();
        p.m = m == -1 ? p.m : m, p.n = n == -1 ? p.n : n, p.k = k == -1 ? p.k : k;
    }

    void SetTensorA(const Global<typename A::T>& a, bool transposed = false) {
        changed().a = place_of(a), problem().a_transposed = transposed;
    }
    void SetTensorA(const Local<typename A::T>& a, bool transposed = false, MHCLAB_SITE) {
        changed().a = place_for({"SetTensorA", site}, Client::A, in_ub(a)), problem().a_transposed = transposed;
    }
    void SetTensorB(const Global<typename B::T>& b, bool transposed = false) {
        changed().b = place_of(b), problem().b_transposed = transposed;
    }
    void SetTensorB(const Local<typename B::T>& b, bool transposed = false, MHCLAB_SITE) {
        changed().b = place_for({"SetTensorB", site}, Client::B, in_ub(b)), problem().b_transposed = transposed;
    }
    void SetSparseIndex(const Global<uint8_t>& index) { changed().sparse_index = place_of(index); }

    void SetBias(const Global<typename Bias::T>& bias, MHCLAB_SITE) { set_bias({"SetBias", site}, place_of(bias)); }
    void SetBias(const Local<typename Bias::T>& bias, MHCLAB_SITE) {
        set_bias({"SetBias", site}, place_for({"SetBias", site}, Client::Bias, in_ub(bias)));
    }
    void DisableBias() { problem().bias = {}; }
    void ClearBias() { DisableBias(); }

    void SetQuantScalar(uint64_t scale) { problem().scale = scale, problem().has_scale = true, problem().scales = {}; }
    void SetQuantVector(const Global<uint64_t>& scales) { problem().scales = place_of(scales); }
    void SetQuantVector(const Local<uint64_t>& scales, MHCLAB_SITE) {
        problem().scales = place_for({"SetQuantVector", site}, Client::Scales, in_ub(scales));
    }
    void SetAntiQuantScalar(typename A::T, typename A::T, MHCLAB_SITE) {
        fail({"SetAntiQuantScalar", site}, "%s does not have this call", kCompiledFor.name);
    }
    void SetAntiQuantVector(const Local<typename A::T>&, const Local<typename A::T>&, MHCLAB_SITE) {
        fail({"SetAntiQuantVector", site}, "%s does not have this call", kCompiledFor.name);
    }

    void SetHF32(bool enable = false, int32_t rounding = 0) {
        problem().hf32 = enable, problem().hf32_second_rounding = rounding == 1;
        if constexpr (!kIsClient) set_hf32(problem());
    }
    void SetBatchNum(int32_t a, int32_t b) { problem().batch_a = a, problem().batch_b = b; }
    void SetUserDefInfo(uint64_t info) { problem().user_info = info; }
    void SetSelfDefineData(uint64_t data) { problem().user_data = data; }
    void SetSubBlockIdx(uint8_t index) { problem().vector_core = index; }
    uint8_t GetSubBlockIdx() const { return mhclab_core.problem.vector_core; }

    // These size or place buffers that the engine does not have.
    void SetLocalWorkspace(const Local<uint8_t>&) {}
    void SetNBatchOutNum(int32_t) {}

    Core mhclab_core;

  protected:
    Problem& problem() { return mhclab_core.problem; }

  private:
    Problem& changed() { return ++problem().version, problem(); }
    void set_bias(const Call& call, const Place& bias) {
        if (!mhclab_core.description.config().enableSetBias)
            return warn(call, "the MatmulConfig has enableSetBias = false, so the bias is ignored");
        if (!bias.is_set()) warn(call, "the tensor is null. Here that means no bias, but a card would read address 0");
        if (bias.is_set() && problem().has_tiling && !problem().tiling.isBias)
            warn(call, "the vendor forbids a bias when the tiling's isBias is 0. Here it is added");
        changed().bias = bias;
        if constexpr (kIsClient) mhclab_core.bias_is_new = true;
    }
    Place place_for([[maybe_unused]] const Call& call, [[maybe_unused]] Client::Role role, const InUb& tensor) {
        if constexpr (kIsClient) return mhclab_core.send_tensor(call, role, tensor);
        return {{}, tensor.at};
    }
};

constexpr Client::Wait wait_if(bool now, bool later = false) {
    return now ? Client::Wait::Now : later ? Client::Wait::Later : Client::Wait::Never;
}

}  // namespace mhclab::matmul

#define MHCLAB_MATMUL_PARAMETERS                                                                                      \
    class A, class B, class C, class Bias = C, const auto& config = CFG_NORM, class Callbacks = MatmulCallBackFunc<>, \
                                     template <const auto&, class...>                                                 \
                                     class Policy = Impl::Detail::MatmulPolicy
#define MHCLAB_MATMUL_DESCRIPTION(Self) \
    mhclab::matmul::kDescription<A, B, C, Bias, config, Callbacks, Policy<config, Self, A, B, C, Bias>>

namespace AscendC {

// For code that runs on the cube core.
template <MHCLAB_MATMUL_PARAMETERS>
class MatmulImpl : public mhclab::matmul::Setters<mhclab::matmul::Engine, A, B, C, Bias> {
    using T = typename C::T;

  public:
    MatmulImpl() : MatmulImpl::Setters(MHCLAB_MATMUL_DESCRIPTION(MatmulImpl)) {}

    template <bool = true>
    bool Iterate(bool accumulate = false, MHCLAB_SITE) {
        return this->mhclab_core.iterate({"Iterate", site}, accumulate);
    }
    template <bool = true, class Sum>
    bool Iterate(bool accumulate, const LocalTensor<Sum>& sums, MHCLAB_SITE) {
        return this->mhclab_core.iterate({"Iterate", site}, accumulate, sums.at);
    }
    template <bool = true>
    void GetTensorC(const GlobalTensor<T>& c, uint8_t atomic = 0, bool sequential = false, MHCLAB_SITE) {
        this->mhclab_core.store({"GetTensorC", site}, {{c.at}, atomic, sequential});
    }
    template <bool = true>
    void GetTensorC(const LocalTensor<T>& c, uint8_t atomic = 0, bool sequential = false, MHCLAB_SITE) {
        this->mhclab_core.store({"GetTensorC", site}, {{{}, c.at}, atomic, sequential});
    }
    // As the vendor's, it ignores enSequentialWrite.
    template <bool = true>
    void IterateAll(const GlobalTensor<T>& c, uint8_t atomic = 0, bool = false, bool = false, bool = false,
                    MHCLAB_SITE) {
        this->mhclab_core.iterate_all({"IterateAll", site}, {{c.at}, atomic});
    }
    template <bool = true>
    void IterateAll(const LocalTensor<T>& c, uint8_t atomic = 0, bool = false, bool = false, MHCLAB_SITE) {
        this->mhclab_core.iterate_all({"IterateAll", site}, {{{}, c.at}, atomic});
    }
    void IterateBatch(const GlobalTensor<T>& c, bool accumulate, uint8_t atomic, bool sequential, uint32_t a_stride = 0,
                      uint32_t b_stride = 0, uint32_t = 0, MHCLAB_SITE) {
        this->mhclab_core.iterate_batch({"IterateBatch", site}, {{c.at}, atomic, sequential},
                                        {a_stride, b_stride, accumulate});
    }
    void IterateBatch(const LocalTensor<T>& c, bool accumulate, uint8_t atomic, bool sequential, uint32_t a_stride = 0,
                      uint32_t b_stride = 0, uint32_t = 0, MHCLAB_SITE) {
        this->mhclab_core.iterate_batch({"IterateBatch", site}, {{{}, c.at}, atomic, sequential},
                                        {a_stride, b_stride, accumulate});
    }
    void End() { this->mhclab_core.end(); }

    // Here every call is complete for the fixpipe when it returns, and nothing passes through a workspace.
    void WaitIterateAll() {}
    void WaitIterateBatch() {}
    template <class... Arguments>
    void SetWorkspace(const Arguments&...) {}
};

// For code that runs on a vector core, after REGIST_MATMUL_OBJ.
template <MHCLAB_MATMUL_PARAMETERS>
class MatmulClient : public mhclab::matmul::Setters<mhclab::matmul::Client, A, B, C, Bias> {
    using T = typename C::T;
    using Wait = mhclab::matmul::Client::Wait;

  public:
    MatmulClient() : MatmulClient::Setters(MHCLAB_MATMUL_DESCRIPTION(MatmulClient)) {}

    template <class U>
    void SetWorkspace(const GlobalTensor<U>& workspace) {
        this->mhclab_core.workspace = workspace.at;
    }
    template <class U>
    void SetWorkspace(const U* workspace, int) {
        this->mhclab_core.workspace = mhclab::global_at(workspace);
    }

    template <bool sync = true>
    bool Iterate(bool accumulate = false, MHCLAB_SITE) {
        return this->mhclab_core.iterate({"Iterate", site}, accumulate, sync);
    }
    template <bool sync = true>
    void GetTensorC(const GlobalTensor<T>& c, uint8_t atomic = 0, bool sequential = false, MHCLAB_SITE) {
        this->mhclab_core.get({"GetTensorC", site}, {{c.at}, atomic, sequential}, mhclab::matmul::wait_if(sync));
    }
    template <bool = true, bool pad = false>
    void GetTensorC(const LocalTensor<T>& c, uint8_t atomic = 0, bool sequential = false, uint32_t rows = 0,
                    uint32_t cols = 0, uint32_t source_gap = 0, uint32_t target_gap = 0, MHCLAB_SITE) {
        const mhclab::matmul::PaddedRows padded{rows, cols, source_gap, target_gap};
        this->mhclab_core.get({"GetTensorC", site}, mhclab::matmul::in_ub(c), atomic, sequential,
                              pad ? &padded : nullptr);
    }
    template <bool = true>
    void GetTensorC(const GlobalTensor<T>& c, const LocalTensor<T>& copy, uint8_t atomic = 0, bool sequential = false,
                    MHCLAB_SITE) {
        GetTensorC(c, atomic, sequential, site);
        this->mhclab_core.receive_tensor({"GetTensorC", site}, mhclab::matmul::in_ub(copy), c.at, {});
    }
    template <bool = true>
    GlobalTensor<T> GetTensorC(uint8_t = 0, bool = false, MHCLAB_SITE) {
        return next_in_workspace({"GetTensorC", site}, this->problem().tiling.baseM * this->problem().tiling.baseN);
    }
    void AsyncGetTensorC(const LocalTensor<T>& c, MHCLAB_SITE) {
        this->mhclab_core.get({"AsyncGetTensorC", site}, mhclab::matmul::in_ub(c), 0, true, nullptr, false);
    }
    void WaitGetTensorC() { mhclab::matmul::order_pipes(mhclab::Pipe::MTE2, mhclab::Pipe::V); }

    template <bool sync = true>
    void IterateAll(const GlobalTensor<T>& c, uint8_t atomic = 0, bool sequential = false, bool will_wait = false,
                    bool skip = false, MHCLAB_SITE) {
        this->mhclab_core.iterate_all({"IterateAll", site}, {{c.at}, atomic, sequential},
                                      mhclab::matmul::wait_if(sync, will_wait), skip);
    }
    template <bool sync = true>
    void IterateAll(const LocalTensor<T>& c, uint8_t atomic = 0, bool sequential = false, bool will_wait = false,
                    MHCLAB_SITE) {
        this->mhclab_core.iterate_all({"IterateAll", site}, mhclab::matmul::in_ub(c), atomic, sequential,
                                      mhclab::matmul::wait_if(sync, will_wait));
    }
    void WaitIterateAll(MHCLAB_SITE) { this->mhclab_core.wait({"WaitIterateAll", site}); }

    template <bool sync = true, bool will_wait = false>
    void IterateBatch(const GlobalTensor<T>& c, uint32_t batch_a, uint32_t batch_b, bool sequential,
                      uint32_t a_stride = 0, uint32_t b_stride = 0, uint32_t = 0, bool accumulate = false,
                      uint8_t atomic = 0, MHCLAB_SITE) {
        this->SetBatchNum(batch_a, batch_b);
        this->mhclab_core.iterate_batch({"IterateBatch", site}, {{c.at}, atomic, sequential},
                                        {a_stride, b_stride, accumulate}, 1, mhclab::matmul::wait_if(sync, will_wait));
    }
    template <bool = true>
    void IterateBatch(const LocalTensor<T>& c, uint32_t batch_a, uint32_t batch_b, bool sequential,
                      uint32_t a_stride = 0, uint32_t b_stride = 0, uint32_t = 0, bool accumulate = false,
                      uint8_t atomic = 0, MHCLAB_SITE) {
        this->SetBatchNum(batch_a, batch_b);
        this->mhclab_core.iterate_batch({"IterateBatch", site}, mhclab::matmul::in_ub(c), atomic, sequential,
                                        {a_stride, b_stride, accumulate});
    }
    template <bool sync = true, bool will_wait = false>
    void IterateNBatch(uint32_t groups, uint32_t batch_a, uint32_t batch_b, bool sequential, uint32_t a_stride = 0,
                       uint32_t b_stride = 0, uint32_t = 0, bool accumulate = false, uint8_t atomic = 0, MHCLAB_SITE) {
        this->SetBatchNum(batch_a, batch_b);
        this->mhclab_core.iterate_batch({"IterateNBatch", site}, {{this->mhclab_core.workspace}, atomic, sequential},
                                        {a_stride, b_stride, accumulate}, groups,
                                        mhclab::matmul::wait_if(sync, will_wait), !sync && !will_wait);
    }
    template <bool = true>
    GlobalTensor<T> GetBatchTensorC(uint32_t batch_a, uint32_t batch_b, bool = false, MHCLAB_SITE) {
        const TCubeTiling& tiling = this->problem().tiling;
        const int64_t members = batch_a > batch_b ? batch_a : batch_b;
        return next_in_workspace({"GetBatchTensorC", site}, members * tiling.singleCoreM * tiling.singleCoreN);
    }
    template <bool = true>
    void GetBatchTensorC(const LocalTensor<T>& c, uint32_t, uint32_t, bool = false, MHCLAB_SITE) {
        this->mhclab_core.get_batch({"GetBatchTensorC", site}, mhclab::matmul::in_ub(c));
    }
    template <bool = true>
    GlobalTensor<T> GetBatchC(uint32_t batch_a, uint32_t batch_b, bool = false, MHCLAB_SITE) {
        return GetBatchTensorC(batch_a, batch_b, false, site);
    }
    template <bool = true>
    void GetBatchC(const LocalTensor<T>& c, uint32_t batch_a, uint32_t batch_b, bool = false, MHCLAB_SITE) {
        GetBatchTensorC(c, batch_a, batch_b, false, site);
    }
    void WaitIterateBatch(MHCLAB_SITE) { this->mhclab_core.wait({"WaitIterateBatch", site}); }

    void End(MHCLAB_SITE) { this->mhclab_core.end({"End", site}); }

  private:
    GlobalTensor<T> next_in_workspace(const mhclab::Call& call, int64_t elements) {
        const mhclab::Global at = this->mhclab_core.next_in_workspace(call, elements);
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(reinterpret_cast<T*>(at.address), elements);
        tensor.at = at;
        return tensor;
    }
};

}  // namespace AscendC

#include "registration.h"
