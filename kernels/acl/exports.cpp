// Card as C functions, for ctypes. Each returns 0 or an error code; mhclab_error() then describes it.
#include <cstdio>

#include "card.h"

using mhclab::acl::AclFailure;
using mhclab::acl::Card;

namespace {

thread_local std::string last_error;

template <typename Action>
int32_t reported(Action action) {
    try {
        action();
        return 0;
    } catch (const std::exception& error) {
        last_error = error.what();
        const auto* failure = dynamic_cast<const AclFailure*>(&error);
        return failure != nullptr ? failure->code : ACL_ERROR_FAILURE;
    }
}

template <typename Action>
int32_t on(const Card* card, Action action) {
    return reported([&] {
        const Card::Current current(*card);
        action();
    });
}

}  // namespace

extern "C" {

const char* mhclab_error() { return last_error.c_str(); }

int32_t mhclab_initialise(bool* first) {
    return reported([&] { *first = mhclab::acl::initialise(); });
}

int32_t mhclab_finalise() { return reported(mhclab::acl::finalise); }

// Gives a card even if it fails, so that mhclab_close can release the part that was opened.
int32_t mhclab_open(Card** card, int32_t index) {
    return reported([&] { (*card = new Card)->open(index); });
}

int32_t mhclab_close(Card* card) {
    const int32_t code = reported([&] { card->close(); });
    delete card;
    return code;
}

int32_t mhclab_describe(Card* card, char* soc_name, size_t capacity, int64_t* cube_cores, int64_t* vector_cores) {
    return on(card, [&] {
        std::snprintf(soc_name, capacity, "%s", card->soc_name().c_str());
        *cube_cores = card->cube_cores();
        *vector_cores = card->vector_cores();
    });
}

int32_t mhclab_allocate(Card* card, void** address, size_t bytes) {
    return on(card, [&] { *address = card->allocate(bytes); });
}

int32_t mhclab_free(Card* card, void* address) {
    return on(card, [&] { card->free(address); });
}

int32_t mhclab_zero(Card* card, void* address, size_t bytes) {
    return on(card, [&] { card->zero(address, bytes); });
}

int32_t mhclab_copy(Card* card, void* to, const void* from, size_t bytes, bool to_card) {
    return on(card, [&] { card->copy(to, from, bytes, to_card); });
}

int32_t mhclab_launch(Card* card, MhclabLauncher launcher, uint32_t blocks, const MhclabWord* words, int32_t repeats) {
    return on(card, [&] {
        for (int32_t done = 0; done < repeats; ++done) card->launch(launcher, blocks, words);
    });
}

int32_t mhclab_record(Card* card, size_t event) {
    return on(card, [&] { card->record(event); });
}

int32_t mhclab_wait(Card* card, int32_t milliseconds, bool* idle) {
    return on(card, [&] { *idle = card->wait(milliseconds); });
}

int32_t mhclab_elapsed(Card* card, size_t first_event, size_t last_event, float* milliseconds) {
    return on(card, [&] { *milliseconds = card->milliseconds_between(first_event, last_event); });
}
}
