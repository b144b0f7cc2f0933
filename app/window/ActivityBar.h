#pragma once

#include <QTimer>
#include <QWidget>
#include <map>

class QLabel;
class QProgressBar;

namespace fxlens {

/// Progress and a Cancel button. It appears only once work has taken a moment, so quick work does
/// not flicker.
class ActivityBar : public QWidget {
    Q_OBJECT

public:
    ActivityBar();

    /// A negative fraction means that the end is not known.
    void progress(const QObject* worker, const QString& doing, double fraction);
    void finish(const QObject* worker);

signals:
    void cancelRequested();

private:
    void showAny();

    std::map<const QObject*, std::pair<QString, double>> activities_;
    QLabel* label_;
    QProgressBar* bar_;
    QTimer delay_;
};

}  // namespace fxlens
