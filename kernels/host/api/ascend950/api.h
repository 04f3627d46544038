// The calls that architecture 3510 adds to the basic API. Where it only widens a call of Atlas A2, that call says so.
#pragma once

#include "arrange.h"
#include "copy.h"
#include "elementwise.h"
#include "precision.h"
#include "scalar_operands.h"
#include "system.h"
