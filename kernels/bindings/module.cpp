// mhclab._native: launches kernels on the host runtime. Only mhclab/devices calls it.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>

#include "../host/runtime/core.h"
#include "arguments.h"
#include "host_caches.h"
#include "matmul_plan.h"
#include "timing_records.h"

namespace py = pybind11;
using namespace mhclab;

namespace {

// Starting a thread takes about as long as moving this much.
constexpr int64_t kBytesPerThread = 512 << 10;

Chip chip_from(int cube_cores, int vector_cores, const std::array<int64_t, kMemories>& capacity, int64_t l2_bytes,
               double clock_mhz, int architecture) {
    return {cube_cores, vector_cores, capacity, l2_bytes, clock_mhz, &architecture_numbered(architecture)};
}

struct Request {
    Request(uintptr_t address, int cubes, int vectors, int64_t blocks, const py::tuple& values,
            const py::tuple& outputs, const Chip& chip, bool user_kernel, const py::function& poll)
        : entry(*reinterpret_cast<const Entry*>(address)),
          values(values),
          arguments(entry, values, outputs),
          job{[this] { (identity().cube ? *cube_entry : entry).call(arguments.pointers()); },
              blocks,
              cubes,
              vectors,
              chip,
              arguments.buffers} {
        job.moves_data = std::all_of(job.buffers.begin(), job.buffers.end(), [](const Buffer& b) { return b.real; });
        job.user_kernel = user_kernel;
        job.poll = [poll] {
            const py::gil_scoped_acquire gil;
            poll();
        };
    }

    // For a mixed kernel that is built once for each kind of core.
    void use_on_cubes(uintptr_t address) { cube_entry = reinterpret_cast<const Entry*>(address); }

    // How the vendor's compiler would build a user's kernel.
    void built_with(bool auto_sync, const std::string& single_kind, bool of_project) {
        job.of_project = of_project;
        job.auto_sync = auto_sync;
        job.single_kind = single_kind;
    }

    // The one run of a user's kernel that is for its results: it prints, and is checked unless the user says not.
    void for_results(bool check, const py::tuple& workspaces) {
        job.prints = true;
        job.warnings = &warnings;
        checked = check;
        for (Buffer& buffer : job.buffers) buffer.scratch = workspaces.contains(buffer.position);
    }

    void compute(int threads) {
        if (!job.moves_data) throw py::value_error("a launch with placeholders can only be timed");
        job.threads = std::min<int64_t>(threads, 1 + arguments.chip_bytes / kBytesPerThread);
        const py::gil_scoped_release released;
        checked ? run_checked(job) : run(job);
    }

    std::vector<std::string> warned() const {
        std::vector<std::string> messages;
        for (const auto& [place, message] : warnings.messages) messages.push_back(message);
        return messages;
    }

    void evict() const {
        const py::gil_scoped_release released;
        for (const Buffer& buffer : job.buffers) {
            if (buffer.real) evict_from_host_caches(buffer.start, buffer.bytes);
        }
    }

    py::dict simulate(const timing::Parameters& parameters, bool warm, bool cached_code, double resolution_ns,
                      bool data_on_demand) {
        job.data_on_demand = data_on_demand;
        timing::L2Cache cache(job.chip.l2_bytes * parameters.l2_usable_fraction);
        const bool resident = warm && arguments.chip_bytes <= cache.capacity * timing::kLineBytes;
        const auto pass = [&](timing::Model& model) {
            job.model = &model;
            const py::gil_scoped_release released;
            run(job);
        };
        if (warm && !resident) {  // what L2 holds after one launch is found by making it
            timing::Model earlier(parameters, job.chip.cube_cores, job.chip.clock_mhz, &cache);
            pass(earlier);
        }
        timing::Model model(parameters, job.chip.cube_cores, job.chip.clock_mhz, resident ? nullptr : &cache);
        model.resolution = resolution_ns;
        model.fetch_ns = warm || cached_code ? 0 : parameters.cold_launch_ns;
        pass(model);
        return report_of(model);
    }

    const Entry& entry;
    const Entry* cube_entry = &entry;
    bool checked = false;
    Warnings warnings;
    const py::tuple values;
    const Arguments arguments;
    Job job;
};

}  // namespace

PYBIND11_MODULE(_native, module) {
    py::register_local_exception_translator([](std::exception_ptr thrown) {
        try {
            if (thrown) std::rethrow_exception(thrown);
        } catch (const KernelError& error) {
            py::set_error(py::module_::import("mhclab.errors").attr("KernelError"), error.what());
        }
    });
    py::register_local_exception<DataNeeded>(module, "DataNeeded");
    module.def("plan_matmul", &plan_matmul);
    module.attr("simd") = simd::routines().name;
    py::class_<Chip>(module, "Chip").def(py::init(&chip_from));
    py::class_<timing::Parameters>(module, "Parameters").def(py::init(&parameters_from));
    py::class_<Request>(module, "Request")
        .def(py::init<uintptr_t, int, int, int64_t, const py::tuple&, const py::tuple&, const Chip&, bool,
                      const py::function&>())
        .def("use_on_cubes", &Request::use_on_cubes)
        .def("for_results", &Request::for_results)
        .def("built_with", &Request::built_with)
        .def("warned", &Request::warned)
        .def("compute", &Request::compute)
        .def("evict", &Request::evict)
        .def("simulate", &Request::simulate);
}
