// CANN's op_host/tiling_base_class.h.
#pragma once

#include "base_helpers.h"

namespace Ops::Base {
using mhclab::host::common::AiCoreParams;
using mhclab::host::common::CompileInfoCommon;
using mhclab::host::common::TilingBaseClass;
}  // namespace Ops::Base
