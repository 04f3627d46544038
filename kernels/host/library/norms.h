// Normalising rows, groups and batches, the gradients of LayerNorm, and Welford's running mean and variance.
// Names: RmsNorm LayerNorm DeepNorm GroupNorm BatchNorm Normalize LayerNormGrad LayerNormGradBeta
// Names: WelfordUpdate WelfordFinalize LayerNormConfig LayerNormPara LNCFG_NORM LayerNormGradShapeInfo
// Names: NormalizeConfig NormalizePara NLCFG_NORM NLCFG_NOBETA NLCFG_NOGAMMA NLCFG_NOOPT ReducePattern
// Names: WelfordUpdateConfig WelfordUpdateParam WelfordFinalizePara WelfordFinalizeConfig
#pragma once

#include "../selections.h"
#include "call.h"
#include "tilings.h"

namespace AscendC {

struct LayerNormConfig {
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true;
};
inline constexpr LayerNormConfig LNCFG_NORM;

struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR;
    int32_t aLength = -1;
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
};
inline constexpr NormalizeConfig NLCFG_NORM, NLCFG_NOBETA{ReducePattern::AR, -1, true, false},
    NLCFG_NOGAMMA{ReducePattern::AR, -1, false, true}, NLCFG_NOOPT{ReducePattern::AR, -1, true, true};

struct LayerNormPara {
    uint32_t aLength, rLength, rLengthWithPadding;
};
struct NormalizePara {
    uint32_t aLength, rLength, rLengthWithPadding;
};
struct LayerNormGradShapeInfo {
    DataFormat dataFormat = DataFormat::ND;
};

struct WelfordUpdateConfig {
    bool isInplace = false;
};
inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG;
struct WelfordUpdateParam {
    uint32_t rnLength, abLength, abComputeLength;
    float nRec;
};
struct WelfordFinalizePara {
    uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
    float abRec, rRec;
    float rRecWithCorrection;  // the 950's
};
struct WelfordFinalizeConfig {
    bool isCorrection = false;
};
inline constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG;

}  // namespace AscendC

namespace mhclab::library {

// Each row is `parts` runs of `columns` elements, which are `pitch` apart. Only GroupNorm has several: its channels.
struct NormShape {
    int64_t rows, columns, pitch;
    int64_t parts = 1, channels = 0;
};

template <class Tiling>
NormShape rows_of(const Tiling& tiling) {
    return {int64_t(tiling.bLength) * tiling.sLength, tiling.originalHLength, tiling.hLength};
}

// The tensors that a call does not have do not exist.
struct NormOperands {
    Tensor target, source, gamma, beta;
    float epsilon;
    Tensor mean = {}, variance = {}, rstd = {};
    Tensor residual = {};  // DeepNorm normalises alpha · source + residual
    float alpha = 1;
};

inline Tensor unless(bool absent, const Tensor& tensor) { return absent ? Tensor() : tensor; }

void layer_norm(const Call&, const NormOperands&, const NormShape&, bool subtracts_mean, const Temporary&);
// Here the mean and the variance are given.
void normalise(const Call&, const NormOperands&, const NormShape&, const Temporary&);
void layer_norm_grad(const Call&, const NormOperands&, const Tensor& normalised, const Tensor& gradient,
                     const NormShape&, const Temporary&);
void layer_norm_grad_beta(const Call&, const Tensor& gamma, const Tensor& beta, const Tensor& normalised,
                          const Tensor& gradient, const NormShape&, const Temporary&);
void batch_norm(const Call&, const NormOperands&, int64_t rows, int64_t columns, const Temporary&);

struct Moments {
    Tensor mean, variance;
};
void welford_update(const Call&, const Moments& target, const Moments& old, const Tensor& source,
                    const AscendC::WelfordUpdateParam&, bool keeps_rest, const Temporary&);
void welford_finalise(const Call&, const Moments& target, const Moments& source, const Tensor& counts,
                      const AscendC::WelfordFinalizePara&, bool corrects, const Temporary&);

}  // namespace mhclab::library

