// All that moves between UB and registers, in both spellings, and the barrier that orders it.
#pragma once

#include "distributions.h"

#define MHCLAB_NAMED_CALL(name) {#name, site}
#define MHCLAB_CALL(macro) MHCLAB_NAMED_CALL(macro)

#define MHCLAB_LOAD LoadAlign
#define MHCLAB_STORE StoreAlign
#define MHCLAB_LOAD_PRE LoadUnAlignPre
#define MHCLAB_LOAD_UNALIGNED LoadUnAlign
#define MHCLAB_STORE_UNALIGNED StoreUnAlign
#define MHCLAB_STORE_POST StoreUnAlignPost
#define MHCLAB_GATHER Gather
#define MHCLAB_GATHER_BLOCKS GatherB
#define MHCLAB_SCATTER Scatter
#include "memory_calls.h"

#define MHCLAB_LOAD DataCopy
#define MHCLAB_STORE DataCopy
#define MHCLAB_LOAD_PRE DataCopyUnAlignPre
#define MHCLAB_LOAD_UNALIGNED DataCopyUnAlign
#define MHCLAB_STORE_UNALIGNED DataCopyUnAlign
#define MHCLAB_STORE_POST DataCopyUnAlignPost
#define MHCLAB_GATHER DataCopyGather
#define MHCLAB_GATHER_BLOCKS DataCopyGatherB
#define MHCLAB_SCATTER DataCopyScatter
#include "memory_calls.h"

#undef MHCLAB_CALL
#undef MHCLAB_NAMED_CALL

namespace AscendC {

template <SpecialPurposeReg>
int64_t GetSpr(MHCLAB_SITE) {
    return mhclab::read_ar_register({"GetSpr", site});
}

namespace Reg {

using AscendC::GetSpr;

template <SpecialPurposeReg>
void ClearSpr(MHCLAB_SITE) {
    mhclab::clear_ar_register({"ClearSpr", site});
}

template <class T = DefaultType, class U>
void Load(U& target, T* source, MHCLAB_SITE) {
    static_assert(U::REG_NUM == 1, "Load does not take RegTraitNumTwo");
    UnalignReg ahead;
    mhclab::prepare_unaligned_load({"Load", site}, ahead, source);
    mhclab::load_unaligned({"Load", site}, mhclab::operand_of<T>(target), ahead, source, mhclab::kRegisterBytes);
}

template <class T = DefaultType, class U>
void Store(T* target, U& source, uint32_t count = mhclab::kRegisterBytes / sizeof(T), MHCLAB_SITE) {
    UnalignReg held;
    mhclab::store_unaligned({"Store", site}, target, mhclab::operand_of<T>(source), held, count * int64_t(sizeof(T)));
    mhclab::finish_unaligned_store({"Store", site}, held, nullptr);
}

enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };

template <MemType from, MemType to>
void LocalMemBar(MHCLAB_SITE) {
    using M = MemType;
    constexpr auto is_all = [](M type) { return type == M::VEC_ALL || type == M::SCALAR_ALL; };
    constexpr auto is_vector = [](M type) { return type == M::VEC_STORE || type == M::VEC_LOAD || type == M::VEC_ALL; };
    constexpr auto is_load = [](M type) { return type == M::VEC_LOAD || type == M::SCALAR_LOAD; };
    static_assert(is_all(from) == is_all(to) && (is_vector(from) || is_vector(to)) && !(is_load(from) && is_load(to)),
                  "LocalMemBar does not have this pair of MemTypes");
    constexpr bool all = from == M::VEC_ALL && to == M::VEC_ALL;
    constexpr bool store_to_load = from == M::VEC_STORE && to == M::VEC_LOAD;
    constexpr bool load_to_store = from == M::VEC_LOAD && to == M::VEC_STORE;
    constexpr bool store_to_store = from == M::VEC_STORE && to == M::VEC_STORE;
    constexpr const char* name = all              ? "VV_ALL"
                                 : store_to_load  ? "VST_VLD"
                                 : load_to_store  ? "VLD_VST"
                                 : store_to_store ? "VST_VST"
                                                  : "SCALAR";
    mhclab::local_memory_barrier({"LocalMemBar", site},
                                 {name, all || store_to_load, all || load_to_store, all || store_to_store});
}

}  // namespace Reg

using Reg::ClearSpr;

}  // namespace AscendC

template <class T, class U>
void asc_dump_reg(U& source, uint32_t label, uint32_t count, MHCLAB_SITE) {
    mhclab::dump_register({"asc_dump_reg", site}, label, mhclab::operand_of<T>(source), count);
}

template <class T, class U, class = typename U::ActualT>
void asc_dump(U& source, uint32_t label, uint32_t count, MHCLAB_SITE) {
    mhclab::dump_register({"asc_dump", site}, label, mhclab::operand_of<T>(source), count);
}
