format: 1
name: start_balance
description: Switch on the balance.
labware:
  balance: {kind: balance, position_m: [0.58, 0.02]}
steps:
  - {id: press_balance, skill: press, target: balance}
goal:
  balance: {switched_on: true}
