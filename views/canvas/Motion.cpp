#include "views/canvas/Motion.h"

namespace fxlens {

QRectF Motion::rectOf(const DrawingIndex& now, const Drawing::Box& box) const {
    const QRectF rect = toQt(box.rect);
    if (isOver()) return rect;
    const bool attached = box.isStub() || box.kind == Drawing::Box::Kind::Inlined;
    for (const Drawing::Box* at = attached ? now.parentOf(box) : &box; at; at = now.parentOf(*at)) {
        const Drawing::Box* former = before->counterpartOf(*at);
        if (!former) continue;
        const QRectF from = toQt(former->rect).translated(shift), to = toQt(at->rect);
        if (at == &box && box.kind == Drawing::Box::Kind::Frame)
            return {to.topLeft() + (from.topLeft() - to.topLeft()) * left,
                    to.bottomRight() + (from.bottomRight() - to.bottomRight()) * left};
        if (at->isGroup() && at != &box && former->kind == at->kind) break;
        return rect.translated((from.center().x() - to.center().x()) * left,
                               (from.top() - to.top()) * left);
    }
    return rect.translated(glide * left);
}

double Motion::opacityOf(const Drawing::Box& box) const {
    return isOver() || before->counterpartOf(box) ? 1 : 1 - left;
}

}  // namespace fxlens
