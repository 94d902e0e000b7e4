<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-stagecut-plan+json">
    <comment>Stagecut plan</comment>
    <sub-class-of type="application/json"/>
    <icon name="stagecut"/>
    <glob pattern="*.plan.json"/>
  </mime-type>
  <mime-type type="application/x-stagecut-graph+json">
    <comment>Stagecut graph</comment>
    <sub-class-of type="application/json"/>
    <icon name="stagecut"/>
    <glob pattern="*.graph.json"/>
  </mime-type>
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-mindir">
    <comment>MindSpore model</comment>
    <glob pattern="*.mindir"/>
  </mime-type>
</mime-info>
