#include "views/profile/TimedExperiments.h"

#include <QJsonDocument>
#include <QJsonObject>

#include "views/common/Text.h"

namespace fxlens {
namespace {

constexpr const char* kTool = "experiments";

QJsonObject experimentsOf(const OpenGraph& graph) {
    const auto kept = graph.toolState.find(kTool);
    if (kept == graph.toolState.end()) return {};
    return QJsonDocument::fromJson(QByteArray::fromStdString(kept->second)).object();
}

}  // namespace

void keepTimedExperiment(OpenGraph& graph, NodeId node, const Experiment& experiment) {
    QJsonObject all = experimentsOf(graph);
    all[QString::number(indexOf(node))] =
        QJsonObject{{"batch", qint64{experiment.batch}},
                    {"m", qint64{experiment.m}},
                    {"n", qint64{experiment.n}},
                    {"k", qint64{experiment.k}},
                    {"dtype", toQt(infoOf(experiment.dtype).name)},
                    {"fast_math", experiment.fastMath},
                    {"epilogue", toQt(experiment.epilogue)}};
    graph.toolState[kTool] = QJsonDocument(all).toJson().toStdString();
}

Experiment timedExperiment(const OpenGraph& graph, NodeId node, Experiment original) {
    const auto state = graph.profiles.find(node);
    if (state == graph.profiles.end() || !state->second->edited) return original;
    const QJsonObject kept = experimentsOf(graph).value(QString::number(indexOf(node))).toObject();
    original.batch = kept["batch"].toInteger(original.batch);
    original.m = kept["m"].toInteger(original.m);
    original.n = kept["n"].toInteger(original.n);
    original.k = kept["k"].toInteger(original.k);
    original.dtype = dtypeNamed(kept["dtype"].toString().toStdString()).value_or(original.dtype);
    original.fastMath = kept["fast_math"].toBool(original.fastMath);
    original.epilogue = kept["epilogue"].toString(toQt(original.epilogue)).toStdString();
    return original;
}

}  // namespace fxlens
