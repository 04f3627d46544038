#include "arguments.h"

#include <pybind11/numpy.h>

#include <algorithm>

#include "../timing/l2_cache.h"

namespace py = pybind11;

namespace mhclab {
namespace {

std::string argument(int position) { return "argument " + std::to_string(position); }

std::string shown(py::handle value) { return py::repr(value).cast<std::string>().substr(0, 60); }

bool is_list(py::handle value) { return !std::strcmp(Py_TYPE(value.ptr())->tp_name, "TensorList"); }

uint64_t number(py::handle value, const Parameter& parameter, int position) {
    const bool is_8_bit_float = is_small_float(parameter.type) && bits_of(parameter.type) == 8;
    if (parameter.type == Type::F32 || parameter.type == Type::F16 || parameter.type == Type::BF16 || is_8_bit_float) {
        const float real = PyFloat_AsDouble(value.ptr());
        if (PyErr_Occurred())
            PyErr_Clear(), throw py::type_error(argument(position) + " must be a number, not " + shown(value));
        if (parameter.type == Type::F32) return bit_cast<uint32_t>(real);
        if (is_8_bit_float) return nearest_code(format_of(parameter.type), real);
        return parameter.type == Type::F16 ? half(real).bits : bfloat16_t(real).bits;
    }
    const auto whole = py::reinterpret_steal<py::object>(PyNumber_Index(value.ptr()));
    if (!whole)
        PyErr_Clear(), throw py::type_error(argument(position) + " must be a whole number, not " + shown(value));
    const bool is_signed = is_signed_integer(parameter.type);
    const uint64_t word = is_signed ? PyLong_AsLongLong(whole.ptr()) : PyLong_AsUnsignedLongLong(whole.ptr());
    const int spare = 64 - 8 * parameter.bytes;
    const uint64_t kept = is_signed ? uint64_t(int64_t(word << spare) >> spare) : word << spare >> spare;
    if (PyErr_Occurred() || kept != word) {
        PyErr_Clear();
        throw py::value_error(argument(position) + " is " + shown(value) + ", which does not fit the kernel's " +
                              (is_signed ? "int" : "uint") + std::to_string(8 * parameter.bytes) + "_t");
    }
    return word;
}

const void* structure(py::handle value, const Parameter& parameter, int position) {
    if (py::isinstance<py::array>(value)) {
        const auto array = py::reinterpret_borrow<py::array>(value);
        if (array.nbytes() == parameter.bytes && array.flags() & py::array::c_style) return array.data();
    }
    throw py::type_error(argument(position) + " is a struct, and needs a contiguous array of " +
                         std::to_string(parameter.bytes) + " bytes");
}

}  // namespace

Arguments::Arguments(const Entry& entry, const py::tuple& values, const py::tuple& outputs) : words(entry.count) {
    size_t expected = entry.count;
    for (const py::handle value : values) expected += is_list(value) ? py::len(value.attr("positions")) : 0;
    if (values.size() != expected) {
        throw py::type_error("the kernel takes " + std::to_string(entry.count) + " arguments, not " +
                             std::to_string(values.size()));
    }
    for (int position = 0; position < entry.count; ++position) {
        const Parameter& parameter = entry.parameters[position];
        const py::handle value = values[position];
        addresses.push_back(&words[position]);
        if (parameter.pointer && is_list(value)) {
            words[position] = list(value, position, values, outputs);
        } else if (parameter.pointer) {
            words[position] = pointer(value, position, outputs.contains(position));
        } else if (parameter.type == Type::Other || parameter.type == Type::C32 || parameter.type == Type::C64) {
            addresses.back() = structure(value, parameter, position);
        } else {
            words[position] = number(value, parameter, position);
        }
    }
    place_on_chip();
}

uint64_t Arguments::list(py::handle value, int position, const py::tuple& values, const py::tuple& outputs) {
    std::vector<uint64_t>& descriptor = lists.emplace_back();
    for (const py::handle word : value.attr("header")) descriptor.push_back(word.cast<uint64_t>());
    for (const py::handle member : value.attr("positions")) {
        const int at = member.cast<int>();
        descriptor.push_back(pointer(values[at], at, outputs.contains(at)));
    }
    const int64_t bytes = descriptor.size() * sizeof(uint64_t);
    buffers.push_back({reinterpret_cast<uintptr_t>(descriptor.data()), bytes, position, false, true, 0});
    return buffers.back().start;
}

uint64_t Arguments::pointer(py::handle value, int position, bool writable) {
    if (value.is_none()) return 0;
    if (py::isinstance<py::array>(value)) {
        const auto array = py::reinterpret_borrow<py::array>(value);
        int64_t bytes = array.size() ? array.itemsize() : 0;
        for (int axis = 0; bytes && axis < array.ndim(); ++axis) {
            if (array.shape(axis) > 1 && array.strides(axis) < 0)
                throw py::value_error(argument(position) + " runs backwards");
            bytes += (array.shape(axis) - 1) * array.strides(axis);
        }
        if (writable && !array.writeable()) throw py::value_error(argument(position) + " is an output, and read-only");
        buffers.push_back({reinterpret_cast<uintptr_t>(array.data()), bytes, position, writable, true, 0});
        return buffers.back().start;
    }
    if (!py::hasattr(value, "nbytes") || PyNumber_Check(value.ptr())) {
        throw py::type_error(argument(position) + " is a pointer, and needs an array, not " + shown(value));
    }
    // Made-up addresses, far above any real one and far apart.
    constexpr int kPlaceholderBits = 48;
    const py::object bytes = value.attr("nbytes");
    if (bytes >= py::int_(int64_t(1) << (kPlaceholderBits - 4))) {
        throw py::value_error(argument(position) + " has " + shown(bytes) + " bytes, and the limit is 16 TiB");
    }
    buffers.push_back(
        {uintptr_t(1024 + position) << kPlaceholderBits, bytes.cast<int64_t>(), position, writable, false, 0});
    return buffers.back().start;
}

// Each buffer starts a line, as the vendor's allocator has it. One inside an earlier one keeps its place there.
void Arguments::place_on_chip() {
    for (auto buffer = buffers.begin(); buffer != buffers.end(); ++buffer) {
        const auto around = std::find_if(buffers.begin(), buffer, [&](const Buffer& other) {
            return other.start <= buffer->start && buffer->start + buffer->bytes <= other.start + other.bytes;
        });
        buffer->chip_address = around != buffer ? around->chip_address + (buffer->start - around->start) : chip_bytes;
        if (around == buffer) chip_bytes += round_up(buffer->bytes, timing::kLineBytes);
    }
}

}  // namespace mhclab
