// One reduction or sort at a time, on a copy of `x`. `y` is loaded too, so that what is left alone shows.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kBytes = 40960;

struct Request {
    int32_t which, repeats, target_stride, block_stride, repeat_stride, order, count;
    uint64_t mask[2];
};

template <class T>
__aicore__ inline void Apply(const LocalTensor<T>& y, const LocalTensor<T>& x, const LocalTensor<T>& work, Request r) {
    const int32_t n = r.repeats, a = r.target_stride, b = r.block_stride, c = r.repeat_stride;
    const ReduceOrder order = static_cast<ReduceOrder>(r.order);
    if (r.which == 0) PairReduceSum(y, x, n, r.mask, a, b, c);
    if (r.which == 1) BlockReduceSum(y, x, n, r.mask, a, b, c);
    if (r.which == 2) BlockReduceMax(y, x, n, r.mask, a, b, c);
    if (r.which == 3) BlockReduceMin(y, x, n, r.mask, a, b, c);
    if (r.which == 4) WholeReduceSum(y, x, r.mask, n, a, b, c);
    if (r.which == 5) WholeReduceMax(y, x, r.mask, n, a, b, c, order);
    if (r.which == 6) WholeReduceMin(y, x, r.mask, n, a, b, c, order);
    if (r.which == 7) ReducePairElem<ReduceType::SUM>(y, x, r.mask, n, a, b, c);
    if (r.which == 8) ReduceDataBlock<ReduceType::MIN>(y, x, r.mask, n, a, b, c);
    if (r.which == 9) ReduceRepeat<ReduceType::SUM>(y, x, r.mask, n, a, b, c);
    if (r.which == 10) ReduceRepeat<ReduceType::MAX>(y, x, r.mask, n, a, b, c, order);
    if (r.which == 11) ReduceSum(y, x, work, r.count);
    if (r.which == 12) ReduceMax(y, x, work, r.count, r.order != 0);
    if (r.which == 13) ReduceMin(y, x, work, r.count, r.order != 0);
    if (r.which == 14) ReduceSum(y, x, work, r.mask, n, c);
    if (r.which == 15) ReduceMax(y, x, work, r.mask, n, c, r.order != 0);
    if (r.which == 16) ReduceMin(y, x, work, r.mask, n, c, r.order != 0);
    if (r.which == 17) {
        ReduceSum(work, x, work, r.count);
        y.SetValue(0, GetReduceRepeatSumSpr<T>());
    }
    if (r.which == 18) Sort32(y, x, x[kBytes / 2 / sizeof(T)].template ReinterpretCast<uint32_t>(), n);
    if (r.which == 19) {
        MrgSort4Info info;
        MrgSortSrcList<T> lists;
        LocalTensor<T>* each[] = {&lists.src1, &lists.src2, &lists.src3, &lists.src4};
        for (int32_t list = 0, start = 0; list < 4; start += info.elementLengths[list++]) {
            info.elementLengths[list] = r.mask[0] >> 16 * list & 0xffff;
            *each[list] = x[start * 8 / sizeof(T)];
        }
        info.validBit = r.count, info.repeatTimes = n, info.ifExhaustedSuspension = r.order != 0;
        MrgSort(y, lists, info);
    }
    if (r.which == 20)
        Cast(y.template ReinterpretCast<half>(), x.template ReinterpretCast<float>(), RoundMode::CAST_ROUND, r.count);
}

extern "C" __global__ __aicore__ void apply(GM_ADDR x, GM_ADDR y, int32_t item_bytes, int32_t which, int32_t repeats,
                                            int32_t target_stride, int32_t block_stride, int32_t repeat_stride,
                                            int32_t order, int32_t count, uint64_t low, uint64_t high) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    TBuf<TPosition::VECCALC> source, target, work;
    pipe.InitBuffer(source, kBytes);
    pipe.InitBuffer(target, kBytes);
    pipe.InitBuffer(work, 2048);
    GlobalTensor<uint8_t> from, to;
    from.SetGlobalBuffer(x);
    to.SetGlobalBuffer(y);
    DataCopy(source.Get<uint8_t>(), from, kBytes);
    DataCopy(target.Get<uint8_t>(), to, kBytes);
    PipeBarrier<PIPE_ALL>();
    const Request request{which, repeats, target_stride, block_stride, repeat_stride, order, count, {low, high}};
    if (item_bytes == 2) Apply(target.Get<half>(), source.Get<half>(), work.Get<half>(), request);
    if (item_bytes == 4) Apply(target.Get<float>(), source.Get<float>(), work.Get<float>(), request);
    PipeBarrier<PIPE_ALL>();
    DataCopy(to, target.Get<uint8_t>(), kBytes);
}
