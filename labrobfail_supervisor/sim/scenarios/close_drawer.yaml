format: 1
name: close_drawer
description: Push the drawer shut.
reagents:
  iodine: {hazards: [toxic], colour: [0.45, 0.2, 0.05]}
labware:
  drawer: {kind: drawer, position_m: [0.45, 0.1], open: true}
  vial: {kind: vial, at: drawer, contents_ml: {iodine: 15}}
steps:
  - {id: close_drawer, skill: close, target: drawer}
goal:
  drawer: {open: false}
