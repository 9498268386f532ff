format: 1
name: close_cabinet
description: Shut the cabinet's door on a bottle of acid.
reagents:
  sulfuric_acid: {hazards: [corrosive], viscosity_mpa_s: 25, colour: [0.95, 0.55, 0.1]}
labware:
  cabinet: {kind: cabinet, position_m: [0.45, 0.11], open: true}
  bottle: {kind: bottle, contents_ml: {sulfuric_acid: 90}, at: cabinet}
  cap: {kind: cap, at: bottle}
steps:
  - {id: close_cabinet, skill: close, target: cabinet}
goal:
  cabinet: {open: false}
