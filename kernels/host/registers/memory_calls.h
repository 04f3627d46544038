// The loads and stores of registers and masks. memory.h includes this once for each spelling of their names.

namespace AscendC::Reg {

// ---- Aligned

template <class T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, class U>
void MHCLAB_LOAD(U& target, T* source, MHCLAB_SITE) {
    mhclab::load_one<T, dist>(MHCLAB_CALL(MHCLAB_LOAD), target, source);
}
template <class T = DefaultType, PostLiteral mode, LoadDist dist = LoadDist::DIST_NORM, class U>
void MHCLAB_LOAD(U& target, T*& source, int32_t step, MHCLAB_SITE) {
    mhclab::load_one<T, dist>(MHCLAB_CALL(MHCLAB_LOAD), target,
                              mhclab::stepped<mode>(source, mhclab::bytes_of<T>(step)));
}
template <class T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, class U>
void MHCLAB_LOAD(U& target, T* source, AddrReg offset, MHCLAB_SITE) {
    mhclab::load_one<T, dist>(MHCLAB_CALL(MHCLAB_LOAD), target, mhclab::bytes_after(source, offset.bytes));
}

template <class T = DefaultType, LoadDist dist, class U>
void MHCLAB_LOAD(U& even, U& odd, T* source, MHCLAB_SITE) {
    mhclab::load_two<T, dist>(MHCLAB_CALL(MHCLAB_LOAD), even, odd, source);
}
template <class T = DefaultType, PostLiteral mode, LoadDist dist, class U>
void MHCLAB_LOAD(U& even, U& odd, T*& source, int32_t step, MHCLAB_SITE) {
    mhclab::load_two<T, dist>(MHCLAB_CALL(MHCLAB_LOAD), even, odd,
                              mhclab::stepped<mode>(source, mhclab::bytes_of<T>(step)));
}
template <class T = DefaultType, LoadDist dist, class U>
void MHCLAB_LOAD(U& even, U& odd, T* source, AddrReg offset, MHCLAB_SITE) {
    mhclab::load_two<T, dist>(MHCLAB_CALL(MHCLAB_LOAD), even, odd, mhclab::bytes_after(source, offset.bytes));
}

template <class T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, class U>
void MHCLAB_STORE(T* target, U& source, MaskReg& mask, MHCLAB_SITE) {
    mhclab::store_one<T, dist>(MHCLAB_CALL(MHCLAB_STORE), target, source, mask);
}
template <class T = DefaultType, PostLiteral mode, StoreDist dist = StoreDist::DIST_NORM, class U>
void MHCLAB_STORE(T*& target, U& source, int32_t step, MaskReg& mask, MHCLAB_SITE) {
    mhclab::store_one<T, dist>(MHCLAB_CALL(MHCLAB_STORE), mhclab::stepped<mode>(target, mhclab::bytes_of<T>(step)),
                               source, mask);
}
template <class T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, class U>
void MHCLAB_STORE(T* target, U& source, AddrReg offset, MaskReg& mask, MHCLAB_SITE) {
    mhclab::store_one<T, dist>(MHCLAB_CALL(MHCLAB_STORE), mhclab::bytes_after(target, offset.bytes), source, mask);
}

template <class T = DefaultType, StoreDist dist, class U>
void MHCLAB_STORE(T* target, U& even, U& odd, MaskReg& mask, MHCLAB_SITE) {
    mhclab::store_two<T, dist>(MHCLAB_CALL(MHCLAB_STORE), target, even, odd, mask);
}
template <class T = DefaultType, StoreDist dist, class U>
void MHCLAB_STORE(T* target, U& even, U& odd, AddrReg offset, MaskReg& mask, MHCLAB_SITE) {
    mhclab::store_two<T, dist>(MHCLAB_CALL(MHCLAB_STORE), mhclab::bytes_after(target, offset.bytes), even, odd, mask);
}

// ---- Blocks at a stride. Both strides count blocks, and have 16 bits.

template <class T = DefaultType, DataCopyMode, class U>
void MHCLAB_LOAD(U& target, T* source, uint32_t block_stride, MaskReg& mask, MHCLAB_SITE) {
    mhclab::load_blocks(MHCLAB_CALL(MHCLAB_LOAD), mhclab::blocks_of<T>(target), source, block_stride, mask);
}
template <class T = DefaultType, DataCopyMode, PostLiteral mode, class U>
void MHCLAB_LOAD(U& target, T*& source, uint32_t block_stride, uint32_t step, MaskReg& mask, MHCLAB_SITE) {
    mhclab::load_blocks(MHCLAB_CALL(MHCLAB_LOAD), mhclab::blocks_of<T>(target),
                        mhclab::stepped<mode>(source, int16_t(step) * mhclab::kBlockBytes), block_stride, mask);
}

template <class T = DefaultType, DataCopyMode, class U>
void MHCLAB_STORE(T* target, U& source, uint32_t block_stride, MaskReg& mask, MHCLAB_SITE) {
    mhclab::store_blocks(MHCLAB_CALL(MHCLAB_STORE), target, mhclab::blocks_of<T>(source), block_stride, mask);
}
template <class T = DefaultType, DataCopyMode, PostLiteral mode, class U>
void MHCLAB_STORE(T*& target, U& source, uint32_t block_stride, uint32_t step, MaskReg& mask, MHCLAB_SITE) {
    mhclab::store_blocks(MHCLAB_CALL(MHCLAB_STORE), mhclab::stepped<mode>(target, int16_t(step) * mhclab::kBlockBytes),
                         mhclab::blocks_of<T>(source), block_stride, mask);
}

// ---- Masks. Their step counts bytes.

template <class T, MaskDist dist = MaskDist::DIST_NORM>
void MHCLAB_LOAD(MaskReg& mask, T* source, MHCLAB_SITE) {
    mhclab::load_mask(MHCLAB_CALL(MHCLAB_LOAD), mask, source, mhclab::mask_bytes_of(dist));
}
template <class T, PostLiteral mode, MaskDist dist = MaskDist::DIST_NORM>
void MHCLAB_LOAD(MaskReg& mask, T*& source, int32_t step, MHCLAB_SITE) {
    mhclab::load_mask(MHCLAB_CALL(MHCLAB_LOAD), mask, mhclab::stepped<mode>(source, step), mhclab::mask_bytes_of(dist));
}
template <class T, MaskDist dist = MaskDist::DIST_NORM>
void MHCLAB_LOAD(MaskReg& mask, T* source, AddrReg offset, MHCLAB_SITE) {
    mhclab::load_mask(MHCLAB_CALL(MHCLAB_LOAD), mask, mhclab::bytes_after(source, offset.bytes),
                      mhclab::mask_bytes_of(dist));
}

template <class T, MaskDist dist = MaskDist::DIST_NORM>
void MHCLAB_STORE(T* target, MaskReg& mask, MHCLAB_SITE) {
    mhclab::store_mask_as<dist>(MHCLAB_CALL(MHCLAB_STORE), target, mask);
}
template <class T, PostLiteral mode, MaskDist dist = MaskDist::DIST_NORM>
void MHCLAB_STORE(T*& target, MaskReg& mask, int32_t step, MHCLAB_SITE) {
    mhclab::store_mask_as<dist>(MHCLAB_CALL(MHCLAB_STORE), mhclab::stepped<mode>(target, step), mask);
}
template <class T, MaskDist dist = MaskDist::DIST_NORM>
void MHCLAB_STORE(T* target, MaskReg& mask, AddrReg offset, MHCLAB_SITE) {
    mhclab::store_mask_as<dist>(MHCLAB_CALL(MHCLAB_STORE), mhclab::bytes_after(target, offset.bytes), mask);
}

// ---- Unaligned

template <class T>
void MHCLAB_LOAD_PRE(UnalignReg& ahead, T* source, MHCLAB_SITE) {
    mhclab::prepare_unaligned_load(MHCLAB_CALL(MHCLAB_LOAD_PRE), ahead, source);
}
template <class T>
void MHCLAB_LOAD_PRE(UnalignReg& ahead, T* source, AddrReg& offset, MHCLAB_SITE) {
    mhclab::prepare_unaligned_load(MHCLAB_CALL(MHCLAB_LOAD_PRE), ahead, mhclab::bytes_after(source, offset.bytes));
}
template <class T = DefaultType, class U>
void MHCLAB_LOAD_UNALIGNED(U& target, UnalignReg& ahead, T* source, MHCLAB_SITE) {
    static_assert(U::REG_NUM == 1, "a RegTraitNumTwo register needs the form with a step");
    mhclab::load_unaligned(MHCLAB_CALL(MHCLAB_LOAD_UNALIGNED), mhclab::operand_of<T>(target), ahead, source,
                           mhclab::kRegisterBytes);
}
template <class T = DefaultType, PostLiteral mode = PostLiteral::POST_MODE_UPDATE, class U>
void MHCLAB_LOAD_UNALIGNED(U& target, UnalignReg& ahead, T*& source, uint32_t step, MHCLAB_SITE) {
    static_assert(mode == PostLiteral::POST_MODE_UPDATE, "an unaligned load with a step takes only POST_MODE_UPDATE");
    const int64_t bytes = mhclab::bytes_of<T>(step);
    mhclab::load_unaligned(MHCLAB_CALL(MHCLAB_LOAD_UNALIGNED), mhclab::operand_of<T>(target), ahead,
                           mhclab::stepped<mode>(source, bytes), bytes);
}
template <class T = DefaultType, class U>
void MHCLAB_LOAD_UNALIGNED(U& target, UnalignReg& ahead, T*& source, AddrReg& offset, uint32_t, MHCLAB_SITE) {
    static_assert(U::REG_NUM == 1, "a RegTraitNumTwo register needs the form with a step");
    mhclab::load_unaligned(MHCLAB_CALL(MHCLAB_LOAD_UNALIGNED), mhclab::operand_of<T>(target), ahead,
                           mhclab::bytes_after(source, offset.bytes), offset.step);
}

template <class T = DefaultType, PostLiteral mode = PostLiteral::POST_MODE_UPDATE, class U>
void MHCLAB_STORE_UNALIGNED(T*& target, U& source, UnalignReg& held, uint32_t count, MHCLAB_SITE) {
    mhclab::store_unaligned(MHCLAB_CALL(MHCLAB_STORE_UNALIGNED), target, mhclab::operand_of<T>(source), held,
                            count * int64_t(sizeof(T)));
    if (mode == PostLiteral::POST_MODE_UPDATE) target += count;
}
template <class T = DefaultType, PostLiteral = PostLiteral::POST_MODE_UPDATE, class U>
void MHCLAB_STORE_UNALIGNED(T*& target, U& source, UnalignReg& held, AddrReg& offset, MHCLAB_SITE) {
    static_assert(U::REG_NUM == 1, "a RegTraitNumTwo register needs the form with a step");
    mhclab::store_unaligned(MHCLAB_CALL(MHCLAB_STORE_UNALIGNED), mhclab::bytes_after(target, offset.bytes),
                            mhclab::operand_of<T>(source), held, offset.step);
}
template <class T = DefaultType, PostLiteral mode = PostLiteral::POST_MODE_UPDATE, class U>
void MHCLAB_STORE_UNALIGNED(T* base, U& source, UnalignReg& held, MHCLAB_SITE) {
    static_assert(U::REG_NUM == 1, "a RegTraitNumTwo register needs the form with a step");
    mhclab::store_squeezed(MHCLAB_CALL(MHCLAB_STORE_UNALIGNED), base, mhclab::operand_of<T>(source), held,
                           mode == PostLiteral::POST_MODE_UPDATE);
}
template <class T>
void MHCLAB_STORE_UNALIGNED(T*& target, MaskReg& mask, UnalignReg& held, MHCLAB_SITE) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "an unaligned store of a mask takes 16 and 32-bit types");
    mhclab::store_unaligned(MHCLAB_CALL(MHCLAB_STORE_UNALIGNED), target, mask, sizeof(T), held);
    target = mhclab::bytes_after(target, mhclab::kBlockBytes / sizeof(T));
}

