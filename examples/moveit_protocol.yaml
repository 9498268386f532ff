# The steps of moveit_executor.py. `rules` proposes a regrasp only in a step whose skill is a pick.
name: move_a_tube
steps:
  - {id: pick_tube, skill: pick}
  - {id: place_tube, skill: place}
