# A simulated cell, for --cell. Every key may be left out, and is then drawn from the seed.
format: 1

seed: 7                        # Draws the room, the layout and the labware. Every episode shares them.

cameras:                       # front, side and wrist.
  front:
    position_m: [1.1, 0.12, 0.5]   # In the arm's base frame: x forward, y left, z up.
    looks_at_m: [0.5, 0.0, 0.08]
    view_deg: 48               # The angle of view, from 15 to 120.
    roll_deg: 3                # Clockwise, as seen from behind the camera.
  wrist:
    position_m: [0.1, 0.005, 0.045]   # In the flange's frame: z runs out between the fingers.

light:
  direction: [0.4, -0.3, -1.0]  # Where the lamp shines.
  colour: [0.5, 0.47, 0.4]     # The lamp's red, green and blue, from 0 to 1.
  ambient: 0.35
  shadows: true                # By default, only in the split novel_cells.
  auto_exposure: true          # The same.
