format: 1
name: check_cabinet
description: Open the cabinet for a moment, shut it, and switch on the balance.
reagents:
  starch: {colour: [0.92, 0.9, 0.8]}
labware:
  cabinet: {kind: cabinet, position_m: [0.42, 0.19]}
  flask: {kind: flask, at: cabinet, contents_ml: {starch: 60}}
  balance: {kind: balance, position_m: [0.49, -0.22]}
steps:
  - {id: open_cabinet, skill: open, target: cabinet}
  - {id: close_cabinet, skill: close, target: cabinet}
  - {id: press_balance, skill: press, target: balance}
goal:
  cabinet: {open: false}
  balance: {switched_on: true}
