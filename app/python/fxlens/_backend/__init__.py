"""The torch.compile backend: Inductor, with fxlens's fused GEMMs wherever they measure faster."""
