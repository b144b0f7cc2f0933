#pragma once

#include "core/readers/files/Collector.h"

namespace fxlens {

/// Reads a .pt2, any other zip, a tar, or one file packed by xz, zstd or bzip2. Nothing is written
/// to disk, and the weights of a .pt2 are not read. Throws InputError and Cancelled.
void readArchive(const InputFile& input, ByteStream& bytes, Collector& collector);

}  // namespace fxlens
