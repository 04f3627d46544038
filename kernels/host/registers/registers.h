// The register API of architecture 3510. As in api/, a template checks its types and makes one call of the runtime.
#pragma once

#include "intrinsics.h"
#include "masks.h"
#include "memory.h"
#include "types.h"
