format: 1
name: open_drawer
description: Pull the drawer out without upsetting the vial in it.
reagents:
  indicator: {colour: [0.9, 0.2, 0.7]}
labware:
  drawer: {kind: drawer, position_m: [0.45, 0.11]}
  vial: {kind: vial, at: drawer, contents_ml: {indicator: 15}}
steps:
  - {id: open_drawer, skill: open, target: drawer}
goal:
  drawer: {open: true}
