format: 1
name: fetch_vial
description: Fetch a vial from the drawer, and shut the drawer.
reagents:
  indicator: {colour: [0.9, 0.2, 0.7]}
labware:
  drawer: {kind: drawer, position_m: [0.49, 0.16]}
  vial: {kind: vial, at: drawer, contents_ml: {indicator: 15}}
  mat: {kind: pad, position_m: [0.45, -0.15], diameter_m: 0.085}
steps:
  - {id: open_drawer, skill: open, target: drawer}
  - {id: pick_vial, skill: pick, object: vial}
  - {id: place_vial, skill: place, object: vial, target: mat}
  - {id: close_drawer, skill: close, target: drawer}
goal:
  drawer: {open: false}
  vial: {at: mat}
