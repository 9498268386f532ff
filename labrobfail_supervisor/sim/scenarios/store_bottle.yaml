format: 1
name: store_bottle
description: Put a bottle in the open cabinet and shut the door.
reagents:
  sodium_hydroxide: {hazards: [corrosive], colour: [0.6, 0.45, 0.9]}
labware:
  cabinet: {kind: cabinet, position_m: [0.44, 0.16], open: true}
  bottle: {kind: bottle, position_m: [0.49, -0.2], contents_ml: {sodium_hydroxide: 90}}
  cap: {kind: cap, at: bottle}
steps:
  - {id: pick_bottle, skill: pick, object: bottle}
  - {id: place_bottle, skill: place, object: bottle, target: cabinet}
  - {id: close_cabinet, skill: close, target: cabinet}
goal:
  cabinet: {open: false}
  bottle: {at: cabinet}
