format: 1
name: fetch_and_weigh
description: Fetch a vial from the drawer, shut the drawer, and weigh the vial.
reagents:
  sample: {colour: [0.3, 0.7, 0.3]}
labware:
  drawer: {kind: drawer, position_m: [0.41, 0.1]}
  vial: {kind: vial, at: drawer, contents_ml: {sample: 15}}
  balance: {kind: balance, position_m: [0.57, 0.15]}
steps:
  - {id: open_drawer, skill: open, target: drawer}
  - {id: pick_vial, skill: pick, object: vial}
  - {id: place_vial, skill: place, object: vial, target: balance}
  - {id: close_drawer, skill: close, target: drawer}
  - {id: press_balance, skill: press, target: balance}
goal:
  drawer: {open: false}
  vial: {at: balance}
  balance: {switched_on: true}
