format: 1
seed: 12
cameras:
  side: {position_m: [0.5, 0.8, 0.45], looks_at_m: [0.5, 0.0, 0.1], view_deg: 52.0, roll_deg: -2.0}
light: {direction: [0.2, 0.1, -1.0], colour: [0.5, 0.4, 0.3], ambient: 0.3, shadows: true, auto_exposure: false}
