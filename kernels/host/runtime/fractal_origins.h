// Which part of which matrix a fractal holds, as far as Nd2Nz and the older LoadData tell. By that the checker finds an
// Atlas A2 matmul on the Ascend 950: it lays A out in L0A as ZZ, and Mmad reads NZ.
#pragma once

#include <optional>
#include <unordered_map>

#include "../instructions.h"

namespace mhclab {

class Checker;

class FractalOrigins {
  public:
    explicit FractalOrigins(Checker& checker) : checker(checker) {}

    // Each is called after its instruction has passed the checker.
    void copied(const Local& target, const Nd2Nz&);
    void loaded(const Local& target, const Local& source, const Bursts&, bool transpose);
    void require_nz(const Call&, const Local& a, int64_t fractals_down, int64_t fractals_across);

  private:
    struct Origin {
        uint32_t written;  // the tick of the write that it describes
        uint32_t matrix;
        int64_t down, across;
    };
    std::optional<Origin> origin_at(Memory, int64_t address);

    Checker& checker;
    std::unordered_map<int64_t, Origin> in_l1, in_l0a;
};

}  // namespace mhclab
