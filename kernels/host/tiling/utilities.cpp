#include "utilities.h"

#include <algorithm>

#include <algorithm>

#include "../numbers.h"
#include "log.h"

namespace mhclab::host {

uint16_t half_bits(float value) { return HalfFormat::narrow(value); }
float half_value(uint16_t bits) { return HalfFormat::widen(bits); }

bool read_integers(const gert::Tensor* tensor, std::vector<int64_t>& values) {
    const auto take = [&](const auto* data) {
        if (data) values.assign(data, data + tensor->GetShapeSize());
        return data || !tensor->GetShapeSize();
    };
    const ge::DataType type = tensor ? tensor->GetDataType() : ge::DT_UNDEFINED;
    if (type == ge::DT_INT32) return take(tensor->GetData<int32_t>());
    if (type == ge::DT_UINT32) return take(tensor->GetData<uint32_t>());
    return (type == ge::DT_INT64 || type == ge::DT_UINT64) && take(tensor->GetData<int64_t>());
}

ge::graphStatus reduce_shape(const gert::Shape& shape, std::vector<int64_t> axes, bool keeps_axes,
                             gert::Shape& result) {
    const int64_t rank = shape.GetDimNum(), reach = std::max<int64_t>(rank, 1);
    for (int64_t& axis : axes) {
        if (axis < -reach || axis >= reach) {
            MHCLAB_LOG_ERROR("%s has no axis %lld", Ops::Base::ToString(shape).c_str(), (long long)axis);
            return ge::GRAPH_FAILED;
        }
        if (axis < 0) axis += reach;
    }
    gert::Shape reduced;
    for (int64_t axis = 0; axis < rank; ++axis) {
        const bool is_reduced = std::count(axes.begin(), axes.end(), axis);
        if (keeps_axes || !is_reduced) reduced.AppendDim(is_reduced ? 1 : shape.GetDim(axis));
    }
    return result = reduced, ge::GRAPH_SUCCESS;
}

}  // namespace mhclab::host

namespace Ops::Base {
namespace {

std::vector<int64_t> sizes_of(const gert::Shape& shape) { return {&shape[0], &shape[0] + shape.GetDimNum()}; }

}  // namespace

bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }

bool IsUnknownShape(const gert::Shape& shape) {
    return std::count(&shape[0], &shape[0] + shape.GetDimNum(), ge::UNKNOWN_DIM);
}

ge::graphStatus SetUnknownRank(gert::Shape& shape) { return shape = {ge::UNKNOWN_DIM_NUM}, ge::GRAPH_SUCCESS; }

ge::graphStatus SetUnknownShape(int64_t rank, gert::Shape& shape) {
    shape.SetScalar();
    while (rank-- > 0) shape.AppendDim(ge::UNKNOWN_DIM);
    return ge::GRAPH_SUCCESS;
}

bool BroadcastShape(const gert::Shape* left, const gert::Shape* right, gert::Shape* result) {
    if (left->GetDimNum() < right->GetDimNum()) std::swap(left, right);
    gert::Shape wider = *left;
    const size_t leading = left->GetDimNum() - right->GetDimNum();
    for (size_t axis = 0; axis < right->GetDimNum(); ++axis) {
        int64_t& size = wider[leading + axis];
        if (size != 1 && (*right)[axis] != 1 && size != (*right)[axis]) {
            MHCLAB_LOG_ERROR("%s and %s cannot be broadcast", ToString(*left).c_str(), ToString(*right).c_str());
            return false;
        }
        if (size == 1) size = (*right)[axis];
    }
    *result = wider;
    return true;
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
    for (size_t output = 0; output < context->GetComputeNodeOutputNum(); ++output)
        *context->GetOutputShape(output) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs) {
    gert::Shape* result = context->GetOutputShape(0);
    result->SetScalar();
    for (size_t input = 0; input < std::min(inputs, context->GetComputeNodeInputNum()); ++input)
        if (!BroadcastShape(result, context->GetInputShape(input), result)) return ge::GRAPH_FAILED;
    return ge::GRAPH_SUCCESS;
}

std::string ToString(const std::vector<int64_t>& sizes) {
    std::string text;
    for (int64_t size : sizes) text += (text.empty() ? "" : ", ") + std::to_string(size);
    return "[" + text + "]";
}

std::string ToString(const gert::Shape& shape) { return ToString(sizes_of(shape)); }

}  // namespace Ops::Base