namespace AscendC {

#define MHCLAB_T(name) MHCLAB_TENSOR(T) name
#define MHCLAB_F(name) MHCLAB_TENSOR(float) name
#define MHCLAB_BODY(Name)            \
    using namespace mhclab::library; \
    MHCLAB_LIBRARY_TAKES(Name, T, half, float)
#define MHCLAB_WIDER_BODY(Name)      \
    using namespace mhclab::library; \
    MHCLAB_950_ALSO_TAKES(Name, T, (half, float), bfloat16_t)
#define MHCLAB_EPSILON mhclab::Exactly<T> epsilon
#define MHCLAB_TENSORS \
    (MHCLAB_T(target), MHCLAB_T(mean), MHCLAB_T(variance), MHCLAB_T(source), MHCLAB_T(gamma), MHCLAB_T(beta))
#define MHCLAB_OPERANDS {target, source, gamma, beta, epsilon, mean, variance}

MHCLAB_CALL_WITH_TMP(RmsNorm, (class T, bool isBasicBlock = false),
                     (MHCLAB_T(target), MHCLAB_T(source), MHCLAB_T(gamma)),
                     (, MHCLAB_EPSILON, const RmsNormTiling& tiling), MHCLAB_BODY(RmsNorm);
                     layer_norm(call, {target, source, gamma, {}, epsilon}, rows_of(tiling), false, tmp))

MHCLAB_CALL_WITH_TMP(LayerNorm, (class T, bool isReuseSource = false), MHCLAB_TENSORS,
                     (, MHCLAB_EPSILON, const LayerNormTiling& tiling), MHCLAB_BODY(LayerNorm);
                     mhclab::warn_if_scratch_is_taken(call);
                     layer_norm(call, MHCLAB_OPERANDS, rows_of(tiling), true, tmp))

MHCLAB_CALL_WITH_TMP(LayerNorm,
                     (class U, class T, bool isReuseSource = false, const LayerNormConfig& config = LNCFG_NORM),
                     (MHCLAB_T(target), MHCLAB_F(mean), MHCLAB_F(rstd), MHCLAB_T(source), MHCLAB_TENSOR(U) gamma,
                      MHCLAB_TENSOR(U) beta, float epsilon),
                     (, const LayerNormPara& p, const LayerNormSeparateTiling&), MHCLAB_WIDER_BODY(LayerNorm);
                     mhclab::warn_if_scratch_is_taken(call); const Tensor spread = unless(config.isOnlyOutput, rstd);
                     layer_norm(call,
                                {target, source, unless(config.isNoGamma, gamma), unless(config.isNoBeta, beta),
                                 epsilon, unless(config.isOnlyOutput, mean), unless(config.isOutputRstd, spread),
                                 unless(!config.isOutputRstd, spread)},
                                {p.aLength, p.rLength, p.rLengthWithPadding}, true, tmp))

// The documents call the third tensor rstd, but the vendor's call and its sample give the variance.
MHCLAB_CALL_WITH_TMP(DeepNorm, (class T, bool isReuseSrc = false, bool isBasicBlock = false),
                     (MHCLAB_T(target), MHCLAB_T(mean), MHCLAB_T(variance), MHCLAB_T(source), MHCLAB_T(residual),
                      MHCLAB_T(beta), MHCLAB_T(gamma)),
                     (, mhclab::Exactly<T> alpha, MHCLAB_EPSILON, const DeepNormTiling& tiling), MHCLAB_BODY(DeepNorm);
                     layer_norm(call, {target, source, gamma, beta, epsilon, mean, variance, {}, residual, alpha},
                                rows_of(tiling), true, tmp))

MHCLAB_CALL_WITH_TMP(GroupNorm, (class T, bool isReuseSource = false), MHCLAB_TENSORS,
                     (, MHCLAB_EPSILON, const GroupNormTiling& t), MHCLAB_BODY(GroupNorm);
                     layer_norm(call, MHCLAB_OPERANDS, {t.n * t.g, t.hw, t.hwAlignSize, t.d, t.c}, true, tmp))

MHCLAB_CALL_WITH_TMP(BatchNorm, (class T, bool isReuseSource = false, bool isBasicBlock = false), MHCLAB_TENSORS,
                     (, MHCLAB_EPSILON, const BatchNormTiling& tiling), MHCLAB_BODY(BatchNorm);
                     batch_norm(call, MHCLAB_OPERANDS, tiling.originalBLength, tiling.meanVarSize, tmp))

MHCLAB_CALL_WITH_TMP(Normalize,
                     (class U, class T, bool isReuseSource = false, const NormalizeConfig& config = NLCFG_NORM),
                     (MHCLAB_T(target), MHCLAB_F(rstd), MHCLAB_F(mean), MHCLAB_F(variance), MHCLAB_T(source),
                      MHCLAB_TENSOR(U) gamma, MHCLAB_TENSOR(U) beta),
                     (, float epsilon, const NormalizePara& p), MHCLAB_WIDER_BODY(Normalize);
                     normalise(call,
                               {target, source, unless(config.isNoGamma, gamma), unless(config.isNoBeta, beta), epsilon,
                                mean, variance, rstd},
                               {p.aLength, p.rLength, p.rLengthWithPadding}, tmp))

MHCLAB_CALL_WITH_TMP(LayerNormGrad, (class T, bool isReuseSource = false),
                     (MHCLAB_T(target), MHCLAB_T(normalised), MHCLAB_T(gradient), MHCLAB_T(source), MHCLAB_T(variance),
                      MHCLAB_T(mean), MHCLAB_T(gamma)),
                     (, MHCLAB_EPSILON, const LayerNormGradTiling& tiling, const LayerNormGradShapeInfo& = {}),
                     MHCLAB_BODY(LayerNormGrad);
                     layer_norm_grad(call, {target, source, gamma, {}, epsilon, mean, variance}, normalised, gradient,
                                     rows_of(tiling), tmp))

MHCLAB_CALL_WITH_TMP(LayerNormGradBeta, (class T, bool isReuseSource = false),
                     (MHCLAB_T(gamma), MHCLAB_T(beta), MHCLAB_T(normalised), MHCLAB_T(gradient)),
                     (, const LayerNormGradBetaTiling& tiling), MHCLAB_BODY(LayerNormGradBeta);
                     layer_norm_grad_beta(call, gamma, beta, normalised, gradient, rows_of(tiling), tmp))

#define MHCLAB_MOMENTS MHCLAB_F(mean), MHCLAB_F(variance), MHCLAB_F(old_mean), MHCLAB_F(old_variance)

MHCLAB_CALL_WITH_TMP(WelfordUpdate,
                     (class T, class U = float, bool isReuseSource = false,
                      const WelfordUpdateConfig& config = WFUPDATE_DEFAULT_CFG),
                     (MHCLAB_MOMENTS, MHCLAB_T(source)), (, const WelfordUpdateParam& p),
                     MHCLAB_WIDER_BODY(WelfordUpdate);
                     welford_update(call, {mean, variance}, {old_mean, old_variance}, source, p, config.isInplace, tmp))

#define MHCLAB_FINALIZE(parameters, counts)                                                                          \
    MHCLAB_CALL_WITH_TMP(                                                                                            \
        WelfordFinalize, (bool isReuseSource = false, const WelfordFinalizeConfig& config = WFFINALIZE_DEFAULT_CFG), \
        parameters, (, const WelfordFinalizePara& p),                                                                \
        static_assert(mhclab::library::kOn950 || !config.isCorrection, "Atlas A2 has no isCorrection");              \
        mhclab::library::welford_finalise(call, {mean, variance}, {old_mean, old_variance}, counts, p,               \
                                          config.isCorrection, tmp))
MHCLAB_FINALIZE((MHCLAB_MOMENTS), {})
MHCLAB_FINALIZE((MHCLAB_MOMENTS, MHCLAB_TENSOR(int32_t) counts), counts)

#undef MHCLAB_FINALIZE
#undef MHCLAB_MOMENTS
#undef MHCLAB_OPERANDS
#undef MHCLAB_TENSORS
#undef MHCLAB_EPSILON
#undef MHCLAB_WIDER_BODY
#undef MHCLAB_BODY
#undef MHCLAB_F
#undef MHCLAB_T

}  // namespace AscendC
