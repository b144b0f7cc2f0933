<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-fxlens">
    <comment>fxlens recording or workspace</comment>
    <icon name="fxlens"/>
    <glob pattern="*.fxlens"/>
    <magic priority="60">
      <match type="string" offset="0" value="{&quot;type&quot;:&quot;fxlens&quot;"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-pytorch-export">
    <comment>PyTorch exported program</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.pt2"/>
  </mime-type>
</mime-info>
