// One Ascend card, through ACL. Every call is checked; a failure is thrown as AclFailure.
#pragma once

#include <acl/acl.h>

#include <cstdint>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "launcher.h"

namespace mhclab::acl {

struct AclFailure : std::runtime_error {
    AclFailure(aclError code, const std::string& call);
    aclError code;
};

// True if this call initialised ACL, false if something else in the process had.
bool initialise();
void finalise();

// Not for two threads at once. Every method needs a live `Current`.
class Card {
  public:
    // Makes the card this thread's current one, then gives back the one that torch_npu or the user had chosen.
    class Current {
      public:
        explicit Current(const Card& card);
        Current(const Current&) = delete;
        ~Current() noexcept(false);

      private:
        aclrtContext previous_;
    };

    void open(int32_t index);  // these two set the current card themselves
    void close();

    std::string soc_name() const;
    // Zero where ACL cannot tell. A virtual card has fewer cores than its chip.
    int64_t cube_cores() const;
    int64_t vector_cores() const;

    void* allocate(size_t bytes);
    void free(void* address);  // deferred until the stream is idle, since ACL would free memory under a kernel
    void zero(void* address, size_t bytes);
    void copy(void* to, const void* from, size_t bytes, bool to_card);

    void launch(MhclabLauncher launcher, uint32_t blocks, const MhclabWord* words);
    void record(size_t event);
    bool wait(int32_t milliseconds);  // false if the stream is still busy by then
    float milliseconds_between(size_t first_event, size_t last_event) const;

  private:
    void create_stream();
    void free_deferred();

    int32_t index_ = -1;
    aclrtContext context_ = nullptr;
    aclrtStream stream_ = nullptr;
    bool busy_ = false;
    std::vector<aclrtEvent> events_;
    std::set<void*> allocated_;
    std::vector<void*> deferred_;
};

}  // namespace mhclab::acl
