// The whole host interface. Every file of a project is compiled after this one, which is precompiled, and the
// vendor's header names read as empty.
#define MHCLAB_HOST_INTERFACE

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <csignal>
#include <functional>
#include <iomanip>
#include <iostream>
#include <list>
#include <memory>
#include <mutex>
#include <numeric>
#include <queue>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "definition.h"
#include "graph_building.h"
#include "library_950.h"
#include "log.h"
#include "matmul.h"
#include "secure.h"
#include "trace.h"
#include "utilities.h"

// CANN's headers bring these into the global namespace, and projects count on it.
using Ops::Base::EleBaseTilingData;
using Ops::Base::EleBaseTilingDataV2;
using Ops::Base::ElewiseBaseTiling;
using std::map;
using std::string;
using std::vector;

namespace matmul_tiling {
using half = double;  // as CANN has it, so in host code sizeof(half) is 8
}
