#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

#define BY_REGISTERS 0
#define BY_THREADS 1
ASCENDC_TPL_ARGS_DECL(AddOffset, ASCENDC_TPL_UINT_DECL(WAY, 1, ASCENDC_TPL_UI_LIST, BY_REGISTERS, BY_THREADS));
