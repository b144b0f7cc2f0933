#pragma once

#include <QWidget>

namespace fxlens {

/// What an empty window shows: how to get a graph in, and the samples.
class StartPage : public QWidget {
    Q_OBJECT

public:
    struct Sample {
        const char* file;
        const char* title;
        const char* description;
    };

    StartPage();
    static const std::vector<Sample>& samples();

signals:
    void openRequested();
    void sampleRequested(const QString& file);
};

}  // namespace fxlens
