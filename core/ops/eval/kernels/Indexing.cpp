#include <algorithm>
#include <cmath>

#include "core/ops/eval/kernels/Kernels.h"

namespace fxlens::eval {
namespace {

// Each operator first finds the places of the elements that it picks, as offsets into its operand.

Array checked(Array indices, std::size_t size, bool wraps = false) {
    return map(std::move(indices), [&](double i) { return real(checkedIndex(i, size, wraps)); });
}

Array picked(const Array& source, Array places) {
    return map(std::move(places),
               [&](double place) { return source[checkedIndex(place, source.size())]; });
}

/// For each dimension of a mask, the indices of its true elements.
std::vector<Array> indicesOfTrue(const Array& mask) {
    const auto count = mask.size() - static_cast<std::size_t>(std::ranges::count(mask.values, 0.0));
    std::vector<Array> indices(mask.rank(), Array({count}, 0));
    const Shape strides = rowMajor(mask.shape);
    for (std::size_t i = 0, found = 0; i < mask.size(); ++i) {
        if (mask[i] == 0) continue;
        for (std::size_t d = 0; d < mask.rank(); ++d)
            indices[d][found] = real(i / strides[d] % mask.shape[d]);
        ++found;
    }
    return indices;
}

bool isWholeSlice(const Argument& item) {
    return item.name() == Name("slice") && std::ranges::all_of(item.items(), &Argument::isNone);
}

/// The indices of each dimension that has some.
std::map<std::size_t, Array> indicesOf(In op) {
    const bool python = op.name() == "getitem";
    const Argument& given = op[python ? "index" : "indices"];
    std::map<std::size_t, Array> indices;
    std::size_t d = 0;
    for (const Argument& item :
         python&& given.kind() != Argument::Kind::Tuple ? std::vector{given} : given.items()) {
        if (python ? isWholeSlice(item) : item.isNone()) {
            ++d;
            continue;
        }
        if (item.node() == NodeId::None) op.decline();
        const Tensor& index = op.operand(item);
        const bool mask = index.dtype() == DType::Bool || index.dtype() == DType::UInt8;
        for (Array& each : mask ? indicesOfTrue(index.read()) : std::vector{index.read()})
            indices[d++] = std::move(each);
    }
    if (indices.empty()) op.decline();
    return indices;
}

Array advancedPlaces(In op) {
    const Shape shape = op.shape(0), strides = rowMajor(shape);
    const std::map<std::size_t, Array> indices = indicesOf(op);
    Array starts = 0;
    for (auto [d, index] : indices) {
        const double size = real(shape.at(d));
        // What the mask hides may be out of range.
        if (op.has("mask"))
            index = map(index, [&](double i) { return std::max(std::min(i, size - 1), -size); });
        starts = starts + checked(index, shape[d], true) * real(strides[d]);
    }
    // Indices that are not next to each other put their dimensions first.
    const std::size_t first = indices.begin()->first;
    const std::size_t at = indices.rbegin()->first - first + 1 == indices.size() ? first : 0;
    Shape rest, restStrides;
    for (std::size_t d = 0; d < shape.size(); ++d) {
        if (d == at) {
            rest.resize(rest.size() + starts.rank(), 1);
            restStrides.resize(rest.size(), 0);
        }
        if (indices.contains(d)) continue;
        rest.push_back(shape[d]);
        restStrides.push_back(strides[d]);
    }
    starts.shape.resize(rest.size() - at, 1);
    Array within(rest, 0);
    std::ranges::transform(offsetsOf(rest, restStrides), within.values.begin(), real);
    return within + starts;
}

/// Each index replaces its own coordinate along `dim`.
Array placesAlong(Shape shape, std::size_t dim, Array index, bool wraps = false) {
    if (shape.empty()) shape = {1};
    if (index.size() == 0) return index;
    if (index.rank() == 0) index.shape = {1};
    const Shape strides = rowMajor(shape);
    Array places = checked(index, shape[dim], wraps) * real(strides[dim]);
    for (std::size_t d = 0; d < shape.size(); ++d)
        if (d != dim) places = places + coordinates(index.shape, d) * real(strides[d]);
    return places;
}

/// For the operators whose index is a list of whole slices.
Array placesOfSlices(In op) {
    Shape shape = op.shape(0);
    if (shape.empty()) shape = {1};
    const Array index = op.array("index");
    Shape picks = shape;
    picks[op.axis()] = index.size();
    return placesAlong(shape, op.axis(),
                       expanded(reshaped(index, coordinates(picks, op.axis()).shape), picks),
                       op.name() == "index_fill");
}

/// `how` is a reduction as scatter_reduce names it; with none, the last value wins.
Array scattered(Array target, const Array& places, const Array& given, std::string_view how,
                bool includeSelf = true) {
    if (places.size() == 0) return target;
    const Array values = given.size() == places.size() ? given : expanded(given, places.shape);
    Array counts(target.shape, includeSelf ? 1 : 0);
    for (std::size_t i = 0; i < places.size(); ++i) {
        const std::size_t place = checkedIndex(places[i], target.size());
        double& old = target[place];
        const double value = values[i];
        if (how == "amax" || how == "amin") {
            const bool better = how == "amax" ? value > old : value < old;
            if (counts[place] == 0 || better || std::isnan(value)) old = value;
        } else if (how.empty() || counts[place] == 0) {
            old = value;
        } else {
            old = how == "prod" || how == "multiply" ? old * value : old + value;
        }
        ++counts[place];
    }
    return how == "mean" ? target / where(counts, counts, 1.0) : target;
}

Outputs reducedInto(In op, const Array& places, const Array& values) {
    const std::string_view how = op.name().ends_with("add") ? "sum" : op.text("reduce");
    const Array result =
        scattered(op.array(0), places, values, how, op.scalar("include_self", 1) != 0);
    if (!meta::isIntegral(op.self().dtype)) return result;
    return how == "mean" ? map(result, [](double x) { return std::floor(x); }) : result;
}

Outputs scatter(In op) {
    const Array places = placesAlong(op.shape(0), op.axis(), op.array("index"));
    Array values = op.array(3);
    for (std::size_t d = 0; d < values.rank() && places.size() > 0; ++d)
        values = narrowed(values, d, 0, places.shape.at(d));
    return reducedInto(op, places, values);
}

Outputs indexPut(In op) {
    const Array places = advancedPlaces(op);
    const Array values = where(op.array("mask", 1), op.array("values"), 0.0);
    return scattered(op.array(0), places, values,
                     op.flag("accumulate") || op.has("mask") ? "sum" : "");
}

Array placesOfRows(Array indices, std::size_t rows, std::size_t width) {
    indices.shape.push_back(1);
    return checked(std::move(indices), rows) * real(width) + counting({width});
}

Outputs embedding(In op) {
    if (op.has("max_norm")) op.decline();
    const Array weight = op.array("weight");
    return picked(weight, placesOfRows(op.array(op.has("indices") ? "indices" : "input"),
                                       weight.shape[0], weight.shape[1]));
}

Outputs embeddingBackward(In op) {
    const Shape shape = op.resultShape();
    const Array gradient =
        scattered(Array(shape, 0), placesOfRows(op.array("indices"), shape[0], shape[1]),
                  op.array(0), op.flag("scale_grad_by_freq") ? "mean" : "sum", false);
    return where(coordinates(shape, 0) - op.scalar("padding_idx"), gradient, 0.0);
}

Outputs nonzero(In op) {
    if (op.result().list() || op.self().shape.empty()) op.decline();
    std::vector<Array> columns = indicesOfTrue(op.array(0));
    for (Array& column : columns) column.shape.push_back(1);
    return concatenated(columns, 1);
}

/// The places of the elements that the mask picks.
Array maskedPlaces(In op, const Shape& shape) {
    return indicesOfTrue(reshaped(expanded(op.array("mask"), shape), {countOf(shape)}))[0];
}

Outputs bucketize(In op) {
    const Array bounds = op.array("boundaries");
    return map(op.array("self"), [&](double x) {
        return static_cast<double>(std::ranges::count_if(bounds.values, [&](double bound) {
            return op.flag("right") ? !(bound > x) : !(bound >= x);
        }));
    });
}

}  // namespace

KernelTable indexingKernels() {
    return {
        {"index _unsafe_index getitem _unsafe_masked_index",
         [](In op) -> Outputs {
             return where(op.array("mask", 1), picked(op.array(0), advancedPlaces(op)),
                          op.scalar("fill"));
         }},
        {"index_put _unsafe_index_put _index_put_impl _unsafe_masked_index_put_accumulate",
         indexPut},
        {"gather",
         [](In op) -> Outputs {
             return picked(op.array(0), placesAlong(op.shape(0), op.axis(), op.array("index")));
         }},
        {"scatter scatter_add scatter_reduce", scatter},
        {"index_select", [](In op) -> Outputs { return picked(op.array(0), placesOfSlices(op)); }},
        {"index_add index_copy index_fill index_reduce",
         [](In op) {
             return reducedInto(op, placesOfSlices(op), op.array(3) * op.scalar("alpha", 1));
         }},
        {"take",
         [](In op) -> Outputs {
             const Array self = op.array(0);
             return picked(self, checked(op.array("index"), self.size(), true));
         }},
        {"embedding", embedding},
        {"embedding_dense_backward", embeddingBackward},
        {"nonzero argwhere", nonzero},
        {"masked_select",
         [](In op) -> Outputs {
             const Array self = expanded(op.array(0), broadcast(op.shape(0), op.shape("mask")));
             return picked(self, maskedPlaces(op, self.shape));
         }},
        {"masked_scatter",
         [](In op) -> Outputs {
             const Array places = maskedPlaces(op, op.resultShape());
             return scattered(expanded(op.array(0), op.resultShape()), places,
                              picked(op.array("source"), counting(places.shape)), "");
         }},
        {"one_hot",
         [](In op) -> Outputs {
             const std::size_t classes = op.count("num_classes");
             Array labels = checked(op.array(0), classes);
             labels.shape.push_back(1);
             return zip(labels, counting({classes}), std::equal_to());
         }},
        {"bucketize", bucketize},
    };
}

}  // namespace fxlens::eval
