// Runs numbered statements on registers. Each record of the memory holds one round's registers, before and after.
#pragma once

#include "kernel_operator.h"

using namespace AscendC;
using namespace AscendC::Reg;

struct Record {
    uint8_t registers[8][256];  // the pairs t, u, a and b
    uint8_t masks[3][32];       // m, c and p
    uint8_t scalar[8];
    uint32_t statement;
    uint8_t control[5];  // bits 48, 50, 53, 59 and 60
    uint8_t target;      // the register that `t` names: 0, or else a source's. Then `p` also names `m`
    uint8_t padding[14];
};

struct Bench {
    RegTensor<uint8_t> registers[8];
    MaskReg m, c, p;
    uint64_t scalar;
    uint8_t target;
};

template <class T>
using One = RegTensor<T>;
template <class T>
using Two = RegTensor<T, RegTraitNumTwo>;
#define t(Tensor) reinterpret_cast<Tensor&>(bench.registers[bench.target])
#define u(Tensor) reinterpret_cast<Tensor&>(bench.registers[2])
#define a(Tensor) reinterpret_cast<Tensor&>(bench.registers[4])
#define b(Tensor) reinterpret_cast<Tensor&>(bench.registers[6])
#define s(T) reinterpret_cast<T&>(bench.scalar)
constexpr auto ZEROING = MaskMergeMode::ZEROING, MERGING = MaskMergeMode::MERGING;

__simd_callee__ void Run(uint32_t statement, Bench& bench);

__simd_vf__ inline void RunOnRecord(__ubuf__ Record* record, uint32_t statement, uint64_t scalar, uint8_t target) {
    Bench bench;
    bench.scalar = scalar;
    bench.target = target;
    MaskReg all = CreateMask<uint8_t>();
    for (uint16_t index = 0; index < 8; ++index) LoadAlign(bench.registers[index], record->registers[index]);
    LoadAlign(bench.m, record->masks[0]);
    LoadAlign(bench.c, record->masks[1]);
    LoadAlign(bench.p, record->masks[2]);
    Run(statement, bench);
    LocalMemBar<MemType::VEC_LOAD, MemType::VEC_STORE>();
    for (uint16_t index = 0; index < 8; ++index) StoreAlign(record->registers[index], bench.registers[index], all);
    StoreAlign(record->masks[2], target ? bench.m : bench.p);
}

__global__ __vector__ void run_all(GM_ADDR memory, uint32_t count) {
    LocalTensor<uint8_t> local(TPosition::VECCALC, 0, sizeof(Record));
    for (uint32_t index = 0; index < count; ++index) {
        __gm__ Record* record = reinterpret_cast<__gm__ Record*>(memory) + index;
        GlobalTensor<uint8_t> global;
        global.SetGlobalBuffer(reinterpret_cast<__gm__ uint8_t*>(record));
        SetCtrlSpr<48, 48>(record->control[0]);
        SetCtrlSpr<50, 50>(record->control[1]);
        SetCtrlSpr<53, 53>(record->control[2]);
        SetCtrlSpr<59, 59>(record->control[3]);
        SetCtrlSpr<60, 60>(record->control[4]);
        DataCopy(local, global, sizeof(Record));
        PipeBarrier<PIPE_ALL>();
        RunOnRecord(reinterpret_cast<__ubuf__ Record*>(local.GetPhyAddr()), record->statement,
                    *reinterpret_cast<__gm__ uint64_t*>(record->scalar), record->target);
        PipeBarrier<PIPE_ALL>();
        DataCopy(global, local, sizeof(Record));
        PipeBarrier<PIPE_ALL>();
    }
}
