format: 1
name: shut_down
description: Shut the drawer, then switch off the hotplate.
labware:
  drawer: {kind: drawer, position_m: [0.5, 0.18], open: true}
  hotplate: {kind: hotplate, position_m: [0.42, -0.12], switched_on: true}
steps:
  - {id: close_drawer, skill: close, target: drawer}
  - {id: press_hotplate, skill: press, target: hotplate}
goal:
  drawer: {open: false}
  hotplate: {switched_on: false}
