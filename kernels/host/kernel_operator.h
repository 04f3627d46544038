// AscendC's basic API for a host compiler. The templates in api/ check their parameters and turn each call into an
// instruction of instructions.h; the runtime library executes it, times it on a model of the chip, or both.
#pragma once

#include "api/arrange.h"
#include "api/cast.h"
#include "api/compare.h"
#include "api/control.h"
#include "api/copy.h"
#include "api/cross_core.h"
#include "api/cube.h"
#include "api/cube_copy.h"
#include "api/debug.h"
#include "api/elementwise.h"
#include "api/fixpipe.h"
#include "api/global.h"
#include "api/helpers.h"
#include "api/internal.h"
#include "api/intrinsics.h"
#include "api/language.h"
#include "api/load.h"
#include "api/numeric_limits.h"
#include "api/other_chips.h"
#include "api/queue.h"
#include "api/reduce.h"
#include "api/sort.h"
#include "api/sync.h"
#include "api/tensor.h"
#include "api/tensor_list.h"
#include "api/tiling.h"
#include "api/vector_intrinsics.h"

#if __NPU_ARCH__ == 3510
#include "api/ascend950/api.h"
#include "api/bit_modes.h"
#include "registers/registers.h"
#endif
