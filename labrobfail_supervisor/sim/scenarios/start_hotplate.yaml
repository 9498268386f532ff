format: 1
name: start_hotplate
description: Switch on the hotplate under a flask.
reagents:
  brine: {colour: [0.45, 0.75, 0.75]}
labware:
  hotplate: {kind: hotplate, position_m: [0.43, 0.04]}
  flask: {kind: flask, at: hotplate, contents_ml: {brine: 80}}
steps:
  - {id: press_hotplate, skill: press, target: hotplate}
goal:
  hotplate: {switched_on: true}