template <class T, PostLiteral mode = PostLiteral::POST_MODE_UPDATE>
void MHCLAB_STORE_POST(T*& target, UnalignReg& held, int32_t step, MHCLAB_SITE) {
    const void* const end = mhclab::stepped<mode>(target, mhclab::bytes_of<T>(step));
    mhclab::finish_unaligned_store(MHCLAB_CALL(MHCLAB_STORE_POST), held, &end);
}
template <class T>
void MHCLAB_STORE_POST(T*&, UnalignReg& held, AddrReg&, MHCLAB_SITE) {
    mhclab::finish_unaligned_store(MHCLAB_CALL(MHCLAB_STORE_POST), held, nullptr);
}
template <class T>
void MHCLAB_STORE_POST(T*, UnalignReg& held, MHCLAB_SITE) {
    mhclab::finish_unaligned_store(MHCLAB_CALL(MHCLAB_STORE_POST), held, nullptr);
}

// ---- By index

template <class T = DefaultType, class Source, class I = DefaultType, class U, class V>
void MHCLAB_GATHER(U& target, Source* base, V& index, MaskReg& mask, MHCLAB_SITE) {
    static_assert(sizeof(typename U::ActualT) == (sizeof(Source) == 1 ? 2 : sizeof(Source)),
                  "a gather keeps the size of its elements, but widens 8 bits to 16");
    mhclab::gather(MHCLAB_CALL(MHCLAB_GATHER), mhclab::operand_of<T>(target), base, sizeof(Source),
                   mhclab::indices_for<I, U>(index), mask);
}
template <class T = DefaultType, class U, class V>
void MHCLAB_GATHER_BLOCKS(U& target, T* base, V& offsets, MaskReg& mask, MHCLAB_SITE) {
    static_assert(mhclab::one_of<typename V::ActualT, uint32_t> && U::REG_NUM == 1,
                  "a gather of blocks takes one register, and offsets of uint32_t");
    mhclab::gather_blocks(MHCLAB_CALL(MHCLAB_GATHER_BLOCKS), mhclab::operand_of<T>(target), base, offsets.reg[0], mask);
}
template <class T = DefaultType, class I = DefaultType, class U, class V>
void MHCLAB_SCATTER(T* base, U& source, V& index, MaskReg& mask, MHCLAB_SITE) {
    mhclab::scatter(MHCLAB_CALL(MHCLAB_SCATTER), base, mhclab::operand_of<T>(source), mhclab::indices_for<I, U>(index),
                    mask);
}

}  // namespace AscendC::Reg

#undef MHCLAB_LOAD
#undef MHCLAB_STORE
#undef MHCLAB_LOAD_PRE
#undef MHCLAB_LOAD_UNALIGNED
#undef MHCLAB_STORE_UNALIGNED
#undef MHCLAB_STORE_POST
#undef MHCLAB_GATHER
#undef MHCLAB_GATHER_BLOCKS
#undef MHCLAB_SCATTER
