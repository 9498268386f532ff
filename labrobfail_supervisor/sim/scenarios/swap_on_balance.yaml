format: 1
name: swap_on_balance
description: Take one beaker off the balance and put the next on.
reagents:
  brine: {colour: [0.45, 0.75, 0.75]}
  sample: {colour: [0.3, 0.7, 0.3]}
labware:
  balance: {kind: balance, position_m: [0.55, 0.19], switched_on: true}
  first_beaker: {kind: beaker, at: balance, contents_ml: {brine: 120}}
  second_beaker: {kind: beaker, position_m: [0.47, -0.12], contents_ml: {sample: 130}}
  mat: {kind: pad, position_m: [0.42, 0.16], diameter_m: 0.085}
steps:
  - {id: pick_first_beaker, skill: pick, object: first_beaker}
  - {id: place_first_beaker, skill: place, object: first_beaker, target: mat}
  - {id: pick_second_beaker, skill: pick, object: second_beaker}
  - {id: place_second_beaker, skill: place, object: second_beaker, target: balance}
goal:
  first_beaker: {at: mat}
  second_beaker: {at: balance}
