#pragma once

#include <atomic>
#include <utility>

namespace fxlens {

/// A value whose copies share their memory until one of them changes. Copies may be used on
/// different threads, which `shared_ptr::use_count` would not allow: it orders nothing.
template <class T>
class CopyOnWrite {
public:
    CopyOnWrite() = default;
    explicit CopyOnWrite(T value) : block_(new Block{std::move(value)}) {}
    CopyOnWrite(const CopyOnWrite& other) : block_(other.block_) {
        if (block_) block_->owners.fetch_add(1, std::memory_order_relaxed);
    }
    CopyOnWrite(CopyOnWrite&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
    CopyOnWrite& operator=(CopyOnWrite other) noexcept {
        std::swap(block_, other.block_);
        return *this;
    }
    ~CopyOnWrite() {
        if (block_ && block_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete block_;
    }

    const T& operator*() const { return block_ ? block_->value : empty(); }
    const T* operator->() const { return &**this; }

    /// Earlier references to the value must not be used after this.
    T& edit() {
        if (!block_ || block_->owners.load(std::memory_order_acquire) > 1)
            *this = CopyOnWrite(**this);
        return block_->value;
    }

private:
    struct Block {
        T value;
        std::atomic<int> owners = 1;
    };

    static const T& empty() {
        static const T value{};
        return value;
    }

    Block* block_ = nullptr;
};

}  // namespace fxlens
