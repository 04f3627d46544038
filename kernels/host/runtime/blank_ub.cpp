#include "blank_ub.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace mhclab {
namespace {

const size_t kPageBytes = sysconf(_SC_PAGESIZE);

}  // namespace

std::unique_ptr<BlankUb> BlankUb::beside(const uint8_t* ub, int64_t bytes) {
    constexpr uintptr_t kAttempts = 16;
    std::unique_ptr<BlankUb> blank(new BlankUb);
    const uintptr_t within_page = reinterpret_cast<uintptr_t>(ub) % kPageBytes;
    blank->real = ub, blank->real_bytes = bytes;
    blank->page_count = (within_page + bytes) / kPageBytes + 1;
    for (uintptr_t attempt = 1; attempt <= kAttempts && !blank->pages; ++attempt) {
        void* const wanted = reinterpret_cast<void*>((reinterpret_cast<uintptr_t>(ub) - within_page) ^ (attempt << 34));
        const size_t length = blank->page_count * kPageBytes;
        void* const given = mmap(wanted, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (given == wanted) blank->pages = given;
        if (given != wanted && given != MAP_FAILED) munmap(given, length);
    }
    if (!blank->pages) return nullptr;
    blank->start = static_cast<uint8_t*>(blank->pages) + within_page;
    const bool unused_at_first = !blank->take_use();
    static_cast<void>(*static_cast<volatile uint8_t*>(blank->start));
    return unused_at_first && blank->take_use() && !blank->take_use() ? std::move(blank) : nullptr;
}

BlankUb::~BlankUb() {
    if (pages) munmap(pages, page_count * kPageBytes);
}

bool BlankUb::take_use() {
    std::vector<unsigned char> present(page_count);
    const bool used = mincore(pages, page_count * kPageBytes, present.data()) ||
                      std::any_of(present.begin(), present.end(), [](unsigned char page) { return page & 1; });
    if (used) madvise(pages, page_count * kPageBytes, MADV_DONTNEED);
    return used;
}

}  // namespace mhclab
