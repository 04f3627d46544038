// The register API's types and options, and the forms of a vector function.
#pragma once

#include "../api/cast.h"
#include "../api/reduce.h"
#include "values.h"

#define __simd_vf__  // mhclab/custom/dialect.py starts its body with MHCLAB_VECTOR_FUNCTION
#define __simd_callee__
#define __no_simd_vf_fusion__
#define __local_mem__
#define __VEC_SCOPE__                                                        \
    if (::mhclab::VectorFunction mhclab_function; mhclab_function.skipped) { \
    } else
#define MHCLAB_VECTOR_FUNCTION                \
    ::mhclab::VectorFunction mhclab_function; \
    if (mhclab_function.skipped) return;

template <auto function, class... Arguments>
void asc_vf_call(Arguments&&... arguments) {
    const mhclab::VectorFunction scope(mhclab::Site{__FILE__, 0});  // the function may be an ordinary one
    if (!scope.skipped) function(arguments...);
}

namespace AscendC {

using ::asc_vf_call;

template <auto function, class... Arguments>
void VF_CALL(Arguments&&... arguments) {
    asc_vf_call<function>(arguments...);
}

enum class SpecialPurposeReg { AR = 74 };

namespace Reg {

struct DefaultType {};

struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne{1}, RegTraitNumTwo{2};

// In a pair, reg[0] has the low half of each element and reg[1] the high half.
template <class T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    using RegType = mhclab::Register;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;

    RegTensor(MHCLAB_SITE) { reg[0].declared.line = site.line; }
    operator RegType&() { return reg[0]; }

    RegType reg[REG_NUM];
};

using MaskReg = mhclab::Predicate;
using AddrReg = mhclab::AddressOffset;
using UnalignReg = mhclab::UnalignedBlock;
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class HighLowPart { LOWEST, HIGHEST };
enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC

namespace mhclab {

// The type of a register's elements. A call's own `T`, if it is given, must be the same.
template <class T, class Tensor>
struct ElementOf {
    using type = typename Tensor::ActualT;
    static_assert(one_of<T, AscendC::Reg::DefaultType, type>, "the call's type T is not that of its register");
};
template <class T, class Tensor>
using Element = typename ElementOf<T, Tensor>::type;

// The bytes that one element takes in one register, and so the distance between its bits in a mask.
template <class Tensor>
constexpr int kLaneBytes = sizeof(typename Tensor::ActualT) / Tensor::REG_NUM;

// The same for a mask that is made for a type. Only 64-bit and complex types can be pairs.
template <class T, const AscendC::Reg::RegTrait& trait>
constexpr int kMaskLaneBytes =
    sizeof(T) < 4 || one_of<T, float, int32_t, uint32_t> ? sizeof(T) : sizeof(T) / trait.REG_NUM;

}  // namespace mhclab
