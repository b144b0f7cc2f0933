#pragma once

#include <QWidget>

class QGridLayout;

namespace fxlens {

/// What an empty window shows: how to get a graph in, the samples and the recent files.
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
    void setRecentFiles(const QStringList& paths);

signals:
    /// By its name in the window.
    void commandRequested(const QString& name);
    void sampleRequested(const QString& file);
    void pathRequested(const QString& path);

private:
    QGridLayout* recent_;
};

}  // namespace fxlens
