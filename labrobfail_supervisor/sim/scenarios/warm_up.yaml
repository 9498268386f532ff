format: 1
name: warm_up
description: Switch on the balance, then the hotplate.
labware:
  balance: {kind: balance, position_m: [0.43, 0.05]}
  hotplate: {kind: hotplate, position_m: [0.59, -0.03]}
steps:
  - {id: press_balance, skill: press, target: balance}
  - {id: press_hotplate, skill: press, target: hotplate}
goal:
  balance: {switched_on: true}
  hotplate: {switched_on: true}
