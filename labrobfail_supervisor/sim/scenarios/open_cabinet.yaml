format: 1
name: open_cabinet
description: Swing the cabinet's door open.
reagents:
  ethanol: {hazards: [flammable], colour: [0.95, 0.6, 0.6]}
labware:
  cabinet: {kind: cabinet, position_m: [0.46, 0.11]}
  bottle: {kind: bottle, contents_ml: {ethanol: 90}, at: cabinet}
  cap: {kind: cap, at: bottle}
steps:
  - {id: open_cabinet, skill: open, target: cabinet}
goal:
  cabinet: {open: true}
