// The macros of operator-style kernels. mhclab/custom defines MHCLAB_TILING and TILING_KEY_VAR.
#pragma once

#include "global.h"

#define GET_TILING_DATA_WITH_STRUCT(Struct, name, address) \
    Struct name;                                           \
    ::mhclab::read_scalar({"GET_TILING_DATA", {__FILE__, __LINE__}}, ::mhclab::global_at(address), &name, sizeof name)
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(MHCLAB_TILING, name, address)
#define GET_TILING_DATA_MEMBER(Struct, member, name, address)           \
    GET_TILING_DATA_WITH_STRUCT(Struct, mhclab_around_##name, address); \
    auto& name = mhclab_around_##name.member
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, address)          \
    GET_TILING_DATA_WITH_STRUCT(Struct, mhclab_behind_##name, address); \
    Struct* name = &mhclab_behind_##name

#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define REGISTER_TILING_DEFAULT(Struct) static_assert(sizeof(Struct))
#define REGISTER_TILING_FOR_TILINGKEY(condition, Struct) static_assert(sizeof(Struct))
