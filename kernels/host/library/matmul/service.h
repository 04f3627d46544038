// The Matmul object of a mixed kernel. Each vector core is a client, and sends its calls to the block's cube core.
#pragma once

#include "engine.h"

namespace mhclab::matmul {

constexpr int kMostObjects = 8;

class Connection;
struct Request;

// A tensor in UB. It passes through the system workspace, except for C on the Ascend 950.
struct InUb {
    Local at;
    int64_t bytes;
};

// The optional layout of a copy of C into UB, as the older form of GetTensorC gives it.
struct PaddedRows {
    uint32_t rows, cols, source_gap, target_gap;
};

class Client {
  public:
    enum Role { A, B, Bias, Scales, C, kRoles };
    enum class Wait : uint8_t { Never, Later, Now };

    explicit Client(const Description& description) : description(description) {}

    Place send_tensor(const Call&, Role, const InUb&);
    // The vendor's client sends a message for a setting too, which waits for the one before it.
    void send_setting();

    bool iterate(const Call&, bool accumulate, bool sync);
    void get(const Call&, const Output&, Wait);
    void get(const Call&, const InUb&, uint8_t atomic, bool sequential, const PaddedRows*, bool for_vector = true);
    Global next_in_workspace(const Call&, int64_t elements);
    void iterate_all(const Call&, const Output&, Wait, bool skip);
    void iterate_all(const Call&, const InUb&, uint8_t atomic, bool sequential, Wait);
    void iterate_batch(const Call&, const Output&, const Batch&, int64_t groups, Wait, bool reply_to_each = false);
    void iterate_batch(const Call&, const InUb&, uint8_t atomic, bool sequential, const Batch&);
    void get_batch(const Call&, const InUb&);
    void end(const Call&);

    Written wait(const Call&);
    void receive_tensor(const Call&, const InUb&, const Global&, const Written&, const PaddedRows* = nullptr,
                        bool for_vector = true) const;

    const Description& description;
    Problem problem;
    Global workspace;
    bool bias_is_new = false;

  private:
    friend class Connection;

    Connection& connection(const Call&) const;
    void post(const Call&, Request&, Wait);
    void send_inputs_in_ub(const Call&, Problem& posted, bool starts);
    Place place_for(const Call&, const InUb&);

    Connection* connected = nullptr;
    int index = 0;
    Engine* own_engine = nullptr;  // on the cube core, under enableMixDualMaster
    uint32_t posted_version = 0;
    int64_t iteration = 0, workspace_offset = 0;
    bool iterating = false, into_workspace = false;
    bool holds_cube = false;  // after Iterate. The server ends every other call by itself
    Written last_written;
};

// What REGIST_MATMUL_OBJ declares. On the cube core it serves the vector cores until both have left its scope.
class Connection final : public CubeCopier {
  public:
    // Each object may be followed by its tiling.
    template <class... Arguments>
    explicit Connection(const Call& call, Arguments&&... arguments) : call(call) {
        (add(arguments), ...);
        open();
    }
    Connection(const Connection&) = delete;
    ~Connection();

    bool has_served() const { return served; }

  private:
    friend class Client;

    // A part of the system workspace, and the last request that may use it.
    struct Staging {
        Global at;
        int64_t bytes = 0;
        uint64_t used_by = 0;
    };

    template <class Object>
    auto add(Object& object) -> decltype(void(object.mhclab_core)) {
        add_client(object.mhclab_core);
    }
    template <class Tiling>
    void add(Tiling* tiling) {
        set_tiling(reinterpret_cast<const TCubeTiling*>(tiling));
    }
    void add(std::nullptr_t) {}
    void add_client(Client&);
    void set_tiling(const TCubeTiling*);
    void open();
    void serve();
    bool both_inputs_shared() const { return clients[0]->description.both_inputs_shared(); }

    void post(Request&);
    void wait_for_earlier_message();
    void catch_up(const Call&);
    Global stage(const Call&, Staging&, int64_t bytes);
    Global copy_out_of_ub(const Call&, Staging&, const Local&, const Bursts&);

    void copy(const Call&, const Local& target, const Global& source, const Bursts&) override;
    void copy(const Call&, const Local& target, const Local& source, const Bursts&) override;
    void copy(const Call&, const Local& target, const Global& source, const Nd2Nz&) override;

    Call call;
    Client* clients[kMostObjects] = {};
    int count = 0;
    bool served = false, dual_master = false;
    uint64_t posted = 0, finished = 0;  // requests
    Staging stagings[kMostObjects][Client::kRoles], for_l1[2];
    int next_for_l1 = 0;
};

}  // namespace mhclab::matmul
