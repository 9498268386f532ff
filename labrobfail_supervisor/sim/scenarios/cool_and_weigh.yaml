format: 1
name: cool_and_weigh
description: Take a beaker off the heat, weigh it, and switch the hotplate off.
reagents:
  brine: {colour: [0.45, 0.75, 0.75]}
labware:
  hotplate: {kind: hotplate, position_m: [0.48, -0.15], switched_on: true}
  beaker: {kind: beaker, at: hotplate, contents_ml: {brine: 130}}
  balance: {kind: balance, position_m: [0.53, 0.12]}
steps:
  - {id: pick_beaker, skill: pick, object: beaker}
  - {id: place_beaker, skill: place, object: beaker, target: balance}
  - {id: press_balance, skill: press, target: balance}
  - {id: wait, skill: wait, duration_s: 1}
  - {id: press_hotplate, skill: press, target: hotplate}
goal:
  hotplate: {switched_on: false}
  beaker: {at: balance}
  balance: {switched_on: true}
