// What both chips' kernels share: a core moves its rows through UB, a tile at a time.
#pragma once

#include "kernel_operator.h"
#include "row_norm_tiling_data.h"

using namespace AscendC;

template <typename T, typename Queue>
__aicore__ inline LocalTensor<T> LoadRows(Queue& queue, GM_ADDR from, int64_t first, const DataCopyExtParams& rows) {
    GlobalTensor<T> source;
    source.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(from));
    LocalTensor<T> tile = queue.template AllocTensor<T>();
    DataCopyPad(tile, source[first], rows, DataCopyPadExtParams<T>{false, 0, 0, 0});
    queue.EnQue(tile);
    return queue.template DeQue<T>();
}

// `Arithmetic` is made from gamma, and then called with each tile.
template <typename T, template <typename> class Arithmetic>
__aicore__ inline void NormaliseTiles(GM_ADDR x, GM_ADDR gamma, GM_ADDR y, const RowNormTilingData& plan) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> gammaQueue, xQueue;
    TQue<TPosition::VECOUT, 1> yQueue;
    pipe.InitBuffer(gammaQueue, 1, plan.pitch * sizeof(T));
    pipe.InitBuffer(xQueue, ROW_NORM_QUEUE_DEPTH, plan.rowsPerTile * plan.pitch * sizeof(T));
    pipe.InitBuffer(yQueue, ROW_NORM_QUEUE_DEPTH, plan.rowsPerTile * plan.pitch * sizeof(T));
    GlobalTensor<T> target;
    target.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y));

    const uint32_t rowBytes = plan.columns * sizeof(T);
    LocalTensor<T> gammaRow = LoadRows<T>(gammaQueue, gamma, 0, {1, rowBytes, 0, 0, 0});
    Arithmetic<T> arithmetic(pipe, gammaRow, plan);

    const int64_t first = GetBlockIdx() * plan.rowsPerCore;
    const int64_t end = first + plan.rowsPerCore < plan.rows ? first + plan.rowsPerCore : plan.rows;
    for (int64_t row = first; row < end; row += plan.rowsPerTile) {
        const uint16_t count = end - row < plan.rowsPerTile ? end - row : plan.rowsPerTile;
        const DataCopyExtParams rows{count, rowBytes, 0, 0, 0};
        LocalTensor<T> xTile = LoadRows<T>(xQueue, x, row * plan.columns, rows);
        LocalTensor<T> yTile = yQueue.AllocTensor<T>();
        arithmetic.Run(yTile, xTile, count);
        xQueue.FreeTensor(xTile);
        yQueue.EnQue(yTile);
        yTile = yQueue.DeQue<T>();
        DataCopyPad(target[row * plan.columns], yTile, rows);
        yQueue.FreeTensor(yTile);
    }
    gammaQueue.FreeTensor(gammaRow);
}
