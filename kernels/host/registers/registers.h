// The register API of architecture 3510. As in api/, a template checks its types and makes one call of the runtime.
#pragma once

#include "arithmetic.h"
#include "casts.h"
#include "intrinsics.h"
#include "masks.h"
#include "memory.h"
#include "rearrange.h"
#include "reductions.h"
#include "types.h"
