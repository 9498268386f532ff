# A hold or a stop pauses Servo, in gating/drivers/servo.py.
names:
  servo: servo_node
