format: 1
name: draw_sample
description: Draw a sample into the pipette and hold it.
reagents:
  sample: {colour: [0.3, 0.7, 0.3]}
  buffer: {colour: [0.95, 0.85, 0.3]}
labware:
  stand: {kind: stand, position_m: [0.5, 0.11]}
  pipette: {kind: pipette, at: stand}
  beaker: {kind: beaker, position_m: [0.5, -0.13], contents_ml: {sample: 80}}
  other_beaker: {kind: beaker, position_m: [0.38, -0.19], contents_ml: {buffer: 80}}
steps:
  - {id: pick_pipette, skill: pick, object: pipette}
  - {id: draw_from_beaker, skill: pipette, object: pipette, source: beaker}
goal:
  pipette: {held: true, holds_ml: {sample: 5}}
