format: 1
name: load_balance
description: Set a vial on the pan of the balance.
reagents:
  sample: {colour: [0.3, 0.7, 0.3]}
labware:
  vial: {kind: vial, position_m: [0.43, -0.04], contents_ml: {sample: 15}}
  balance: {kind: balance, position_m: [0.41, 0.18], switched_on: true}
steps:
  - {id: pick_vial, skill: pick, object: vial}
  - {id: place_vial, skill: place, object: vial, target: balance}
goal:
  vial: {at: balance}
