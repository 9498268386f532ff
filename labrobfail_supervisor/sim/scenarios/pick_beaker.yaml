format: 1
name: pick_beaker
description: Lift the beaker of buffer, not the one of dye.
reagents:
  buffer: {colour: [0.95, 0.85, 0.3]}
  dye: {colour: [0.85, 0.1, 0.2]}
labware:
  buffer_beaker: {kind: beaker, position_m: [0.42, 0.04], contents_ml: {buffer: 70}}
  dye_beaker: {kind: beaker, position_m: [0.56, -0.06], contents_ml: {dye: 70}}
steps:
  - {id: pick_buffer_beaker, skill: pick, object: buffer_beaker}
goal:
  buffer_beaker: {held: true}
