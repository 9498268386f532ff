format: 1
name: store_vial
description: Put a vial away in the drawer.
reagents:
  sample: {colour: [0.3, 0.7, 0.3]}
labware:
  drawer: {kind: drawer, position_m: [0.45, 0.13]}
  vial: {kind: vial, position_m: [0.42, -0.15], contents_ml: {sample: 15}}
steps:
  - {id: open_drawer, skill: open, target: drawer}
  - {id: pick_vial, skill: pick, object: vial}
  - {id: place_vial, skill: place, object: vial, target: drawer}
  - {id: close_drawer, skill: close, target: drawer}
goal:
  drawer: {open: false}
  vial: {at: drawer}
