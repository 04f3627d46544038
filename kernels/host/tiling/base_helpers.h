// CANN's op_host/tiling_base_util.h. Projects that do not include it have functions of their own by these names.
#pragma once

#include "template_base.h"

namespace Ops::Base {
using mhclab::host::common::EnsureNotScalar;
using mhclab::host::common::IsRegbaseSocVersion;
}  // namespace Ops::Base
