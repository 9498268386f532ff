format: 1
name: stop_hotplate
description: Switch off a hotplate that was left on.
labware:
  hotplate: {kind: hotplate, position_m: [0.55, -0.04], switched_on: true}
steps:
  - {id: press_hotplate, skill: press, target: hotplate}
goal:
  hotplate: {switched_on: false}
