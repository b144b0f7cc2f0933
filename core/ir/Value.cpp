#include "core/ir/Value.h"

namespace fxlens {

struct Value::Data {
    std::variant<std::monostate, TensorMeta, Sym, List> content;
    std::string annotation;

    bool operator==(const Data&) const = default;
};

Sizes contiguousStrides(const Sizes& shape) {
    Sizes strides(shape.size(), 1);
    for (std::size_t i = shape.size(); i-- > 1;)
        strides[i - 1] = shape[i] == 0 ? strides[i] : strides[i] * shape[i];
    return strides;
}

Value::Value(TensorMeta tensor) : data_(std::make_shared<const Data>(Data{std::move(tensor)})) {}
Value::Value(Sym scalar) : data_(std::make_shared<const Data>(Data{std::move(scalar)})) {}
Value::Value(List items) : data_(std::make_shared<const Data>(Data{std::move(items)})) {}

const TensorMeta* Value::tensor() const {
    return data_ ? std::get_if<TensorMeta>(&data_->content) : nullptr;
}

const Sym* Value::scalar() const { return data_ ? std::get_if<Sym>(&data_->content) : nullptr; }

const Value::List* Value::list() const {
    return data_ ? std::get_if<List>(&data_->content) : nullptr;
}

std::string_view Value::annotation() const {
    return data_ ? std::string_view(data_->annotation) : std::string_view();
}

Value Value::annotatedAs(std::string annotation) const {
    Data data = data_ ? *data_ : Data{};
    data.annotation = std::move(annotation);
    Value result;
    result.data_ = std::make_shared<const Data>(std::move(data));
    return result;
}

bool Value::operator==(const Value& other) const {
    return data_ == other.data_ || (data_ && other.data_ && *data_ == *other.data_);
}

}  // namespace fxlens
